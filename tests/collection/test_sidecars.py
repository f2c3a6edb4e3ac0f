"""Sidecars, as other programs read them."""

import json
import shutil
import sqlite3
import struct
import subprocess
from contextlib import closing
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from PIL import ExifTags, Image

from didascalia.data.readers import read_pairs
from didascalia.data.readers.xmp import Xmp, is_stock
from support.collection import decide, edit, photograph, reviewing, write_rows

A, MINE = "photos/a.png", "=Il mio cane, «Fido» & <Rex>"
BOTH = "--sidecar", "txt", "--sidecar", "xmp"
needs_exiftool = pytest.mark.skipif(
    not shutil.which("exiftool"), reason="exiftool is not installed"
)


def exiftool(*commands):
    """Several commands in one process, which is slow to start."""
    arguments = [part for command in commands for part in ("-execute", *command)][1:]
    common = "-common_args", "-quiet", "-overwrite_original"
    return subprocess.check_output(["exiftool", *arguments, *common], text=True)


def tags():
    found = json.loads(exiftool(["-json", "-XMP:all", "-ext", "xmp", "photos"]))
    return {Path(file.pop("SourceFile")).name: file for file in found}


def jpegs_with_metadata():
    for number, name in enumerate(["exif", "iptc", "xmp", "stock"], 3):
        photograph(f"photos/{name}.jpg", number)
    iptc = "-IPTC:Keywords=sea", "-IPTC:Keywords=kite", "-IPTC:CopyrightNotice=© Ann"
    exiftool(
        [f"-EXIF:ImageDescription={MINE}", "-EXIF:Artist=Zoë", "photos/exif.jpg"],
        [f"-IPTC:Caption-Abstract={MINE}", *iptc, "photos/iptc.jpg"],
        ["-XMP:Rating=4", "-XMP:Subject=dog", "-XMP:Rights=© Ann", "photos/xmp.jpg"],
        ["-EXIF:ImageDescription=SONY DSC", "-XMP:Description=SONY DSC", "photos/stock.jpg"],
    )


@needs_exiftool
def test_a_new_sidecar_hides_nothing_and_marks_the_machines_text(caption):
    jpegs_with_metadata()
    exiftool(["-XMP:Rating=2", "photos/b.xmp"], [f"-XMP:Description-it={MINE}", "photos/c.png.xmp"])
    before = {path: path.read_bytes() for path in Path("photos").glob("*g")}
    caption(None, "--sidecar", "xmp", "--model", "first", "--model", "primo:it")
    assert {path: path.read_bytes() for path in before} == before
    found = tags()
    assert found["a.png.xmp"] == {
        "Description": "Picture 0 by first.",
        "AltTextAccessibility": "Picture 0 by first.",
        "AltTextAccessibility-en": "Picture 0 by first.",
        "AltTextAccessibility-it": "Picture 0 by primo.",
        "MachineText-en": "Picture 0 by first.",
        "MachineText-it": "Picture 0 by primo.",
        "CaptionWriter": "A machine, unchecked (didascalia)",
    }
    expected = {
        "b.xmp": {"Rating": 2, "Description": "Picture 1 by first."},
        "c.png.xmp": {"Description-it": MINE, "Description": None, "CaptionWriter": None},
        "exif.jpg.xmp": {"Description": MINE, "Creator": "Zoë", "CaptionWriter": None},
        "iptc.jpg.xmp": {"Description": MINE, "Subject": ["sea", "kite"], "Rights": "© Ann"},
        "xmp.jpg.xmp": {"Rating": 4, "Subject": "dog", "Rights": "© Ann"},
        "stock.jpg.xmp": dict.fromkeys(["Description", "ImageDescription"], "Picture 6 by first."),
    }
    assert {
        n: {tag: found[n].get(tag) for tag in wanted} for n, wanted in expected.items()
    } == expected
    assert "Captioned 0 new" in caption(None, "--sidecar", "xmp")
    pairs = {p.image: (p.text, p.human) for p in read_pairs(Path("photos"), language="it").pairs}
    assert (pairs["a.png"], pairs["exif.jpg"]) == (("Picture 0 by primo.", False), (MINE, True))


@pytest.mark.slow
@needs_exiftool
@pytest.mark.skipif(not shutil.which("darktable-cli"), reason="darktable is not installed")
def test_darktable_shows_one_description_and_the_photographs_own_keywords(caption):
    jpegs_with_metadata()
    caption(None, "--sidecar", "xmp", "--model", "first", "--model", "primo:it")
    for path in Path("photos").glob("*.png*"):
        path.unlink()
    core = "--core", "--configdir", "dt", "--cachedir", "dt", "--library", "library.db"
    core += "--conf", "write_sidecar_files=on import"
    subprocess.run(
        ["darktable-cli", "photos", "out/$(FILE_NAME).jpg", *core], check=True, capture_output=True
    )
    with closing(sqlite3.connect("library.db")) as library:
        library.execute("ATTACH 'dt/data.db' AS data")
        values = library.execute("SELECT filename, value FROM meta_data JOIN images USING (id)")
        keywords = (
            "tagged_images JOIN data.tags ON tagid = tags.id JOIN images ON imgid = images.id"
        )
        shown = {*values, *library.execute(f"SELECT filename, name FROM {keywords}")}
    assert shown >= {
        ("stock.jpg", "Picture 6 by first."),
        ("exif.jpg", MINE),
        *(("iptc.jpg", value) for value in (MINE, "sea", "kite", "© Ann")),
        *(("xmp.jpg", value) for value in ("Picture 5 by first.", "dog", "© Ann")),
    }
    assert "darktable:" in Path("photos/xmp.jpg.xmp").read_text()  # which it has written anew
    assert [pair.human for pair in read_pairs(Path("photos")).pairs] == [True, True, False, False]
    caption("t.csv")
    edit("t.csv", "photos/xmp.jpg", en="Mine")
    caption("t.csv")
    found = tags()["xmp.jpg.xmp"]
    assert (found["Description"], found["Subject"]) == ("Mine", "dog")
    assert not {"CaptionWriter", "MachineText-en"} & found.keys()


def xmp(properties="", content=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" '
        'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/" '
        f"{properties}>{content}</rdf:Description></rdf:RDF></x:xmpmeta>"
    )


def test_no_two_photographs_share_a_sidecar(caption):
    photograph("photos/a.jpg", 3)
    Path("photos/b.nef").touch()
    theirs = {
        "a.xmp": xmp('xmp:Rating="3"'),
        "b.xmp": xmp('xmp:Rating="5" ps:SidecarForExtension="NEF"'),
    }
    for name, content in (theirs | {"c.png.xmp": "<cut"}).items():
        Path("photos", name).write_text(content)
    assert "c.png.xmp is not XML" in caption(None, "--sidecar", "xmp", status=1)
    assert {name: Path("photos", name).read_text() for name in theirs} == theirs
    for name, number, rating in [("a.png", 0, True), ("a.jpg", 3, True), ("b.png", 1, False)]:
        content = Path(f"photos/{name}.xmp").read_text()
        assert f"Picture {number}" in content and ("Rating" in content) == rating
    assert "would share a.txt with a.jpg" in caption(None, "--sidecar", "txt", folder=A, status=1)


def test_a_persons_sidecar_is_kept_and_the_difference_is_named(caption):
    Path("photos/a.caption").write_text(MINE)
    caption("t.csv", *BOTH)
    edit("t.csv", A, en="Other words")
    assert "and not the table's: photos/a.caption" in caption()
    assert Path("photos/a.caption").read_text() == MINE and not Path("photos/a.txt").exists()


def test_a_table_without_its_record_leaves_the_machines_mark_in_sidecars(caption):
    caption("t.csv", "--sidecar", "xmp")
    Path("t.csv.record").unlink()
    edit("t.csv", A, en_checked="x")
    caption("t.csv", "--sidecar", "xmp")
    assert [pair.human for pair in read_pairs(Path("photos")).pairs] == [True, False, False]


def test_a_correction_reaches_sidecars_outside_the_run_and_unusable_takes_our_words_out(caption):
    caption("t.csv", *BOTH)
    edit("t.csv", A, en="Mine")
    caption(folder=photograph("other/d.png", 3).parent)
    assert Path("photos/a.txt").read_text() == "Mine\n" and not Path("other/d.txt").exists()
    with reviewing("t.csv") as session:
        decide(session, A, None, mark="unusable")
        session.save()
        assert "Mine" not in Path("photos/a.txt").read_text() + Path(f"{A}.xmp").read_text()
        assert A not in [pair.image for pair in read_pairs(Path("t.csv")).pairs]
        decide(session, A, None)
    assert Path("photos/a.txt").read_text() == "Mine\n" and "Mine" in Path(f"{A}.xmp").read_text()


@pytest.mark.parametrize("text", ["<A dog>", "Kodak box camera", "Created with love", "❤"])
def test_a_persons_description_is_not_taken_for_a_cameras(caption, text):
    Path(f"{A}.xmp").write_text(xmp(f"dc:description={quoteattr(text)}"))
    caption(None, "--sidecar", "xmp")
    assert read_pairs(Path("photos")).pairs[0].text == text


def test_our_words_that_a_program_copied_into_the_photograph_hide_no_correction(caption):
    path = photograph("photos/d.jpg", 3)
    caption("t.csv", "--sidecar", "xmp")
    for text in ("One", "Two", "Three"):
        if text != "Three":
            Image.new("RGB", (11, 8), "teal").save(path, xmp=Path(f"{path}.xmp").read_bytes())
        edit("t.csv", str(path), en=text, en_checked="x")
        caption()
        assert read_pairs(Path("photos")).pairs[-1].text == text


def test_a_caption_that_is_later_written_into_the_photograph_outranks_a_models(caption):
    def shown_after(embedded, *flags):
        (exif := Image.Exif())[ExifTags.Base.ImageDescription] = embedded
        Image.new("RGB", (11, 8), "teal").save(path, exif=exif)
        caption("t.csv", "--sidecar", "xmp", *flags)
        return read_pairs(Path("photos")).pairs[-1].text

    path = Path("photos/d.jpg")
    assert shown_after("SONY DSC") == (copied := "Picture 3 by first.")
    for model in ("second", "third"):
        assert shown_after(copied, "--redo", "--model", model) == f"Picture 3 by {model}."
    assert shown_after("Our kite.") == "Our kite."
    xmp = Xmp.read(Path(f"{path}.xmp"))
    assert xmp.texts("tiff:ImageDescription") == {"x-default": "Our kite."}
    assert not xmp.texts("photoshop:CaptionWriter")


@needs_exiftool
def test_the_sidecars_of_the_first_releases_are_mended_and_corrected(caption):
    jpegs_with_metadata()
    items = '<rdf:li xml:lang="x-default">Draft</rdf:li><rdf:li xml:lang="en">Draft</rdf:li>'
    names = [A, "photos/iptc.jpg", "photos/xmp.jpg"]
    for name in names:
        Path(f"{name}.xmp").write_text(
            xmp("", f"<dc:description><rdf:Alt>{items}</rdf:Alt></dc:description>")
        )
    Path("photos/a.txt").write_text("Draft\n")
    write_rows("t.csv", [{"image": name, "en": "Draft"} for name in names])
    edit("t.csv", A, en="Right", en_checked="x", en_model="Draft")
    caption("t.csv", *BOTH)
    found = [*map(tags().get, (f"{Path(name).name}.xmp" for name in names))]
    assert [file["Description"] for file in found] == ["Right", MINE, "Draft"]
    assert not any("Description-en" in file for file in found)
    assert (found[2]["Rating"], Path("photos/a.txt").read_text()) == (4, "Right\n")


def with_iptc(name, caption):
    """A JPEG whose IPTC block holds these bytes, and does not say in which code page."""
    dataset = b"\x1c\x02\x78" + struct.pack(">H", len(caption)) + caption
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(dataset)) + dataset
    content = photograph(name, 5).read_bytes()
    segment = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    Path(name).write_bytes(content[:2] + segment + content[2:])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Кошка спит на окне.", "cp1251"),
        ("Кот", "cp1251"),
        ("Mały kot leży na oknie.", "cp1250"),
        ("Μια γάτα κοιμάται.", "cp1253"),
        ("窓で眠る猫", "shift_jis"),
    ],
)
def test_iptc_in_another_code_page_is_read_as_told_and_never_garbled(didascalia, text, encoding):
    with_iptc("old/a.jpg", text.encode(encoding))
    assert didascalia("check", "old", "--list", "--encoding", encoding)[1] == f"a.jpg\t{text}\n"
    for command in (["check", "old"], ["caption", "old", "--sidecar", "xmp"]):
        status, _, error = didascalia(*command)
        assert status == 1 and "a.jpg" in error and "--encoding" in error
    assert not Path("old/a.jpg.xmp").exists()


@pytest.mark.parametrize("text", ["Köln", "«\xa0À\xa0l’été…\xa0»", "Hääyö, þýðing, ação", "© José"])
def test_iptc_from_western_windows_needs_no_flag(text):
    with_iptc("old/a.jpg", text.encode("cp1252"))
    assert read_pairs(Path("old")).pairs[0].text == " ".join(text.split())


def test_a_persons_caption_in_the_other_sidecar_is_not_hidden(didascalia):
    photograph("two/a.jpg", 0)
    theirs, rated = Xmp(), Xmp()
    theirs.set_texts("dc:description", {"x-default": MINE})
    rated.set_texts("xmp:Rating", {"x-default": "3"}, kind="")
    Path("two/a.xmp").write_bytes(theirs.to_bytes())
    Path("two/a.jpg.xmp").write_bytes(rated.to_bytes())
    assert read_pairs(Path("two")).pairs[0].human
    assert didascalia("caption", "two", "--sidecar", "xmp")[0] == 0
    assert [*Xmp.read(Path("two/a.jpg.xmp")).captions().values()] == [MINE]
    assert Path("two/a.xmp").read_bytes() == theirs.to_bytes()


@pytest.mark.parametrize(
    ("text", "is_programs"),
    [
        ('{"shape": [512, 512]}', True),
        ('<?xml version="1.0"?><OME/>', True),
        ("filter=0; touch=(-1, -1); hdr=off", True),
        ("a cat, best quality\nSteps: 20, Sampler: Euler a, Seed: 1", True),
        ("IMG_0042.JPG", True),
        ("DSCN1234", True),
        ("Screenshot", True),
        ("Screenshot of a map of Rome.", False),
        ("E=mc2 on a blackboard", False),
        ("Steps: the way up to the church", False),
        ("<Rex> {our dog}", False),
    ],
)
def test_what_a_program_left_in_the_description_is_no_caption(text, is_programs):
    assert is_stock(text) == is_programs


def test_a_second_table_leaves_an_accepted_caption_to_its_person(caption):
    caption("t.csv", *BOTH)
    edit("t.csv", A, en_checked="x")
    caption("t.csv", *BOTH)
    accepted = {path: path.read_bytes() for path in Path("photos").glob("a.*")}
    caption("u.csv", *BOTH)
    caption("u.csv", *BOTH, "--redo", "--model", "second")
    assert {path: path.read_bytes() for path in accepted} == accepted
    assert [*Xmp.read(Path("photos/b.png.xmp")).captions().values()] == ["Picture 1 by second."]


def test_a_correction_reaches_sidecars_that_were_written_without_a_table(caption):
    caption(None, *BOTH)
    caption("t.csv", *BOTH)
    edit("t.csv", A, en=MINE)
    caption("t.csv", *BOTH)
    assert Path("photos/a.txt").read_text() == f"{MINE}\n"
    assert [*Xmp.read(Path("photos/a.png.xmp")).captions().values()] == [MINE]
