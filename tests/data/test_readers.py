import csv
import gzip
import io
import json
import re
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.parquet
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


def read(content, language=None, **layout):
    Path("captions").write_bytes(content.encode() if isinstance(content, str) else content)
    return [pair[:2] for pair in read_pairs(Path("captions"), Layout(**layout), language).pairs]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_however_it_is_saved(kind):
    assert {name: read(save(FORMATS[kind])) for name, save in SAVES.items()} == dict.fromkeys(
        SAVES, PAIRS
    )


@pytest.mark.parametrize(
    "value", ["#VALUE!", "#N/A", "#DIV/0!", "#¡VALOR!", "#Н/Д", "Err:502", "NaN"]
)
def test_an_error_value_is_no_caption(value, didascalia):
    rows = [("image", "caption"), ("a.jpg", "#1 of a kind!"), ("b.jpg", value)]
    Path("c.csv").write_text("\n".join(map(",".join, rows)))
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("c.xlsx")
    for file in ("c.csv", "c.xlsx"):
        _, out, error = didascalia("check", file, "--list")
        assert out == "a.jpg\t#1 of a kind!\n"
        assert "#VALUE!" in error


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("A cat &amp; a child&#39;s &quot;toy&quot;.", 'A cat & a child\'s "toy".'),
        ("<p>A <b>red</b> kite.<br/>It dips&nbsp;low.</p>", "A red kite. It dips low."),
        ('A <a href="x?a=1">caf&amp;eacute;</a>.', "A café."),
        ("R&D, cut&copy, a < b and c > d, <unk>.", "R&D, cut&copy, a < b and c > d, <unk>."),
    ],
)
def test_html_is_read_as_a_browser_shows_it(written, shown):
    Path("c.tsv").write_text(f"image\tcaption\na.jpg\t{written}\n")
    reading = read_pairs(Path("c.tsv"))
    assert (reading.pairs[0].text, bool(reading.notes)) == (shown, written != shown)


def test_a_web_address_names_its_file(didascalia):
    names = {
        "a.png?v=1.2": "a.png",
        "two%20caf%C3%A9s.png": "two cafés.png",
        "5%20.png": "5%20.png",
    }
    for name in names.values():
        Path(name).touch()
    Path("c.csv").write_text("".join(f"https://example.org/f/{name},A kite.\n" for name in names))
    out = didascalia("check", "c.csv", "--images", ".", "--list")[1]
    assert out == "".join(f"{name}\tA kite.\n" for name in names.values())


def test_a_macs_code_page_is_not_taken_for_another():
    text = "a.jpg,Ein Hund läuft über die Straße.\nb.jpg,Zwei Mädchen hören Musik.\n"
    with pytest.raises(DidascaliaError, match="--encoding"):
        read(text.encode("mac-roman"))
    assert read(text.encode("mac-roman"), encoding="mac-roman") == read(text.encode("cp1252"))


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


GOAT, KITE = "A goat stands on a wall.", "A red kite flies over the dunes."
TWO = [("a.jpg", GOAT), ("b.jpg", KITE)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "cells",
    [
        ("item_17", "item_18"),
        ("2024-03-01T10:00:00Z", "2024-03-02 11:00"),
        ("Mon Mar 4 10:00:00 UTC 2024", "March 5, 2024"),
        ("sv", "pt-BR"),
        ("goat, wall, farm", "kite, sky, sand"),
        ("Zoë Müller", "Anna Maria Rossi"),
        ("王小明", "山田 太郎"),
        ("محمد علي", "राम शर्मा"),
        ("All rights reserved", "All rights reserved"),
        ("https://example.org/a?b", "Canon EOS 5D"),
    ],
)
def test_only_sentences_pass_for_captions_without_a_heading(cells):
    rows = [(image, 7, cell) for (image, _), cell in zip(TWO, cells, strict=True)]
    for content in (table(rows), lines(dict(zip("xyz", row, strict=True)) for row in rows)):
        with pytest.raises(DidascaliaError, match=r"no column of captions.*--caption-column"):
            read(content)
        assert read(content, caption_column="3") == [row[::2] for row in rows]
    assert read(table((*row, text) for row, (_, text) in zip(rows, TWO, strict=True))) == TWO


RECORDS = {
    "tokens beside": lambda i, t: {"image_path": i, "caption_str": t, "caption_tokens": t.split()},
    "nested": lambda i, t: {"file": {"path": i}, "labels": [{"value": {"text": [t]}}]},
    "nested copy": lambda i, t: {"upload": i, "data": {"source": f"/up/{i}"}, "caption": t},
    "nested heading": lambda i, t: {"image": i, "text": t, "licence": {"text": "Free for all."}},
    "count": lambda i, t: {"image": i, "captions": 1, "en": t},
}


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_records_as_json_and_as_parquet(record):
    records = [record(*pair) for pair in TWO]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), "c.parquet")
    assert [pair[:2] for pair in read_pairs(Path("c.parquet")).pairs] == TWO
    assert read(lines(records)) == read(json.dumps({"data": records})) == TWO


def test_parquet_with_embedded_photographs_or_damaged():
    rows = [{"image": {"bytes": b"\xff", "path": i}, "caption": [t, "Two"]} for i, t in TWO]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path := Path("c.parquet"))
    assert [pair.text for pair in read_pairs(path).pairs] == [GOAT, "Two", KITE, "Two"]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DidascaliaError, match=r"c\.parquet.*damaged"):
        read_pairs(path)


def test_lists_side_by_side_are_paired_or_refused():
    assert read(json.dumps({"image": ["a.jpg", "b.jpg"], "caption": [GOAT, KITE]})) == TWO
    with pytest.raises(DidascaliaError, match="2 images, but"):
        read(json.dumps({"image": ["a.jpg", "b.jpg"], "caption": [GOAT, KITE, GOAT]}))


def test_a_chat_is_read_only_by_the_path_that_the_message_gives():
    def chat(text):
        return [{"from": "human", "value": "<image> Say it."}, {"from": "gpt", "value": text}]

    content = lines({"id": f"x{i[0]}", "image": i, "conversations": chat(t)} for i, t in TWO)
    with pytest.raises(DidascaliaError, match=r"`conversations\.gpt\.value`.*--caption-column"):
        read(content)
    assert read(content, caption_column="conversations.gpt.value") == TWO


def test_crossmodal_3600_by_language():
    def own(*texts):
        return {"caption": texts, "caption/tokenized": [text.lower() for text in texts]}

    record = {"image/key": "00ab", "image/locale": "sv", "en": own(GOAT)}
    content = lines([record | {"it": own("Una capra.", "Un muro.")}] * 2)
    with pytest.raises(DidascaliaError, match=r"could be in `en.caption`, `it.caption`\. Choose"):
        read(content)
    italian = [("00ab", "Una capra."), ("00ab", "Un muro.")] * 2
    assert read(content, "it-human") == read(content, caption_column="it.caption") == italian


@pytest.mark.parametrize("write", [repr, json.dumps, lambda texts: str(np.array(texts))])
def test_a_list_in_a_cell(write):
    texts = ["The girl's kite, 3/4 red.", 'A "città" 🐐', "A goat."]
    assert read(table([("image", "caption"), ("a.jpg", write(texts))])) == [
        ("a.jpg", text) for text in texts
    ]


def test_columns_that_pandas_numbered_are_all_captions():
    assert read(f"image,caption,caption.1\na.jpg,{GOAT},{KITE}") == [TWO[0], ("a.jpg", KITE)]


def test_brackets_alone_make_no_list():
    assert read("image,caption\na.jpg,[no title]\n") == [("a.jpg", "[no title]")]


def test_tagged_tokens_and_numbered_columns():
    assert read("a.jpg#zhc#0 山羊。\nb.jpg#zhc#3 风筝。\n") == [
        ("a.jpg", "山羊。"),
        ("b.jpg", "风筝。"),
    ]
    flags = {"separator": "tab", "image_column": "1", "caption_column": "3"}
    for header in ("", "id\tn\ttext\n"):
        assert read(f"{header}23\t1\tgoat\n1\t3\tkite\n", **flags) == [
            ("23", "goat"),
            ("1", "kite"),
        ]


def test_rejected_captions_are_left_out_with_a_note(didascalia):
    marks = [{}, {"is_rejected": True}, {"is_precanned": True}, {"is_rejected": False}]
    rows = [{"image_id": 1, "caption": f"Text {n}"} | mark for n, mark in enumerate(marks)]
    images = [{"id": 1, "file_name": "a.jpg"}]
    Path("c.json").write_text(json.dumps({"images": images, "annotations": rows}))
    _, out, err = didascalia("check", "c.json", "--list")
    assert out == "a.jpg\tText 0\na.jpg\tText 3\n"
    assert "2 captions marked" in err


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1254", "Küçük bir kız ağacın altında çiçek topluyor."),
        ("cp1250", "Mężczyzna siedzi na ławce i je jabłko."),
        ("cp1251", "Собака бежит по зелёной траве."),
        ("gbk", "两个孩子在草地上放风筝"),
        ("shift_jis", "犬が公園でボールを追いかけている。"),
        ("cp949", "강아지가 공원에서 공을 쫓고 있다."),
    ],
)
def test_an_encoding_is_told_named_and_can_be_overruled(didascalia, encoding, text):
    Path("c.csv").write_text(f"image,caption\na.jpg,{text}\n", encoding)
    _, out, err = didascalia("check", "c.csv", "--list")
    assert out == f"a.jpg\t{text}\n"
    assert re.search("read as .*, a guess.*--encoding", err)
    assert didascalia("check", "c.csv", "--list", "--encoding", encoding) == (0, out, "")
    assert "line 2: the text is not utf-8" in didascalia("check", "c.csv", "--encoding", "utf-8")[2]


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_sidecars_of_either_ending_share_a_guess_of_their_encoding():
    texts = ["Però piove", "Una tazza di caffè sul tavolo, vicino a una più piccola.", "Però"]
    put({f"p/{name}.jpg": "" for name in "abc"} | {"p/c.txt": texts[2].encode("utf-16")})
    put({"p/a.caption": texts[0].encode("cp1252"), "p/b.jpg.txt": texts[1].encode("cp1252")})
    assert [pair.text for pair in read_pairs(Path("p")).pairs] == texts
    put({"p/c.caption": GOAT})
    assert "--caption-column" in read_pairs(Path("p")).notes[0]
    assert read_pairs(Path("p"), Layout(caption_column="caption")).pairs[-1].text == GOAT


def test_an_image_folder_has_its_folders_splits():
    put({"d/train/x/a.jpg": "", "d/train/metadata.csv": f"file_name,text\nx/a.jpg,{GOAT}"})
    put({"d/validation/a.jpg": ""})
    put({"d/validation/metadata.jsonl": lines([{"file_name": "a.jpg", "text": KITE}])})
    expected = [("train/x/a.jpg", GOAT, "train"), ("validation/a.jpg", KITE, "dev")]
    assert [pair[:3] for pair in read_pairs(Path("d")).pairs] == expected
    put({"d/metadata.csv": table([("file_name", "text"), *(row[:2] for row in expected)])})
    assert [pair[:3] for pair in read_pairs(Path("d")).pairs] == expected
    subjects = [(f"{folder}/a.jpg", GOAT) for folder in ("train", "test_tube", "goat")]
    put({"d/metadata.csv": table([("file_name", "text"), *subjects])})
    assert {pair.split for pair in read_pairs(Path("d")).pairs} == {None}


@pytest.mark.parametrize(
    ("written", "files", "taken"),
    [
        ("a.jpg cats/a.jpg", "a.jpg", "a.jpg cats/a.jpg"),
        ("a.jpg cats/a.jpg", "cats/a.jpg", "a.jpg cats/a.jpg"),
        ("cats/a.jpg dogs/a.jpg b.jpg", "a.jpg b.jpg", "cats/a.jpg dogs/a.jpg b.jpg"),
        ("cats/a.jpg cats/b.jpg", "a.jpg cats/b.jpg", "cats/a.jpg cats/b.jpg"),
        ("C:/p/a.jpg C:/p/cats/a.jpg", "a.jpg cats/a.jpg", "a.jpg cats/a.jpg"),
        ("a A.JPG", "x/a.jpg", "x/a.jpg x/a.jpg"),
    ],
)
def test_a_missing_photograph_takes_no_others_file(written, files, taken):
    put({f"p/{name}": "" for name in files.split()})
    put({"c.csv": table([("image", "caption"), *((name, GOAT) for name in written.split())])})
    pairs = Collection.read(Path("c.csv"), Path("p"), Layout()).pairs
    assert [pair.image for pair in pairs] == taken.split()


def test_flickr8k_cn_needs_no_flags(real_data):
    reading = read_pairs(real_data / "flickr8k-cn/flickr8kzhc.caption.txt.gz")
    assert len(reading.pairs) == 40_455
    assert {pair.number for pair in reading.pairs} == {"#0", "#1", "#2", "#3", "#4"}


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


@pytest.mark.parametrize(
    ("chosen", "cells"),
    [
        ("Caption", ["Photo: town archive", ""]),
        ("Comment", ["Created with GIMP", "Saved by the scanner"]),
        ("Description", ["Made by a camera"] * 2),
    ],
)
def test_a_heading_does_not_beat_the_sentences_beside_it(chosen, cells):
    rows = [(image, cell, text) for (image, text), cell in zip(TWO, cells, strict=True)]
    content = table([("File Name", chosen, "ImageDescription"), *rows])
    with pytest.raises(DidascaliaError, match=f"could be in `{chosen}`, `ImageDescription`"):
        read(content)
    assert read(content, caption_column="ImageDescription") == TWO


def test_a_second_column_of_sentences_and_a_row_without_an_image_are_mentioned():
    rows = [(1, "a.jpg", GOAT, "Bought in May."), (2, "", "A talk.", "Lent by the mill.")]
    Path("c.csv").write_text(table([("id", "image", "caption", "remark"), *rows]))
    reading = read_pairs(Path("c.csv"))
    assert [pair[:2] for pair in reading.pairs] == TWO[:1]
    assert "not from `remark`" in reading.notes[0]
    assert reading.notes[1].endswith("left out: line 3")
    with pytest.raises(DidascaliaError, match="a caption without an image"):
        read(table([("image", "caption"), TWO[0], ("", KITE)]))


def test_a_column_with_only_a_few_sentences_is_mentioned_too():
    rows = [("a.jpg", GOAT, ""), ("b.jpg", "", KITE), ("c.jpg", "A red door.", "")]
    Path("c.csv").write_text(table([("image", "caption", "alt"), *rows]))
    assert "not from `alt`" in read_pairs(Path("c.csv")).notes[0]


@pytest.mark.parametrize("odd", [[KITE], {"text": KITE, "by": "Ann"}, [{"caption": KITE}]])
def test_a_record_that_holds_its_text_in_another_shape_is_read(odd):
    records = [{"image": "a.jpg", "caption": GOAT}, {"image": "b.jpg", "caption": odd}]
    Path("c.jsonl").write_text(lines([*records, {"image": "c.jpg", "caption": odd}]))
    assert read(lines(records)) == TWO and not read_pairs(Path("c.jsonl")).notes
    with pytest.raises(DidascaliaError, match=r"line 2: `caption` holds an object"):
        read(lines([records[0], {"image": "b.jpg", "caption": {"en": KITE, "it": "Aquilone"}}]))


@pytest.mark.parametrize("shape", [str, lambda t: [t], lambda t: [{"caption": t}]])
def test_json_keyed_by_ids(shape):
    content = json.dumps({"pic1": shape(GOAT), "7": shape(KITE)})
    assert read(content) == [("pic1", GOAT), ("7", KITE)]


def test_takeouts_files_are_read_and_an_archive_is_refused_with_the_cure():
    put({"t/a.jpg": "", "t/a(1).jpg": "", "t/metadata.json": '{"description": "Our week away."}'})
    put({"t/a.jpg.supplemental-metad.json": json.dumps({"description": GOAT})})
    put({"t/a.jpg.supplemental-metadata(1).json": json.dumps({"description": KITE}), "0.tar": ""})
    assert [p[:2] for p in read_pairs(Path("t")).pairs] == [("a(1).jpg", KITE), ("a.jpg", GOAT)]
    with pytest.raises(DidascaliaError, match="Unpack it"):
        read_pairs(Path("0.tar"))


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
def test_captions_that_exiftool_put_in_or_beside_photographs_are_read():
    text = "Però l'aquilone è già lì."
    fields = {
        "exif.jpg": f"-EXIF:ImageDescription={text}",
        "iptc.jpg": f"-IPTC:Caption-Abstract={text}",
        "iptc.tif": f"-IPTC:Caption-Abstract={text}",
        "png.png": f"-PNG:Description={text}",
        "user.jpg": f"-EXIF:UserComment={text}",
        "windows.jpg": f"-EXIF:XPComment={text}",
        "xmp.webp": f"-XMP:Description={text}",
        "stock.jpg": "-EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA   ",
    }
    command = ["exiftool", f"-XMP:Description={GOAT}", "p/beside.xmp"]
    Path("p").mkdir()
    for name in ("beside.jpg", *fields):
        Image.new("RGB", (8, 8)).save(f"p/{name}")
        command += ["-execute", "-overwrite_original", fields.get(name, "-Artist=Ann"), f"p/{name}"]
    subprocess.run(command, check=True, capture_output=True)
    expected = {"beside.jpg": GOAT} | dict.fromkeys([*fields][:-1], text)
    assert dict(pair[:2] for pair in read_pairs(Path("p")).pairs) == expected
    put({"p/exif.txt": KITE})
    assert "a caption in the metadata" in read_pairs(Path("p")).notes[0]
    assert len(read_pairs(Path("p"), Layout(caption_column="xmp")).pairs) == len(expected)
