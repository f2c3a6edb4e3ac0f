"""Random sequences of what people do to tables, reviews and ratings, against a plain account."""

import os
import random
import shutil
import unicodedata
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from didascalia import DidascaliaError
from didascalia.cli import main
from didascalia.collection.rating import sheet as rating_sheet
from didascalia.collection.rating.session import RatingSession, Systems
from didascalia.collection.review import sheet as review_sheet
from didascalia.data import journal
from didascalia.data.ratings import Ratings
from didascalia.data.sources.added import Added
from didascalia.storage.spreadsheets import FINGERPRINT
from support.collection import (
    TABLES,
    decide,
    edit,
    photograph,
    read_rows,
    retag,
    reviewing,
    translations_of,
    view,
    write_rows,
)

SEEDS, STEPS = int(os.environ.get("DIDASCALIA_SEQUENCES", 2)), 25
DESCRIPTION = ".//{http://purl.org/dc/elements/1.1/}description//{*}li"


NAMES = ["n", unicodedata.normalize("NFD", "Brücke"), "два  пробела", "10.00\u202fAM", "猫", "قطة"]
TEXTS = ['Però, «{}» "e" <b>&', "Кошка № {}", "猫が{}匹", "قطة {}؟", "बिल्ली {}"]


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

    review: str | None = None  # of its translation
    rating: str = "open"

    @property
    def sentences(self):
        return f"This is picture {self.number}.", f"Η εικόνα {self.number}."

    def sidecar(self, kind):
        return self.path.with_suffix(".txt") if kind == "txt" else Path(f"{self.path}.xmp")

    def files(self):
        return [self.path, self.sidecar("txt"), self.sidecar("xmp")]


class World:
    def __init__(self, seed, table, monkeypatch):
        self.random, self.table, self.counter = random.Random(seed), Path(table), count()
        self.folder, self.photos, self.model, self.writes_left = Path("photos"), [], "m0", None
        replace, append = Path.replace, journal.append_bytes

        def mortal_replace(source, target):
            self.maybe_die()
            replace(source, target)
            self.maybe_die()

        def mortal_append(path, content):
            if self.writes_left == 0:
                append(path, content[: self.random.randrange(len(content) - 1)])
            self.maybe_die()
            append(path, content)

        monkeypatch.setattr(Path, "replace", mortal_replace)
        monkeypatch.setattr(journal, "append_bytes", mortal_append)

    def maybe_die(self):
        """Once dead, nothing more reaches the disk."""
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left < 0:
                raise Killed

    @contextmanager
    def mortal(self, writes=14):
        self.writes_left = self.random.choice([None, self.random.randrange(writes)])
        with suppress(Killed):
            yield
        self.writes_left = None

    def fresh(self):
        return f"This is what I see in the picture: {self.random.choice(TEXTS)}".format(
            next(self.counter)
        )

    def name(self, photo):
        return os.path.relpath(photo.path, self.table.parent)

    def run(self, *flags):
        kinds = "--sidecar", "txt", "--sidecar", "xmp"
        place = str(self.folder), "--output", str(self.table)
        assert main(["caption", "--model", self.model, *place, *kinds, *flags]) == 0

    def add(self):
        number = len(self.photos)
        name = (
            f"{self.random.choice(NAMES)}{number:02}.{['png', 'webp', 'tiff', 'jpg'][number % 4]}"
        )
        self.photos.append(Photo(number, photograph(self.folder / name, number)))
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
        if not (photo.words or photo.mark or photo.sidecars or photo.number % 4):
            photo.sidecars["xmp"] = self.fresh()
            (info := PngInfo()).add_itxt("Description", photo.sidecars["xmp"])
            Image.open(photo.path).copy().save(photo.path, "PNG", pnginfo=info)

    def retag(self):
        if "xmp" not in (photo := self.random.choice(self.photos)).sidecars:
            retag(photo.path, f"Artist {next(self.counter)}")

    def sorted_alone(self, rows, heading):
        step = self.random.randrange(1, len(rows))
        return [row | {heading: rows[n - step].get(heading)} for n, row in enumerate(rows)]

    def sort_one_column(self):
        """Which is refused, and undone."""
        before, heading = self.table.read_bytes(), self.random.choice(["image", "en", FINGERPRINT])
        write_rows(self.table, self.sorted_alone(read_rows(self.table), heading))
        assert main(["caption", str(self.folder), "--output", str(self.table)]) == 1
        self.table.write_bytes(before)

    def translations(self):
        return translations_of({p.path.name: p.sentences for p in self.photos}, self.folder)

    def ratings(self):
        said = {p.path.name: p.sentences[1] for p in self.photos}
        systems = Systems({"model": said}, {p.path.name: p.path for p in self.photos})
        session = RatingSession(systems, Ratings(Path("r.jsonl")), "person", len(said))
        items = {item.image: number for number, item in enumerate(session.items)}
        return session, [items[photo.path.name] for photo in self.photos]

    def review_in_two_tabs(self):
        photo, tabs = self.random.choice(self.photos), [self.translations() for _ in range(2)]
        text, seen = self.random.choice([self.fresh(), None]), photo.review
        with self.mortal(2):
            assert tabs[0].decide(photo.number, text, seen)
            photo.review = text
            assert text == seen or not tabs[1].decide(photo.number, self.fresh(), seen)
        if self.translations().text(photo.number) == text:  # perhaps just before the kill
            photo.review = text

    def rate(self):
        photo, (session, items) = self.random.choice(self.photos), self.ratings()
        mark = self.random.choice(["right", "wrong", "open"])
        with self.mortal(2):
            assert session.decide(items[photo.number], None, None, mark.replace("open", ""))
            photo.rating = mark
        if self.ratings()[0].status(items[photo.number]) == mark:
            photo.rating = mark

    def send_back(self, path, rows, heading, take):
        """After other work, and perhaps first with one column sorted."""
        self.random.choice([self.swap_two_names, self.retag, self.rename_the_folder])()
        self.run()
        if len(rows) > 2 and self.random.random() < 0.5:
            write_rows(path, self.sorted_alone(rows, heading))
            with pytest.raises(DidascaliaError, match="from another row"):
                take()
        write_rows(path, self.random.sample(rows, len(rows)))
        with self.mortal(2):
            take()
        take()

    def review_in_a_sheet(self):
        path = Path(f"review {next(self.counter)}{self.random.choice(['.csv', '.xlsx'])}")
        review_sheet.export_sheet(self.translations(), path)
        rows = read_rows(path)
        for photo in self.random.sample(self.photos, 2):
            photo.review = rows[photo.number]["translation"] = self.fresh()
        heading = self.random.choice(["image", "translation"])
        self.send_back(
            path, rows, heading, lambda: review_sheet.import_sheet(self.translations(), path)
        )

    def rate_in_a_sheet(self):
        path = Path(f"rating {next(self.counter)}{self.random.choice(['.csv', '.xlsx'])}")
        rating_sheet.export_sheet(self.ratings()[0], path)
        if rows := read_rows(path):
            for row in rows[:2]:
                (photo,) = (p for p in self.photos if p.sentences[1] == row["caption"])
                photo.rating = row["right"] = self.random.choice(["right", "wrong"])
            heading = self.random.choice(["photograph", "caption"])
            self.send_back(
                path, rows, heading, lambda: rating_sheet.import_sheet(self.ratings()[0], path)
            )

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
        shutil.move(f"{self.table}.record", folder)
        self.table = Path(shutil.move(self.table, folder))

    def check(self):
        translations, (ratings, items) = self.translations(), self.ratings()
        assert [*map(translations.text, range(len(items)))] == [p.review for p in self.photos]
        assert [*map(ratings.status, items)] == [photo.rating for photo in self.photos]
        self.check_the_table()

    def check_what_is_learnt(self):
        """Before `caption` has seen the new names."""
        added = Added(captions=self.table, images=self.folder, language="en")
        learnt = {added.photographs([c.image])[0]: c.text for c in added.load()["train"]}
        assert learnt == {
            p.path: p.words or p.accepted or learnt[p.path] for p in self.photos if p.mark
        }

    def check_the_table(self):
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
def test_no_decision_is_lost_and_none_moves_to_another_picture(seed, table, monkeypatch):
    world = World(f"{seed}{table}", table, monkeypatch)
    edits = [world.correct_in_the_file, world.correct_a_sidecar, world.sort, world.review]
    edits += [world.review, world.correct_while_the_page_is_open, world.redo, world.add]
    edits += [world.describe_inside, world.retag, world.sort_one_column, world.review_in_two_tabs]
    edits += [world.review_in_a_sheet, world.rate, world.rate_in_a_sheet]
    moves = [world.rename_the_folder, world.swap_two_names, world.move_the_table]
    for _ in range(3):
        world.add()
    world.run()
    for _ in range(STEPS):
        if world.random.random() < 0.2:
            world.random.choice(moves)()
            world.check_what_is_learnt()
            world.run()
        world.random.choice(edits)()
        if world.random.random() < 0.4 and all(f.exists() for f in world.photos[-1].files()):
            world.random.choice(moves)()
        with world.mortal():
            world.run()
        world.run()
        world.check()
