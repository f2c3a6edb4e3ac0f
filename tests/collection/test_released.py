"""A table, sidecars, reviews, ratings and sheets that people worked on with version 0.3."""

import shutil
from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.collection.review.sheet import import_sheet
from didascalia.collection.review.translations import TranslationReview
from didascalia.data.ratings import Ratings, by_image
from didascalia.data.sources.added import Added
from didascalia.pipeline.migrations import upgrade_ratings
from didascalia.pipeline.study import load_study
from support.collection import column, edit, read_rows, retag, write_rows

RATE = "rate", "--captions", "t.csv", "--ratings", "r.jsonl"


@pytest.fixture(autouse=True)
def _among_the_samples(_in_own_folder):
    shutil.copytree(Path(__file__).parents[1] / "formats/3/people", ".", dirs_exist_ok=True)


def swap(one, other):
    for old, new in ((one, "aside"), (other, one), ("aside", other)):
        Path("photos", old).rename(Path("photos", new))


def test_the_record_still_knows_who_wrote_what_and_which_sidecars_are_ours(didascalia):
    swap("0.webp", "4.webp")
    added = Added(captions="t.csv", images="photos", language="en").load()["train"]
    assert {c.text: c.image for c in added} == {
        "Mine": "added://4.webp",
        "Mine too": "added://1.tiff",
    }
    for _ in range(2):
        assert (
            didascalia("caption", "photos", "--output", "t.csv", "--redo", "--model", "new")[0] == 0
        )
        retag("photos/1.tiff", "sea")
    expected = {"4.webp": "Mine", "1.tiff": "Mine too", "0.webp": "Picture 4 by new."}
    assert {name: column("t.csv")[f"photos/{name}"] for name in expected} == expected
    assert {n: Path("photos", n).with_suffix(".txt").read_text()[:-1] for n in expected} == expected
    warnings = {name: text for name, text in column("t.csv", "en_warning").items() if text}
    assert warnings == {"photos/2.jpg": "The deleted row had: Deleted"}


def test_a_table_without_checks_is_held_against_its_record(didascalia):
    rows = read_rows("t.csv")
    write_rows("t.csv", [a | {"en": b["en"]} for a, b in zip(rows, rows[::-1], strict=True)])
    assert (
        "`en` has come from another row" in didascalia("caption", "photos", "--output", "t.csv")[2]
    )


def test_a_rating_waits_for_its_photograph_and_then_survives_a_keyword(didascalia):
    away = Path("photos/1.tiff").rename("away")
    didascalia(*RATE, "--export", "rest.csv")
    assert [row["caption"] for row in read_rows("rest.csv")] == [
        read_rows("rate.csv")[0]["caption"]
    ]
    away.rename("photos/1.tiff")
    assert "10 of 11" in didascalia(*RATE, "--import", "rate.csv")[1]
    for path in Path("photos").glob("*[!t]"):
        retag(path, "sea")
    assert "Wrote 0 captions" in didascalia(*RATE, "--export", "none.csv")[1]


def test_a_run_ties_ratings_to_their_pictures_and_keeps_their_order():
    shutil.copy("r.jsonl", "reviews/tiny/en.ratings.jsonl")
    paths = {f"photos/{path.name}": path for path in Path("photos").glob("*[!t]")}
    rated = [line.image for line in Ratings.of_study("tiny", "en").lines]
    before = by_image(Ratings.of_study("tiny", "en").lines, paths)
    upgrade_ratings("tiny", ["en"], [load_study()[1].source])
    for path in paths.values():
        retag(path, "sea")
    after = by_image(Ratings.of_study("tiny", "en").lines, paths)
    assert before == after
    assert (
        [name for name in after if after[name]]
        == [name for name in before if before[name]]
        == rated
    )


def test_a_review_sheet_goes_on_from_its_last_import():
    session = TranslationReview(None, "it", {"it": {"test": "made"}}, {"it": "t"})
    assert "Added 0 " in (said := import_sheet(session, Path("review.csv")))
    assert "2 rows were withdrawn" in said
    edit("review.csv", "2.jpg", translation="Due bis")
    edit("review.csv", "4.webp", translation="È la foto numero 4.")
    edit("review.csv", "5.tiff", ok="x")
    import_sheet(session, Path("review.csv"))
    assert [*map(session.text, range(7))] == [
        "Zero",
        None,
        "Due bis",
        None,
        None,
        "È la foto numero 5.",
        None,
    ]

    rows = read_rows("review.csv")
    moved = [a | {"translation": b["translation"]} for a, b in zip(rows, rows[::-1], strict=True)]
    write_rows("review.csv", moved)
    with pytest.raises(DidascaliaError, match="has come from another row"):
        import_sheet(session, Path("review.csv"))
