"""Rows follow their photographs, and the page and the table agree or say why not."""

import shutil
import unicodedata
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin
from ruamel.yaml import YAML

from didascalia.data.sources.added import Added
from support.collection import (
    TABLES,
    column,
    decide,
    edit,
    photograph,
    read_rows,
    reviewing,
    view,
    write_rows,
)

A, B, C = (f"photos/{name}.png" for name in "abc")
FIRST = {A: "Picture 0 by first.", B: "Picture 1 by first.", C: "Picture 2 by first."}


def test_a_row_is_found_however_its_name_is_spelt(caption):
    photograph(unicodedata.normalize("NFD", "photos/Brücke.png"), 3)
    Path("link").symlink_to("photos")
    names = [
        "photos\\a.png",
        "./link/b.png",
        str(Path("photos/C.PNG").absolute()),
        "photos/Brücke.png",
    ]
    write_rows("t.csv", [{"image": n, "en": f"Mine {n}", "en_checked": "x"} for n in names])
    before = Path("t.csv").read_bytes()
    assert "Captioned 0 new" in caption("t.csv", "--sidecar", "txt")
    assert Path("t.csv").read_bytes() == before
    assert Path("photos/c.txt").read_text() == f"Mine {names[2]}\n"


@pytest.mark.parametrize("table", TABLES)
def test_a_table_that_came_by_mail_follows_by_content_and_is_not_redone(caption, table):
    caption(table)
    Path(f"{table}.record").unlink()
    edit(table, A, en="Mine")
    Path("photos").rename("pictures")
    Path("pictures/a.png").rename("pictures/z.png")
    assert "3 unchecked captions are kept" in caption(
        table, "--redo", "--model", "second", folder="pictures"
    )
    assert column(table) == {
        "pictures/z.png": "Mine",
        "pictures/b.png": FIRST[B],
        "pictures/c.png": FIRST[C],
    }


def test_no_row_follows_by_its_file_name_alone(caption):
    write_rows("t.csv", [{"image": f"old/{n}.png", "en": n, "en_checked": "x"} for n in "abc"])
    assert "old/a.png is not there, and has no fingerprint" in caption(status=1)
    Path("t.csv").write_text(Path("t.csv").read_text().replace("old/", "photos/"))
    caption()
    assert column("t.csv") == {A: "a", B: "b", C: "c"}
    shutil.rmtree("photos")
    for number, name in enumerate("abc", 5):
        photograph(f"next trip/{name}.png", number)
    assert "not there: photos/a.png" in caption(folder="next trip")
    assert (column("t.csv")[A], column("t.csv")["next trip/a.png"]) == ("a", "Picture 5 by first.")


def test_copies_of_one_picture_keep_their_own_rows(caption):
    shutil.copy(A, "photos/d.png")
    caption()
    edit("t.csv", "photos/d.png", en="Mine")
    Path("photos").rename("p")
    caption(folder="p")
    assert [column("t.csv")[f"p/{name}.png"] for name in "ad"] == [FIRST[A], "Mine"]


def test_a_replaced_photograph_is_noticed_and_a_new_keyword_is_not(caption):
    photograph("photos/d.jpg", 3)
    caption()
    edit("t.csv", A, en="Mine", en_checked="x")
    photograph(A, 7), photograph(B, 8)
    (tags := PngImagePlugin.PngInfo()).add_text("Keywords", "sea")
    Image.new("RGB", (10, 8), "teal").save(C, pnginfo=tags)
    Image.new("RGB", (11, 8), "teal").save("photos/d.jpg", xmp=b"<x/>", comment="sea")
    assert f"have changed: {A}, {B}. " in caption()
    assert [column("t.csv")[name] for name in (A, B)] == ["Mine", "Picture 8 by first."]
    with reviewing("t.csv") as session:
        assert "has changed" in session.client.get("/items/0").json["warning"]
        decide(session, A, "Mine")
    assert not any(column("t.csv", "en_warning").values())


def test_a_photograph_that_changed_while_its_folder_was_renamed_is_noticed_too(caption):
    caption("t.csv", "--sidecar", "txt")
    edit("t.csv", B, en="Mine", en_checked="x")
    Path("photos").rename("new")
    photograph("new/a.png", 5), photograph("new/b.png", 6)
    assert "have changed: new/a.png, new/b.png" in caption(folder="new")
    texts = {"a": "Picture 5 by first.", "b": "Mine", "c": "Picture 2 by first."}
    assert column("t.csv") == {f"new/{name}.png": text for name, text in texts.items()}
    assert {name: Path(f"new/{name}.txt").read_text().strip() for name in texts} == texts


def test_a_photograph_moved_over_another_takes_its_own_words_along(caption):
    caption()
    edit("t.csv", A, en="Of a")
    edit("t.csv", B, en="Of b")
    Path(B).replace(A)
    caption()
    assert column("t.csv") == {"photos/a (replaced).png": "Of a", A: "Of b", C: FIRST[C]}


def test_redo_takes_only_what_a_model_wrote_and_the_table_says_which(caption):
    photograph("photos/odd.png", 90)
    caption()
    edit("t.csv", A, en="Mine")
    edit("t.csv", B, en_checked="x")
    assert "0 new photographs of 4, and 2 again" in caption("t.csv", "--redo", "--model", "second")
    assert [*column("t.csv", "en_written_by").values()] == ["a person", "first", "second", "second"]
    assert [*column("t.csv", "en_unfamiliar").values()] == [None, None, None, "x"]
    assert column("t.csv", "en_model")[A] == FIRST[A]
    assert "--redo needs --output" in caption(None, "--redo", status=1)


def test_a_caption_that_cannot_be_rated_comes_first_and_an_empty_one_is_tried_again(caption):
    photograph("photos/odd.png", 90), photograph("photos/silent.png", 91)
    for _ in range(2):
        assert "silent.png: the model gave no caption" in caption(status=1)
    with reviewing("t.csv") as session:
        first = session.client.get("/items/0").json
    assert (first["image"], first["notes"][0]) == ("photos/odd.png", "confidence: can't tell")
    Path("photos/silent.png").unlink()
    assert "2 captions are left blank" in caption("u.csv", "--min-confidence", "0.005")
    assert "Captioned 0 new" in caption("u.csv", "--min-confidence", "0.005")


@pytest.mark.parametrize("table", TABLES)
def test_an_older_copy_saved_over_the_table_loses_no_decision(caption, table):
    caption(table)
    in_the_spreadsheet = read_rows(table)
    photograph("photos/d.png", 3)
    with reviewing(table) as session:
        for name in (A, B, "photos/d.png"):
            decide(session, name, f"Page {name}")
        decide(session, C, FIRST[C])
        session.save()
        in_the_spreadsheet[1]["en"] = "Sheet"
        for _ in range(2):
            write_rows(table, in_the_spreadsheet)
            shown = view(session, B)
            session.save()
    assert (shown["text"], shown["progress"]) == ("Sheet", {"photographs": [3, 4]})
    assert "older copy" in shown["warnings"][0]
    assert f"{B} changed both there and on the page" in shown["warnings"][1]
    assert [*column(table).values()] == [f"Page {A}", "Sheet", FIRST[C], "Page photos/d.png"]
    assert [*column(table, "en_checked").values()] == ["x", None, "x", "x"]
    assert f"Page {B}" in column(table, "en_warning")[B]


def test_a_person_may_untick_retype_and_delete_in_the_table(caption):
    with reviewing("t.csv") as session:
        decide(session, A, FIRST[A]), decide(session, B, "Page b"), decide(session, C, "Page c")
    edit("t.csv", A, en_checked="")
    edit("t.csv", B, en=FIRST[B])
    write_rows("t.csv", read_rows("t.csv")[:2])
    assert "older copy" not in caption()
    assert column("t.csv") == FIRST
    assert [*column("t.csv", "en_checked").values()] == [None, "x", None]
    assert column("t.csv", "en_warning")[C] == "The deleted row had: Page c"


def test_a_stale_page_overrules_neither_an_unusable_mark_nor_an_emptied_cell(caption):
    with reviewing("t.csv") as session:
        stale = {name: view(session, name) for name in (A, B)}
        edit("t.csv", B, en="")
        decide(session, A, None, mark="unusable")
        assert [decide(session, name, FIRST[name], stale[name]) for name in stale] == [409, 409]
    assert (column("t.csv", "en_checked")[A], column("t.csv")[B]) == ("unusable", None)


def test_an_older_copy_with_the_names_before_a_swap_is_no_sort_of_some_columns(caption):
    caption()
    edit("t.csv", A, en="Mine")
    caption()
    rows = read_rows("t.csv")
    for old, new in ((A, "aside"), (B, A), ("aside", B)):
        Path(old).rename(new)
    write_rows("t.csv", rows)
    for _ in range(2):
        caption()
        assert column("t.csv") == {B: "Mine", A: FIRST[B], C: FIRST[C]}
        write_rows("t.csv", rows)


def test_a_deleted_row_that_is_put_back_is_as_it_was(caption):
    with reviewing("t.csv") as session:
        decide(session, A, "Mine")
        session.save()
        whole = read_rows("t.csv")
        for rows in (whole[1:], whole[:1], whole):
            write_rows("t.csv", rows)
            session.save()
    assert read_rows("t.csv") == whole
    write_rows("t.csv", whole[1:])
    caption()
    write_rows("t.csv", whole)
    caption()
    assert read_rows("t.csv") == whole


def test_a_catalogue_saved_from_before_our_columns_loses_no_decision(caption):
    Path("t.csv").write_text(before := f"image,price\n{A},3\n{B},4\n{C},5\n")
    with reviewing("t.csv") as session:
        decide(session, A, "Mine")
    Path("t.csv").write_text(before)
    assert "older copy" in caption()
    assert column("t.csv") == FIRST | {A: "Mine"}


def test_a_persons_text_is_never_given_as_the_machines(caption):
    write_rows("t.csv", [{"image": A, "en": "Old", "en_checked": "x"}, {"image": C, "en": "Doubt"}])
    caption()
    edit("t.csv", B, en="Typed")
    with reviewing("t.csv") as session:
        assert [view(session, name)["machine"] for name in (A, B)] == ["", FIRST[B]]
        assert view(session, C)["label"] == "The table has"
        for name in (A, B, C):
            decide(session, name, "New")
        session.save()
        assert column("t.csv", "en_model") == {A: None, B: FIRST[B], C: None}
        decide(session, B, None), decide(session, C, None)
    assert column("t.csv") == {A: "New", B: "Typed", C: "Doubt"}


def test_the_printed_setting_trains_on_every_folders_checked_rows(caption):
    names = ["lists/a.png", "photos/a.png", "elsewhere/photos/a.png", "caffè  due/a.png"]
    for number, name in enumerate(names, 10):
        with reviewing("lists/t.csv", photograph(name, number).parent) as session:
            assert bool(session.how_to_train()) == (name != names[0])  # none is checked at first
            decide(session, "a.png", f"Of {name}")
            decide(session, "b.png", None, mark="unusable") if name == "photos/a.png" else None
    setting = YAML().load(session.how_to_train().partition("\n")[2])["languages"]["en"]["added"]
    source = Added(**setting, language="en")
    captions = source.load()["train"]
    paths = source.photographs([caption.image for caption in captions])
    assert paths == [Path(name).absolute() for name in names]
    assert [caption.text for caption in captions] == [f"Of {' '.join(n.split())}" for n in names]


def test_a_record_of_a_later_release_or_a_damaged_one_is_named(caption):
    caption()
    lines = (record := Path("t.csv.record")).read_text()
    record.write_text(lines.replace('"format": 2', '"format": 9'))
    assert "t.csv.record, line 1 has format 9" in caption(status=1)
    record.write_text(lines.replace('"image"', '"name"'))
    assert "the table works without it" in caption(status=1)
