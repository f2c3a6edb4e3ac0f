"""Whatever is exported reads back, in any script and from any spreadsheet, or is refused."""

import csv
import shutil
import subprocess
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from didascalia import DidascaliaError
from didascalia.collection.page.session import Filter
from didascalia.collection.rating import sheet as rating_sheet
from didascalia.collection.rating.session import RatingSession
from didascalia.collection.rating.systems import of_files
from didascalia.collection.review import sheet as review_sheet
from didascalia.data.corpus.existing import CaptionFile
from didascalia.data.ratings import Ratings
from didascalia.data.readers import read_pairs
from didascalia.data.sources.added import Added
from didascalia.data.translation.overlay import reviewed
from didascalia.pipeline.study import load_study
from support.collection import (
    column,
    decide,
    edit,
    photograph,
    read_rows,
    retag,
    reviewing,
    translations_of,
    write_rows,
)

WORDS = "кошка собака лодка поезд гора море дерево птица".split()
SENTENCES = {f"{n}.png": (f"This is picture {n}.", f"Это {word}.") for n, word in enumerate(WORDS)}
MINE = "=Моя «кошка»; спит"


@pytest.fixture
def review():
    for number, name in enumerate(SENTENCES):
        photograph(f"photos/{name}", number)
    return translations_of(SENTENCES)


@pytest.fixture(params=["review", "rating", "sentences", "table"])
def kind(request, review, didascalia):
    """How to export a sheet, what to type into its first row, and how to see what came of that."""
    rows = [{"image": f"photos/{n}", "ru": text} for n, (_, text) in SENTENCES.items()]
    write_rows("said.csv", rows, ["ru_confidence"])
    rating = RatingSession(
        of_files([Path("said.csv")], None, None), Ratings(Path("r")), "person", 9
    )

    def reviews(path, encoding=None):
        review_sheet.import_sheet(review, path, encoding)
        return [text for *_, text in review.reviews.validated()]

    def ratings(path, encoding=None):
        rating_sheet.import_sheet(rating, path, encoding)
        return ["y" for _ in rating.matching(0, 1, Filter("right"))]

    def export_sentences(path):
        write_rows("ru.csv", [{"image": n, "caption": t} for n, (_, t) in SENTENCES.items()], [])
        text = Path("params.yaml").read_text().replace("languages: en", "languages: ru")
        Path("params.yaml").write_text(f"{text}    languages: {{ru: {{existing: ru.csv}}}}\n")
        assert didascalia("sentences", "--language", "ru", "--output", path)[0] == 0

    def sentences(path, encoding=None):
        originals = [c for split in load_study()[1].source.load().values() for c in split]
        found = CaptionFile(file=path, layout={"encoding": encoding}).load("ru", originals)
        assert len(found) == len(originals)
        return [c.text for c in found if c.text != SENTENCES[c.image][1]]

    def table(path, encoding=None):
        """As `added` reads it and then, if it is in Unicode, as `caption` does."""
        read_pairs(
            path, Added.model_fields["layout"].default.model_copy(update={"encoding": encoding})
        )
        if not encoding:
            shutil.copy(path, path := Path(f"sheet{path.suffix}")) if path.stem != "sheet" else None
            status, _, error = didascalia("caption", "photos", "--output", path)
            assert status == 0, error
        pairs = read_pairs(
            path, Added.model_fields["layout"].default.model_copy(update={"encoding": encoding})
        ).pairs
        return [p.text for p in pairs if p.text != f"Picture {Path(p.image).stem} by first."]

    export, typed, back = {
        "review": (lambda p: review_sheet.export_sheet(review, p), ("translation", MINE), reviews),
        "rating": (lambda p: rating_sheet.export_sheet(rating, p), ("right", "y"), ratings),
        "sentences": (export_sentences, ("caption", MINE), sentences),
        "table": (lambda p: didascalia("caption", "photos", "--output", p), ("en", MINE), table),
    }[request.param]

    def filled(name):
        export(path := Path(name))
        first, *rest = read_rows(path)
        text = f"'{typed[1]}" if typed[1].startswith("=") else typed[1]
        return [first | {typed[0]: text}, *rest]

    return SimpleNamespace(name=request.param, filled=filled, back=back, expected=[typed[1]])


def save(name, rows, encoding="utf-8", **dialect):
    with Path(name).open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, [*{heading: 0 for row in rows for heading in row}], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return Path(name)


@pytest.mark.parametrize(
    ("encoding", "separator", "end"),
    [
        ("utf-8", ";", "\r\n"),
        ("utf-16", "\t", "\r\n"),
        ("utf-8-sig", ",", "\r"),
        ("cp1251", ";", "\n"),
    ],
)
def test_a_sheet_comes_back_sorted_and_saved_another_way(kind, encoding, separator, end):
    rows = kind.filled("sheet.csv")[::-1]
    path = save("sheet.csv", rows, encoding, delimiter=separator, lineterminator=end)
    assert kind.back(path, None if "utf" in encoding else encoding) == kind.expected


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_sheet_survives_libreoffice_in_italian(kind):
    (settings := Path("profile/user/registrymodifications.xcu")).parent.mkdir(parents=True)
    settings.write_text(
        '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
        '<item oor:path="/org.openoffice.Setup/L10N">'
        '<prop oor:name="ooSetupSystemLocale"><value>it-IT</value></prop></item></oor:items>'
    )

    def convert(path, form, *flags):
        profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
        command = ["soffice", profile, "--headless", *flags, "--convert-to", form, path]
        subprocess.run(command, check=True, capture_output=True)

    save("sheet.csv", [row | {"price": "1,5"} for row in kind.filled("sheet.csv")], "utf-8-sig")
    convert("sheet.csv", "xlsx", "--infilter=CSV:44,34,76,1,,1040")
    assert read_rows("sheet.xlsx")[0]["price"] == 1.5  # so the locale did apply
    convert("sheet.xlsx", "csv:Text - txt - csv (StarCalc):59,34,76")
    assert kind.back(Path("sheet.csv")) == kind.back(Path("sheet.xlsx")) == kind.expected


@pytest.mark.parametrize("sorted_alone", [0, 1])
def test_a_sort_of_only_some_columns_is_refused(kind, sorted_alone):
    rows = kind.filled("sheet.csv")
    columns = {"review": "image translation", "rating": "photograph caption", "table": "image en"}
    heading = columns.get(kind.name, "source caption").split()[sorted_alone]
    moved = [row | {heading: other[heading]} for row, other in zip(rows, rows[::-1], strict=True)]
    with pytest.raises(DidascaliaError, match=rf"sheet.csv, line \d.*`{heading}` has come from"):
        kind.back(save("sheet.csv", moved))
    assert kind.back(save("sheet.csv", rows)) == kind.expected


@pytest.mark.parametrize("kind", ["review", "rating"], indirect=True)
@pytest.mark.parametrize(("encoding", "flag"), [("cp1252", None), ("cp1252", "cp1252")])
def test_a_code_page_without_the_sheets_letters_is_refused(kind, encoding, flag):
    with pytest.raises(DidascaliaError, match=r"line 2.*CSV UTF-8"):
        kind.back(save("sheet.csv", kind.filled("sheet.csv"), encoding), flag)


@pytest.mark.parametrize("kind", ["review", "rating"], indirect=True)
def test_a_cell_that_is_put_back_takes_its_decision_back(kind):
    rows = kind.filled("sheet.csv")
    exported = Path("sheet.csv").read_bytes()
    for _ in range(2):
        assert kind.back(save("sheet.csv", rows)) == kind.expected
        Path("theirs.csv").write_bytes(exported)
        assert kind.back(Path("theirs.csv")) == kind.expected
        assert kind.back(Path("theirs.csv").replace("sheet.csv")) == []


def test_another_persons_copy_under_the_same_name_withdraws_nothing(review):
    review_sheet.export_sheet(review, Path("sheet.csv"))
    rows = read_rows("sheet.csv")
    halves = [[r | {"ok": "x" * (n % 2 == half)} for n, r in enumerate(rows)] for half in (0, 1)]
    review_sheet.import_sheet(review, save("sheet.csv", halves[0]))
    with pytest.raises(DidascaliaError, match="another person's copy"):
        review_sheet.import_sheet(review, save("sheet.csv", halves[1]))
    review_sheet.import_sheet(review, save("theirs.csv", halves[1]))
    assert len(review.reviews.validated()) == len(rows)


def test_a_rating_sheet_overrules_no_rating_from_the_page(review):
    write_rows("said.csv", [{"image": "photos/0.png", "caption": "A cat."}], [])
    session = RatingSession(
        of_files([Path("said.csv")], None, None), Ratings(Path("r")), "person", 9
    )
    rating_sheet.export_sheet(session, Path("sheet.csv"))
    session.ratings.add([session.rating(session.items[0], False)])
    (row,) = read_rows("sheet.csv")
    with pytest.raises(DidascaliaError, match="since the export this became False"):
        rating_sheet.import_sheet(session, save("sheet.csv", [row | {"right": "y"}]))


def test_a_correction_may_repeat_another_rows_text(review):
    review_sheet.export_sheet(review, Path("sheet.csv"))
    first, second, *_ = read_rows("sheet.csv")
    rows = [first | {"translation": second["translation"]}, second]
    assert "Added 1 " in review_sheet.import_sheet(review, save("sheet.csv", rows))


ODD_NAMES = [unicodedata.normalize("NFD", "Brücke.png"), "a  b.png", "10.00\u202fAM.png", "猫.png"]


def test_corrections_are_trained_on_whatever_the_photographs_are_called():
    paths = [photograph(f"photos/{name}", number) for number, name in enumerate(ODD_NAMES)]
    with reviewing("t.csv") as session:
        for number in range(len(paths)):
            session.decide(number, f"Mine {number}", None)
    source = Added(captions="t.csv", images="photos", language="en")
    captions = sorted(source.load()["train"], key=lambda caption: caption.text)
    assert source.photographs([caption.image for caption in captions]) == paths

    review = translations_of(
        {n: (f"This is picture {i}.", "Foto") for i, n in enumerate(ODD_NAMES)}
    )
    review_sheet.export_sheet(review, Path("sheet.xlsx"))
    write_rows("sheet.xlsx", [row | {"translation": "Mia"} for row in read_rows("sheet.xlsx")])
    review_sheet.import_sheet(review, Path("sheet.xlsx"))
    assert [c.text for c in reviewed(Path("made"), review.reviews.validated())] == ["Mia"] * 4


def learnt(folder="photos"):
    """The number of the picture that each added caption is trained with."""
    source = Added(captions="t.csv", images=folder, language="en")
    paths = {c.text: source.photographs([c.image])[0] for c in source.load()["train"]}
    return {text: Image.open(path).width - 8 for text, path in paths.items()}


def test_added_captions_go_with_their_pictures_and_never_with_their_names(caption):
    caption()
    for number, name in enumerate("abc"):
        edit("t.csv", f"photos/{name}.png", en=f"Of {number}", en_checked="x")
    for old, new in (("a", "z"), ("b", "a"), ("z", "b")):
        Path(f"photos/{old}.png").rename(f"photos/{new}.png")
    retag("photos/a.png", "sea")
    assert learnt() == {"Of 0": 0, "Of 1": 1, "Of 2": 2}
    photograph("photos/c.png", 7)
    assert learnt() == {"Of 0": 0, "Of 1": 1}
    caption()
    assert learnt() == {"Of 0": 0, "Of 1": 1}
    with reviewing("t.csv") as session:
        decide(session, "photos/c.png", "Of 7")
    assert learnt() == {"Of 0": 0, "Of 1": 1, "Of 7": 7}


def test_emptying_the_checks_says_that_captions_belong_to_the_names_beside_them(caption):
    caption()
    edit("t.csv", "photos/a.png", en="Of 0", en_checked="x")
    rows, right = read_rows("t.csv"), column("t.csv")
    stayed = [{key: row[key] for key in ("image_fingerprint", "row_check")} for row in rows]
    write_rows("t.csv", [row | other for row, other in zip(rows[::-1], stayed, strict=True)])
    assert "`image` has come from another row" in caption(status=1)
    write_rows("t.csv", [row | {"row_check": ""} for row in read_rows("t.csv")])
    assert learnt() == {"Of 0": 0}
    caption()
    assert column("t.csv") == right
