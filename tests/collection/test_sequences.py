"""Random sequences of what people do to a collection, against a plain account of their words."""

import os
import random
import shutil
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from didascalia.cli import main
from didascalia.collection.record import Record
from support.collection import (
    TABLES,
    decide,
    edit,
    photograph,
    read_rows,
    reviewing,
    view,
    write_rows,
)

SEEDS, STEPS = int(os.environ.get("DIDASCALIA_SEQUENCES", 1)), 25
DESCRIPTION = ".//{http://purl.org/dc/elements/1.1/}description//{*}li"


class Killed(BaseException):
    pass


@dataclass
class Photo:
    number: int
    path: Path
    words: str | None = None  # a person's, in the table
    open_words: str | None = None  # those that it had when it was last unchecked
    mark: str | None = None
    accepted: str | None = None  # the model's words, once a person has checked them
    price: str | None = None  # in a column of the person's own
    sidecars: dict = field(default_factory=dict)  # a person's words, by kind

    def sidecar(self, kind):
        return self.path.with_suffix(".txt") if kind == "txt" else Path(f"{self.path}.xmp")

    def files(self):
        return [self.path, self.sidecar("txt"), self.sidecar("xmp")]


class World:
    def __init__(self, seed, table, monkeypatch):
        self.random, self.table, self.counter = random.Random(seed), Path(table), count()
        self.folder, self.photos, self.model, self.writes_left = Path("photos"), [], "m0", None
        replace, transaction = Path.replace, Record.transaction

        def mortal_replace(source, target):
            self.maybe_die()
            replace(source, target)
            self.maybe_die()

        @contextmanager
        def mortal_transaction(record):
            with transaction(record):
                yield
                self.maybe_die()

        monkeypatch.setattr(Path, "replace", mortal_replace)
        monkeypatch.setattr(Record, "transaction", mortal_transaction)

    def maybe_die(self):
        """Once dead, nothing more reaches the disk."""
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left < 0:
                raise Killed

    @contextmanager
    def mortal(self):
        self.writes_left = self.random.choice([None, self.random.randrange(14)])
        with suppress(Killed):
            yield
        self.writes_left = None

    def fresh(self):
        return f'Però, «{next(self.counter)}» "e" <b>&'

    def name(self, photo):
        return os.path.relpath(photo.path, self.table.parent)

    def run(self, *flags):
        kinds = "--sidecar", "txt", "--sidecar", "xmp"
        place = str(self.folder), "--output", str(self.table)
        assert main(["caption", "--model", self.model, *place, *kinds, *flags]) == 0

    def add(self):
        number = len(self.photos)
        self.photos.append(Photo(number, photograph(self.folder / f"n{number:02}.png", number)))
        with self.mortal():
            self.run()

    def redo(self):
        self.model = f"m{next(self.counter)}"
        with self.mortal():
            self.run("--redo")
        self.run("--redo")
        texts = {row["image"]: row["en"] for row in read_rows(self.table)}
        for photo in self.photos:
            if not (photo.words or photo.mark):
                assert texts[self.name(photo)] == f"Picture {photo.number} by {self.model}."

    def correct_in_the_file(self, photo=None):
        photo = photo or self.random.choice(self.photos)
        photo.words, photo.mark = self.fresh(), self.random.choice(["x", None])
        photo.price, photo.accepted = self.random.choice(["-3,70", "+39 055", "007"]), None
        photo.open_words = photo.open_words if photo.mark else photo.words
        edit(self.table, self.name(photo), en=photo.words, en_checked=photo.mark, price=photo.price)

    def sort(self):
        rows = read_rows(self.table)
        write_rows(self.table, self.random.sample(rows, len(rows)))

    def review(self):
        in_the_spreadsheet = self.table.read_bytes()
        with self.mortal(), reviewing(self.table, self.folder, self.model) as session:
            for photo in self.random.choices(self.photos, k=3):
                self.decide(session, photo)
                if self.random.random() < 0.5:
                    session.save()
        if self.random.random() < 0.4:
            self.table.write_bytes(in_the_spreadsheet)

    def decide(self, session, photo):
        name, what = self.name(photo), self.random.choice(["correct", "accept", "withdraw"])
        shown = view(session, name)
        if what == "withdraw" and not photo.mark:
            return
        now = shown["text"] or shown["machine"]
        text = {"correct": self.fresh(), "accept": now, "withdraw": None}[what]
        assert decide(session, name, text, shown) == 200
        if what == "withdraw":
            photo.words, photo.mark, photo.accepted = photo.open_words, None, None
        elif what == "correct":
            photo.words, photo.mark, photo.accepted = text, "x", None
        else:
            photo.mark, photo.accepted = "x", now

    def correct_while_the_page_is_open(self):
        photo = self.random.choice(self.photos)
        with reviewing(self.table, self.folder, self.model) as session:
            shown = view(session, self.name(photo))
            self.correct_in_the_file(photo)
            assert decide(session, self.name(photo), self.fresh(), shown) == 409

    def correct_a_sidecar(self):
        photo, kind = self.random.choice(self.photos), self.random.choice(["txt", "xmp"])
        photo.sidecars[kind], path = self.fresh(), photo.sidecar(kind)
        if kind == "txt":
            path.write_text(photo.sidecars[kind])
        else:
            (tree := etree.parse(path)).find(DESCRIPTION).text = photo.sidecars[kind]
            tree.write(path)

    def describe_inside(self):
        """In a program that writes into the photograph itself."""
        photo = self.random.choice(self.photos)
        if not (photo.words or photo.mark or photo.sidecars):
            photo.sidecars["xmp"] = self.fresh()
            (info := PngInfo()).add_itxt("Description", photo.sidecars["xmp"])
            Image.open(photo.path).copy().save(photo.path, pnginfo=info)

    def rename_the_folder(self):
        self.folder = self.folder.rename({"photos": "pictures"}.get(self.folder.name, "photos"))
        for photo in self.photos:
            photo.path = self.folder / photo.path.name

    def swap_two_names(self):
        one, other = self.random.sample(self.photos, 2)
        # Sidecars that hold only our words may stay behind.
        along = 3 if one.sidecars or other.sidecars else self.random.choice([1, 3])
        for first, second in zip(one.files()[:along], other.files(), strict=False):
            first.rename("aside")
            second.rename(first)
            Path("aside").rename(second)
        one.path, other.path = other.path, one.path

    def move_the_table(self):
        (folder := Path(f"tables {next(self.counter)}")).mkdir()
        # A record that is left behind is found in the folder above the photographs.
        if self.table.parent != Path() or self.random.random() < 0.5:
            shutil.move(f"{self.table}.record", folder)
        self.table = Path(shutil.move(self.table, folder))

    def check(self):
        rows = {row["image"]: row for row in read_rows(self.table)}
        assert len(read_rows(self.table)) == len(self.photos)
        for photo in self.photos:
            row = rows[self.name(photo)]
            assert (row.get("en_checked"), row.get("price")) == (photo.mark, photo.price)
            assert (row["en_written_by"] == "a person") == bool(photo.words)
            if photo.words or photo.accepted:
                assert row["en"] == (photo.words or photo.accepted)
            else:
                assert row["en"] == f"Picture {photo.number} by {row['en_written_by']}."
            assert row.get("en_model", "Picture").startswith("Picture")
            assert photo.sidecar("txt").read_text().strip() == photo.sidecars.get("txt", row["en"])
            xmp = etree.parse(photo.sidecar("xmp"))
            assert [li.text for li in xmp.findall(DESCRIPTION)] == [
                photo.sidecars.get("xmp", row["en"])
            ]
            is_machines = not (photo.words or photo.mark or "xmp" in photo.sidecars)
            assert (xmp.find(".//{*}CaptionWriter") is not None) == is_machines


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_persons_text_or_cell_is_lost_altered_or_hidden(seed, table, monkeypatch):
    world = World(f"{seed}{table}", table, monkeypatch)
    edits = [world.correct_in_the_file, world.correct_a_sidecar, world.sort, world.review]
    edits += [world.review, world.correct_while_the_page_is_open, world.redo, world.add]
    edits.append(world.describe_inside)
    moves = [world.rename_the_folder, world.swap_two_names, world.move_the_table]
    for _ in range(3):
        world.add()
    world.run()
    for _ in range(STEPS):
        world.random.choice(edits)()
        if world.random.random() < 0.4 and all(f.exists() for f in world.photos[-1].files()):
            world.random.choice(moves)()
        with world.mortal():
            world.run()
        world.run()
        world.check()
