"""A collection, a stand-in for its model, and a person with a spreadsheet."""

import csv
import json
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import openpyxl
from PIL import ExifTags, Image

from didascalia.collection.captioning import Captioning, find_photographs
from didascalia.collection.keeper import SidecarKeeper
from didascalia.collection.page.server import create_app
from didascalia.collection.review.captions import CaptionReview
from didascalia.collection.review.translations import TranslationReview
from didascalia.data.captions import Caption, write_captions
from didascalia.models.captioner import RatedCaption
from support.projects import write_params

TABLES = ("t.csv", "t.xlsx", "t.jsonl")


def photograph(name, number):
    """Its width is 8 + `number`, by which the model knows it."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8 + number, 8), "teal").save(name)
    return Path(name)


def load_models(places, *_):
    """`--model NAME` or `NAME:LANGUAGE`."""
    named = [f"{place}:en".split(":") for place in places or ["first"]]
    return [SimpleNamespace(name=n[0], language=n[1], confidence=True) for n in named]


def caption_batches(models, paths):
    for path in paths:
        with Image.open(path) as image:
            number = image.width - 8
        rated = [RatedCaption(f"Picture {number} by {m.name}.", number / 100) for m in models]
        # The model is at a loss for pictures from 90 on.
        odd = {90: {"confidence": None, "is_unfamiliar": True}, 91: {"caption": ""}}.get(number, {})
        yield [[caption._replace(**odd) for caption in rated]]


def use_stand_in(monkeypatch):
    monkeypatch.setattr("didascalia.models.captioner.load_models", load_models)
    monkeypatch.setattr("didascalia.collection.captioning.caption_batches", caption_batches)


@contextmanager
def reviewing(table, folder="photos", model="first"):
    """The session of `didascalia review`, which saves only when it is told to, and at its end."""
    captioning, paths = Captioning(load_models([model])), find_photographs([Path(folder)])
    with captioning.open_table(Path(table)) as opened:
        sidecars = SidecarKeeper(opened, [], captioning.fail)
        sidecars.update(located := captioning.fill(opened, paths))
        session = CaptionReview(opened, "en", located, sidecars)
        session.client = create_app(session).test_client()
        yield session
        session.save()


def translations_of(sentences, folder="photos"):
    """The review of a study of one's own photographs, given each name's source and translation."""
    write_rows("captions.csv", [{"image": n, "caption": s} for n, (s, _) in sentences.items()], [])
    source = {"kind": "own", "captions": "captions.csv", "images": str(folder)}
    grid = {"languages": "en", "shards": "all"}
    write_params(Path(), {"source": source | {"duplicates": "identical"}, "grid": grid})
    made = (Caption(f"{n}#0", n, text, False, source) for n, (source, text) in sentences.items())
    write_captions(Path("made"), made)
    return TranslationReview(None, "it", {"it": {"train": "made"}}, {"it": "first"})


def retag(path, keyword):
    """Save the same picture with other metadata, in the format that it has."""
    with Image.open(path) as image:
        kind, width = image.format, image.width
    (exif := Image.Exif())[ExifTags.Base.Artist] = keyword
    Image.new("RGB", (width, 8), "teal").save(path, kind, exif=exif)


def view(session, name):
    return session.client.get("/items/0", query_string={"find": name}).json


def decide(session, name, text, shown=None, **more):
    """The status of the page's request to save `text`."""
    shown = shown or view(session, name)
    sent = shown | {"text": text, "seen": shown["text"]} | more
    sent["shown"] = {name: shown[name] for name in ("machine", "status")}
    return session.client.post("/decisions", json=sent).status_code


def read_rows(table):
    """By other libraries than the product's own writers."""
    if str(table).endswith("xlsx"):
        headings, *rows = openpyxl.load_workbook(table).active.values
        rows = [dict(zip(headings, row, strict=True)) for row in rows]
    elif str(table).endswith("csv"):
        with Path(table).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
    else:
        rows = [json.loads(line) for line in Path(table).read_text().splitlines()]
    return [{k: v for k, v in row.items() if v not in ("", None)} for row in rows]


def write_rows(table, rows, always=("en_confidence",)):
    headings = [*dict.fromkeys([*(heading for row in rows for heading in row), *always])]
    grid = [headings, *([row.get(heading) for heading in headings] for row in rows)]
    if str(table).endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in grid:
            book.active.append(row)
        book.save(table)
    elif str(table).endswith("csv"):
        with Path(table).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(grid)
    else:
        Path(table).write_text("".join(json.dumps(row) + "\n" for row in rows))


def edit(table, name, **cells):
    write_rows(table, [row | cells if row["image"] == name else row for row in read_rows(table)])


def column(table, heading="en"):
    return {row["image"]: row.get(heading) for row in read_rows(table)}
