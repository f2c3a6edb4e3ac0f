import csv
import gzip
import io
import json
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from didascalia import DidascaliaError
from didascalia.data.readers import read_pairs
from didascalia.data.readers.collection import Collection
from didascalia.data.readers.model import Layout, clean

PAIRS = [
    ("dog.jpg", "Un cane sull'erba, felice."),
    ("dog.jpg", 'A "big" dog; in the café.'),
    ("città.png", "La città è grande"),
]
NAMES = ["dog.jpg", "città.png"]


def table(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


FORMATS = {
    "csv": table([("image", "caption"), *PAIRS]),
    "semicolons": table([("Didascalia", "n", "Foto"), *((t, 1, i) for i, t in PAIRS)], ";"),
    "title rows": table(
        [("My photos",), (), ("File name", "Description"), (), *PAIRS, ("", "")], "\t"
    ),
    "no header": table(PAIRS),
    "tokens": "".join(f"{image}#{n}\t{text}\n" for n, (image, text) in enumerate(PAIRS)),
    "flickr30k": "image_name| comment_number| comment\n"
    + "".join(f"{i}| 0| {t}\n" for i, t in PAIRS),
    "jsonl": "".join(
        json.dumps({"file_name": i, "text": t}, ensure_ascii=False) + "\n" for i, t in PAIRS
    ),
    "coco": json.dumps(
        {
            "images": [{"id": n, "file_name": name} for n, name in enumerate(NAMES)],
            "annotations": [{"image_id": str(NAMES.index(i)), "caption": t} for i, t in PAIRS],
        }
    ),
    "karpathy": json.dumps(
        {
            "images": [
                {"filename": n, "sentences": [{"raw": t} for i, t in PAIRS if i == n]}
                for n in NAMES
            ]
        }
    ),
}
SAVES = {
    "utf-8": str.encode,
    "excel": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "old mac": lambda text: unicodedata.normalize("NFD", text).replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def read(content, **layout):
    Path("captions").write_bytes(content.encode() if isinstance(content, str) else content)
    return [pair[:2] for pair in read_pairs(Path("captions"), Layout(**layout)).pairs]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_however_it_is_saved(kind):
    assert {name: read(save(FORMATS[kind])) for name, save in SAVES.items()} == dict.fromkeys(
        SAVES, PAIRS
    )


def test_a_workbook_with_a_title_and_another_sheet():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [("Holiday",), (), ("caption", "photo"), *(pair[::-1] for pair in PAIRS)]:
        sheet.append(row)
    book.save(file := io.BytesIO())
    assert read(file.getvalue()) == PAIRS


def test_a_text_file_beside_each_image(tmp_path):
    for name in NAMES:
        (tmp_path / name).touch()
        (tmp_path / name).with_suffix(".txt").write_text(
            "\n".join(t for i, t in PAIRS if i == name)
        )
    assert sorted(pair[:2] for pair in read_pairs(tmp_path).pairs) == sorted(PAIRS)


@pytest.mark.parametrize(
    ("content", "message", "cure"),
    [
        (
            "image,en,de\na.jpg,A dog runs,Ein Hund rennt\n",
            "line 1.*--caption-column",
            {"caption_column": "de"},
        ),
        (
            "image,caption\na.jpg,Собака бежит\n".encode("cp1251"),
            "line 2.*--encoding",
            {"encoding": "cp1251"},
        ),
        ('image,caption\na.jpg,"A dog\nb.jpg,A cat"\n', "line 2: a quotation mark", None),
        ("image|number\na.jpg|0\nb.jpg|1\n", "no column of captions", None),
        (f"image,caption\na.jpg,{'long ' * 500}\n", "line 2.*limit of 2,000", None),
        ('{"image": "a.jpg",\n "caption": }', "line 2, column 13", None),
        ("[" * 1_000_000, "nested", None),
        (gzip.compress(b" " * 50_000_000), "limit of 200 times", None),
        ("", "no row has", None),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_ambiguous_or_too_much_is_named(content, message, cure):
    with pytest.raises(DidascaliaError, match=f"^captions.*{message}"):
        read(content)
    if cure:
        assert len(read(content, **cure)) == 1


def test_a_workbook_that_expands_too_far():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 50_000_000)
    with pytest.raises(DidascaliaError, match="limit of 200 times"):
        read(file.getvalue())


captions = st.text(st.characters(categories=["L", "P", "S", "N", "Zs"]), max_size=30).map(
    lambda t: clean(f"A dog {t}")
)


@given(st.lists(captions, min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(texts, separator):
    pairs = [(f"{number}.jpg", text) for number, text in enumerate(texts)]
    assert read(table([("image", "caption"), *pairs], separator)) == pairs


@given(
    st.sampled_from([*FORMATS.values()]),
    st.integers(0, 300),
    st.integers(0, 9),
    st.binary(max_size=6),
)
@example(FORMATS["csv"], 0, 0, b"PK\x03\x04")
def test_a_mangled_file_gives_pairs_or_a_message(text, at, removed, added):
    try:
        pairs = read(text.encode()[:at] + added + text.encode()[at + removed :])
    except DidascaliaError as error:
        assert str(error).startswith("captions")
    else:
        assert all(image and caption for image, caption in pairs)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos/2020").mkdir(parents=True)
    for number, name in enumerate(
        ["2020/Dog.JPG", unicodedata.normalize("NFD", "città.png"), "../secret.jpg"]
    ):
        Image.new("L", (8, 8), number).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


def test_names_are_matched_as_people_write_them_and_never_leave_the_folder(photos):
    written = [
        "C:\\Users\\me\\2020\\dog.jpg",
        "città.png",
        "../secret.jpg",
        photos.parent / "secret.jpg",
    ]
    Path("c.csv").write_text(table((name, "A caption here") for name in written))
    found = Collection.read(Path("c.csv"), photos, Layout()).present()
    assert found == ["2020/Dog.JPG", unicodedata.normalize("NFD", "città.png")]


def test_check_names_each_fault(photos, didascalia):
    (photos / "copy.jpg").write_bytes((photos / "2020/Dog.JPG").read_bytes())
    (photos / "cut.jpg").write_bytes((photos / "2020/Dog.JPG").read_bytes()[:200])
    rows = [
        ("dog.jpg", "train"),
        ("dog.jpg", "train"),
        ("copy.jpg", "test"),
        ("cut.jpg", ""),
        ("gone.jpg", ""),
    ]
    Path("c.csv").write_text(
        table([("image", "split", "caption"), *((*row, "A dog") for row in rows)])
    )
    status, out, _ = didascalia("check", "c.csv", "--images", photos)
    assert status == 1
    for part in (
        "5 captions of 4 images",
        "duplicate captions",
        "two splits",
        "gone.jpg (line 6)",
        "cut.jpg: damaged",
    ):
        assert part in out


def test_check_lists_pairs_without_torch_and_in_any_locale():
    Path("c.csv").write_text(table([*PAIRS, ("x.jpg", " two\n lines\t")]))
    program = "import sys, didascalia.cli as c; c.main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", program, "check", "c.csv", "--list"]
    printed = subprocess.check_output(command, env={"PYTHONIOENCODING": "ascii"}).decode()
    assert printed == "".join(
        f"{image}\t{text}\n" for image, text in [*PAIRS, ("x.jpg", "two lines")]
    )
