"""`didascalia caption` over a collection: tables, sidecars and several models."""

import json
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from didascalia import Captioner, DidascaliaError
from didascalia.collection.table import CaptionTable
from didascalia.data.readers import read_pairs
from didascalia.data.sources.scenes import Scene
from didascalia.models.encoders.encoder import Encoder

FORMATS = Path(__file__).parents[1] / "formats"
ENGLISH, ITALIAN = FORMATS / "2/models/en", FORMATS / "1/models/it"
BOTH = ("--model", ENGLISH, "--model", ITALIAN)
MINE = "=Il mio cane, «Fido» & <Rex>"


def photographs(*numbers):
    Path("photos/2024").mkdir(parents=True, exist_ok=True)
    paths = [Path(f"photos/2024/{number:02}.png") for number in numbers]
    for path in paths:
        Scene.named(path.name).draw().resize((32, 32)).save(path)
    return paths


@pytest.fixture
def encoded(monkeypatch):
    """The size of each batch that an encoder was given."""
    sizes, run = [], Encoder.run
    monkeypatch.setattr(Encoder, "run", lambda self, p: (sizes.append(len(p)), run(self, p))[1])
    return sizes


def test_models_that_share_an_encoder_encode_once_and_a_bad_image_stops_none(didascalia, encoded):
    paths = photographs(*range(40))
    Path("photos/2024/05 bad.png").write_text("not an image")
    status, out, errors = didascalia("caption", *BOTH, "photos")
    assert (status, encoded) == (1, [31, 9])
    assert "05 bad.png: not an image" in errors
    alone = [Captioner.load(model).caption(paths) for model in (ENGLISH, ITALIAN)]
    assert out.splitlines() == ["\t".join(row) for row in zip(map(str, paths), *alone, strict=True)]


def read(table):
    if table.endswith("csv"):
        return pd.read_csv(table, sep=";", decimal=",", encoding="utf-16")
    return pd.read_excel(table) if table.endswith("xlsx") else pd.read_json(table, lines=True)


def edit(table, image, text):
    """Correct the Italian and add a column, as a person would."""
    if table.endswith("xlsx"):
        book = openpyxl.load_workbook(table)
        row = next(row for row in book.active if row[0].value == image)
        row[4].value, row[4].data_type, book.active["P1"] = text, "s", "notes"
        book.active["P2"] = "mine"
        book.create_sheet("mine")["A1"] = "=1+1"
        book.save(table)
        return
    frame = pd.read_csv(table) if table.endswith("csv") else pd.read_json(table, lines=True)
    frame.loc[frame["image"] == image, "it"] = text
    frame = frame.assign(notes="mine")[::-1]
    if table.endswith("csv"):
        frame.to_csv(table, sep=";", decimal=",", index=False, encoding="utf-16")
    else:
        frame.to_json(table, orient="records", lines=True)


@pytest.mark.parametrize("table", ["out.csv", "out.xlsx", "out.jsonl"])
def test_a_later_run_does_only_new_photographs_and_keeps_what_a_person_changed(
    didascalia, encoded, table
):
    paths = photographs(0, 1, 2)
    assert didascalia("caption", *BOTH, "photos", "--output", table)[0] == 0
    edit(table, "photos/2024/01.png", MINE)
    paths += photographs(3)
    assert (
        "1 new photographs of 4"
        in didascalia("caption", *BOTH, "photos/2024", "--output", table)[1]
    )
    assert encoded == [3, 1]

    expected = dict(zip(map(str, paths), Captioner.load(ITALIAN).caption(paths), strict=True))
    pairs = read_pairs(Path(table), language="it").pairs
    assert {pair.image: pair.text for pair in pairs} == expected | {"photos/2024/01.png": MINE}
    assert not any(pair.human for pair in pairs)
    assert "No problems." in didascalia("check", table, "--images", "photos", "--language", "en")[1]
    assert "could be in `en`, `it`" in didascalia("check", table)[2]
    assert "and not in `de`" in didascalia("check", table, "--language", "de")[2]
    frame = read(table)
    assert frame["notes"][frame["image"] == "photos/2024/00.png"].tolist() == ["mine"]
    assert frame["en_confidence"].between(0, 1).all()
    if table.endswith("xlsx"):
        assert openpyxl.load_workbook(table)["mine"]["A1"].value == "=1+1"


@pytest.mark.parametrize("table", ["out.csv", "out.xlsx", "out.jsonl"])
def test_a_table_holds_any_name_that_reads_back_and_refuses_the_others(didascalia, table):
    fit = ["Screenshot at 9.41\u202fAM.png", "عکس\u200cها.png", "cafe\u0301  1.png"]
    unfit = ["bell\a.png", " a.png"]
    for name in fit + unfit:
        shutil.copyfile(photographs(0)[0], name)
    for new in (3, 0):
        status, out, errors = didascalia("caption", *BOTH, *fit, *unfit, "--output", table)
        assert (status, errors.count("No table can hold")) == (1, 2)
        assert f"Captioned {new} new" in out
    with CaptionTable(Path(table)) as opened:
        assert [row.name for row in opened.rows] == fit


def test_what_an_earlier_release_left_pending_is_taken_up_unless_a_person_came_between():
    def line(image, before, text, checked=False, draft=None):
        entry = {"text": text, "confidence": 0.5, "checked": checked, "draft": draft}
        change = {"format": 1, "image": image, "language": "it", "before": before, "entry": entry}
        return json.dumps(change) + "\n"

    lines = [line("a.png", "", "Bozza"), line("b.png", "", "Bozza")]
    lines += [line("a.png", "Bozza", "Giusta", True, "Bozza"), '{"format": 1, "image": "c.p']
    Path("out.csv.pending").write_text("".join(lines))
    Path("out.csv").write_text("image,it,it_confidence\nb.png,A mano,\n")
    assert "out.csv.pending" in read_pairs(Path("out.csv")).notes[0]

    with CaptionTable(Path("out.csv")), pytest.raises(DidascaliaError, match="Another `caption`"):
        CaptionTable(Path("out.csv")).__enter__()
    found = [(p.image, p.text, p.human) for p in read_pairs(Path("out.csv")).pairs]
    assert found == [("b.png", "A mano", False), ("a.png", "Giusta", True)]
    assert not Path("out.csv.pending").exists()


def test_retyped_headings_and_a_row_of_notes_do_not_make_a_models_caption_a_persons():
    rows = "Image,It,It Confidence,It Checked\n#,(text),(share),\na.png,Un cane corre.,0.5,x\n"
    rows += "Checked so far,,,1\nb.png,Un gatto dorme.,0.25,\nc.png,Un bue.,0.25,\n"
    Path("out.csv").write_text(rows)
    assert [pair.human for pair in read_pairs(Path("out.csv")).pairs] == [True, False, False]
    with CaptionTable(Path("out.csv")) as table:
        assert table.rows[0].entries["it"][:3] == ("Un cane corre.", 0.5, "x")


def test_unsure_captions_are_left_blank_and_counted(didascalia):
    rated = Captioner.load(ENGLISH).caption_with_confidence(photographs(*range(9)))
    least = sorted(each.confidence for each in rated)[4]
    options = "--model", ENGLISH, "photos", "--min-confidence", least
    _, out, errors = didascalia("caption", *options, "--json")
    expected = [each.caption if each.confidence >= least else "" for each in rated]
    assert [row["caption"] for row in json.loads(out)] == expected
    assert f"{expected.count('')} captions are left blank" in errors
    assert "gives no confidence" in didascalia("caption", *options, "--model", ITALIAN)[2]


def test_text_sidecars_read_back_and_never_replace_or_mix_up(didascalia):
    paths = photographs(0, 1, 2)
    paths[1].with_suffix(".txt").write_text(MINE)
    shutil.copy(paths[2], paths[2].with_suffix(".jpg"))
    status, _, errors = didascalia("caption", "--model", ITALIAN, "photos", "--sidecar", "txt")
    assert (status, errors.count("would share 02.txt")) == (1, 2)
    found = [pair.text for pair in read_pairs(Path("photos")).pairs]
    assert found == [*Captioner.load(ITALIAN).caption(paths[:1]), MINE]
