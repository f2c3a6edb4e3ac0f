"""`didascalia caption` over a collection: tables, sidecars and several models."""

import json
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from didascalia import Captioner, DidascaliaError
from didascalia.collection.table import CaptionTable, Entry
from didascalia.data.corpus.scenes import Scene
from didascalia.data.readers import read_pairs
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


def edit(table, image, text):
    """Correct the Italian and add a column, as a person would."""
    if table.endswith("xlsx"):
        book = openpyxl.load_workbook(table)
        row = next(row for row in book.active if row[0].value == image)
        row[4].value, row[4].data_type, book.active["J1"] = text, "s", "notes"
        book.active["J2"] = "mine"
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
    with CaptionTable(Path(table)) as opened:
        assert "notes" in opened.rows["photos/2024/00.png"]
        assert 0 <= opened.get("photos/2024/00.png", "en").confidence <= 1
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
        assert (status, errors.count("No table can hold the name")) == (1, 2)
        assert f"Captioned {new} new" in out
    with CaptionTable(Path(table)) as opened:
        assert [*opened.rows] == fit


def test_what_a_killed_run_had_stored_is_taken_up_unless_a_person_came_between():
    killed = CaptionTable(Path("out.csv"))
    killed.put([(name, "it", Entry("Bozza", 0.5)) for name in ("a.png", "b.png")])
    killed.put([("a.png", "it", Entry("Giusta", 0.5, True, "Bozza"))])
    with killed.pending_path.open("a") as file:
        file.write('{"format": 1, "image": "c.p')
    Path("out.csv").write_text("image,it,it_confidence\nb.png,A mano,\n")
    assert "out.csv.pending holds captions" in read_pairs(Path("out.csv")).notes[0]

    with CaptionTable(Path("out.csv")), pytest.raises(DidascaliaError, match="Another `caption`"):
        CaptionTable(Path("out.csv")).__enter__()
    found = [(p.image, p.text, p.human) for p in read_pairs(Path("out.csv")).pairs]
    assert found == [("b.png", "A mano", False), ("a.png", "Giusta", True)]
    assert not killed.pending_path.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,price\nchair,3\n", "no column `image`"),
        ("image,it\na.png,Un caffè è già lì\n".encode("cp1252"), "no longer UTF-8"),
        (b"image,it\na.png,Uno\na.png,Due\n", "two rows for a.png"),
        (b"image,it\na.png,Uno, due\n", "row 2: more cells"),
    ],
)
def test_a_table_that_cannot_be_written_back_whole_is_left_alone(didascalia, content, message):
    Path("out.csv").write_bytes(content)
    assert message in didascalia("caption", *BOTH, *photographs(0), "--output", "out.csv")[2]
    assert Path("out.csv").read_bytes() == content


def test_retyped_headings_and_a_row_of_notes_do_not_make_a_models_caption_a_persons():
    rows = "Image,It,It Confidence,It Checked\n#,(text),(share),\n"
    Path("out.csv").write_text(f"{rows}a.png,Un cane corre.,0.5,x\nb.png,Un gatto dorme.,0.25,\n")
    assert [pair.human for pair in read_pairs(Path("out.csv")).pairs] == [True, False]
    with CaptionTable(Path("out.csv")) as table:
        assert table.get("a.png", "it") == ("Un cane corre.", 0.5, True, None)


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


def exiftool(*arguments):
    command = ["exiftool", "-quiet", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def tags(path):
    return json.loads(exiftool("-json", "-XMP:all", path))[0]


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
def test_exiftool_reads_our_xmp_and_all_that_was_there_before(didascalia):
    new, rated, described, inside, broken = paths = photographs(*range(5))
    exiftool("-XMP:Rating=4", "-XMP:Subject=dog", rated.with_suffix(".xmp"))
    exiftool(f"-XMP:Description={MINE}", f"-XMP:Description-it={MINE}", f"{described}.xmp")
    exiftool("-overwrite_original", f"-XMP:Description={MINE}", inside)
    Path(f"{broken}.xmp").write_text("<cut")
    before = [path.read_bytes() for path in paths]
    english, italian = (Captioner.load(model).caption(paths) for model in (ENGLISH, ITALIAN))

    status, _, errors = didascalia("caption", *BOTH, "photos", "--sidecar", "xmp")
    assert (status, Path(f"{broken}.xmp").read_text()) == (1, "<cut")
    assert "04.png.xmp is not XML" in errors
    assert [path.read_bytes() for path in paths] == before

    def descriptions(path):
        return [tags(path)[f"Description{end}"] for end in ("", "-en", "-it")]

    assert descriptions(f"{new}.xmp") == [english[0], english[0], italian[0]]
    assert descriptions(rated.with_suffix(".xmp")) == [english[1], english[1], italian[1]]
    assert tags(rated.with_suffix(".xmp")).items() >= {"Rating": 4, "Subject": "dog"}.items()
    assert descriptions(f"{described}.xmp") == [MINE, english[2], MINE]
    assert descriptions(f"{inside}.xmp") == [MINE, english[3], italian[3]]

    with CaptionTable(Path("out.csv")) as table:  # a correction replaces the model's own words
        table.put([(str(new), "en", Entry("Right", 0.5, True, english[0]))])
    didascalia("caption", *BOTH, new, "--sidecar", "xmp", "--output", "out.csv")
    assert descriptions(f"{new}.xmp") == ["Right", "Right", italian[0]]
