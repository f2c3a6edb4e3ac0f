"""Only our own cells change."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from didascalia.collection.table import CaptionTable
from didascalia.data.readers import read_pairs
from support.collection import TABLES, column, decide, photograph, read_rows, reviewing

A, B, C = (f"photos/{name}.png" for name in "abc")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_csv_keeps_every_byte_of_the_users_and_gains_no_empty_row(caption, encoding):
    lines = ["Catalogue", '"image";price;en;en_confidence', f'{A};-3,70;"Mine; è";0,5']
    lines += [f'{B};"=1+1\r\nand more" ;;', ";;;", ""]
    Path("t.csv").write_bytes("\r\n".join(lines).encode(encoding))
    caption()
    found = Path("t.csv").read_bytes().decode(encoding).split("\r\n")
    assert found[0] == lines[0]
    assert found[1].startswith(lines[1]) and found[2].startswith(lines[2])
    assert found[3] == f'{B};"=1+1' and found[4].startswith('and more" ;Picture 1 by first.;0,01;')
    assert found[5].startswith(f"{C};;Picture 2") and found[6:] == [""]


def test_json_lines_keep_the_users_values(caption):
    mine = f'{{"image":"{A}", "en":"Mine","en_confidence":null, "n": 1.10}}'
    Path("t.jsonl").write_text(f'{mine}\n{{"image": "{B}", "tags": [1, {{"a": null}}]}}')
    caption("t.jsonl")
    rows = read_rows("t.jsonl")
    assert (rows[0]["n"], rows[1]["tags"], len(rows)) == (1.1, [1, {"a": None}], 3)


def catalogue(**cells):
    book = openpyxl.Workbook()
    book.active.append(["image", "owner"])
    sheet = book.create_sheet("Captions")
    sheet.append(["Catalogue"])
    sheet.append(["image", "en", "en_confidence", "en_checked", "price", "double", "letters"])
    sheet.append([A, "Mine", None, "x", -3.7, "=E3*2", None, "a note without a heading"])
    sheet.append([B, None, None, None, "-3,70", None, "=LEN(B4)+1"])
    sheet["B3"].font = sheet["A9"].font = Font(bold=True)
    sheet.merge_cells("A1:D1")
    (chart := BarChart()).add_data(Reference(sheet, 5, 3, 5, 4))
    sheet.add_chart(chart, "M2")
    for place, value in cells.items():
        sheet.merge_cells(value) if place == "merged" else sheet.__setitem__(place, value)
    book.save("t.xlsx")


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_keeps_its_other_sheets_charts_formulas_and_formats(caption):
    catalogue()
    before = parts("t.xlsx")
    caption("t.xlsx")
    changed = {name for name, content in parts("t.xlsx").items() if content != before.pop(name)}
    assert changed <= {"xl/worksheets/sheet2.xml", "xl/workbook.xml"} and not before
    sheet = openpyxl.load_workbook("t.xlsx")["Captions"]
    rows = [row[:8] for row in sheet.values][2:5]
    assert rows[0] == (A, "Mine", None, "x", -3.7, "=E3*2", None, "a note without a heading")
    assert rows[1][:5] == (B, "Picture 1 by first.", 0.01, None, "-3,70")
    assert rows[2][0] == C and sheet["B3"].font.bold


@pytest.mark.parametrize("kind", ["filter", "table"])
def test_a_filter_takes_in_our_columns_and_rows_so_that_a_sort_keeps_them_together(caption, kind):
    sheet = (book := openpyxl.Workbook()).active
    for row in [("image", "price"), (A, 3), (B, 4)]:
        sheet.append(row)
    if kind == "table":
        sheet.add_table(Table(displayName="Items", ref="A1:B3"))
    else:
        sheet.auto_filter.ref = "A1:B3"
    book.save("t.xlsx")
    caption("t.xlsx")
    sheet = openpyxl.load_workbook("t.xlsx").active
    if kind == "table":
        assert sheet.tables["Items"].ref == sheet.tables["Items"].autoFilter.ref == "A1:H4"
        assert sheet.tables["Items"].column_names == [cell.value for cell in sheet[1]]
    else:
        assert sheet.auto_filter.ref == sheet.dimensions == "A1:H4"
        assert b"!$A$1:$H$4" in parts("t.xlsx")["xl/workbook.xml"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_workbook_goes_from_libreoffice_to_us_and_back(caption):
    def save_as(kind):
        profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "out"]
        subprocess.run([*command, "t.xlsx"], check=True, capture_output=True)

    catalogue()
    save_as("xlsx")
    Path("out/t.xlsx").replace("t.xlsx")
    with reviewing("t.xlsx") as session:
        decide(session, C, "=Però <b>\uffff")
    assert openpyxl.load_workbook("t.xlsx", data_only=True)["Captions"]["F3"].value == -7.4
    save_as("csv:Text - txt - csv (StarCalc):44,34,76,,,,,,,,,2")
    lines = Path("out/t-Captions.csv").read_text().replace('"', "").splitlines()
    assert lines[2].startswith(f"{A},Mine,,x,-3.7,-7.4,,a note without a heading")
    assert lines[3].startswith(f"{B},Picture 1 by first.,0.01,,-3,70,")
    assert lines[4].startswith(f"{C},=Però <b>,0.02,x")


@pytest.mark.parametrize(
    ("prepare", "table", "message"),
    [
        (lambda: catalogue(B3='="A "&E3'), "t.xlsx", "B3 is a formula in a column that we write"),
        (lambda: catalogue(merged="B3:B4"), "t.xlsx", "B3:B4 is merged"),
        (lambda: catalogue(H2="EN"), "t.xlsx", "two columns `en`"),
        (f"image,caption\n{A},A dog runs.\n", "t.csv", "has captions of its own"),
        (f"image,en\n{A},Dog\n", "t.csv", "has a column `en` of its own"),
        (f'{{"image": "{A}", "text": "A dog runs."}}\n', "t.jsonl", "has captions of its own"),
        (f'{{"image": "{A}", "en": ["A"], "en_checked": ""}}\n', "t.jsonl", "is not a text"),
        (f'image,en,en_checked\n{A},"Dog,\n{B},Cat",\n', "t.csv", "is not closed"),
        (f"image,en,en_checked\n{A},Uno,\n{A},Due,\n", "t.csv", f"two rows for {A}"),
        (f"image,en,en_checked\n{A},Uno,maybe\n", "t.csv", "line 2: 'maybe' is neither"),
        (f"image,en,en_checked\n{A},Uno, due,x\n", "t.csv", "line 2: more cells"),
        ("name,price\nchair,3\n", "t.csv", "no column `image`"),
        ("image,it\na.png,Un caffè è già lì\n".encode("cp1252"), "t.csv", "no longer UTF-8"),
        (lambda: (catalogue(), Path("t.xlsx").chmod(0o444)), "t.xlsx", "is read-only"),
        (lambda: (catalogue(), os.link("t.xlsx", "u.xlsx")), "t.xlsx", "hard link"),
    ],
)
def test_what_cannot_be_written_back_is_refused_before_any_work(caption, prepare, table, message):
    if callable(prepare):
        prepare()
    else:
        Path(table).write_bytes(prepare.encode() if isinstance(prepare, str) else prepare)
    before = Path(table).read_bytes()
    assert message in caption(table, status=1)
    assert Path(table).read_bytes() == before
    assert not Path(f"{table}.record").exists()


@pytest.mark.parametrize("table", TABLES)
def test_a_link_stays_a_link_and_a_mode_stays(caption, table):
    caption(table, "--sidecar", "txt")
    Path("kept").mkdir()
    for name in (table, f"{table}.record", "photos/a.txt"):
        real = Path(name).rename(Path("kept", Path(name).name))
        real.chmod(0o640)
        Path(name).symlink_to(real.absolute())
    photograph("photos/d.png", 3)
    with reviewing(table) as session:
        decide(session, A, "Mine")
    assert Path("kept/a.txt").read_text() == "Mine\n" == column(f"kept/{table}")[A] + "\n"
    for name in (table, "photos/a.txt"):
        assert Path(name).is_symlink() and Path(name).stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(("link", "table"), [("t.csv", "t.csv"), ("tables", "tables/t.csv")])
def test_a_loop_of_links_gets_one_message_and_stays(caption, link, table):
    Path(link).symlink_to(link)
    before = {*Path().iterdir()}
    (message,) = caption(table, status=1).splitlines()
    assert message.startswith(f"error: {table} leads into a loop of symbolic links.")
    assert Path(link).is_symlink() and {*Path().iterdir()} == before


@pytest.mark.parametrize("saved", ["0.559", "0,559", "559", "559.0"])
def test_a_confidence_survives_a_spreadsheet_with_decimal_commas(saved):
    Path("t.csv").write_text(f"image;en;en_confidence\n{A};A dog runs.;{saved}\n")
    assert [*read_pairs(Path("t.csv")).confidences.values()] == [0.559]
    with CaptionTable(Path("t.csv"), ["en"]) as table:
        assert table.rows[0].entries["en"].confidence == 0.559


@pytest.mark.parametrize("saved", ["1.5", "5590", "high"])
def test_a_confidence_that_is_no_share_is_refused(saved, didascalia):
    Path("t.csv").write_text(f"image;en;en_confidence\n{A};A dog runs.;{saved}\n")
    status, _, error = didascalia("caption", "photos", "--output", "t.csv")
    assert status == 1 and "t.csv, line 2" in error
