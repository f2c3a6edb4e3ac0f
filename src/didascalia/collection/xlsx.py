"""Write cells into a workbook's XML. openpyxl would drop its charts, and its formulas' values."""

import io
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from didascalia.data.readers.workbook import MAX_COLUMNS
from didascalia.utils.errors import DidascaliaError

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
BOOK, RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


class Area(NamedTuple):
    """Cells that cannot simply be set. Rows and columns count from 0."""

    kind: str
    reference: str  # such as B2:C2
    left: int
    top: int
    right: int
    bottom: int


class Worksheet:
    """One sheet of a workbook."""

    def __init__(self, path: Path, content: bytes, title: str) -> None:
        self.archive, self.title = ZipFile(io.BytesIO(content)), title
        try:
            self.book = self._parse(BOOK)
            keys = {node.get("name"): node.get(RELATION) for node in self.book.iter(MAIN + "sheet")}
            targets = {link.get("Id"): link.get("Target") for link in self._parse(RELATIONS)}
            self.part = posixpath.join("/xl", targets[keys[title]]).lstrip("/")
            self.root = self._parse(self.part)
            self.rows = {int(row.attrib["r"]) - 1: row for row in self.root.iter(MAIN + "row")}
            self.fixed = [_area("merged", n.get("ref")) for n in self.root.iter(MAIN + "mergeCell")]
            for node in self.root.iter(MAIN + "f"):
                at = node.get("ref") if node.get("t") == "array" else node.getparent().get("r")
                self.fixed.append(_area("a formula", at))
            if self.root.xpath("boolean(*/*/*[local-name() = 'c'][not(@r)])"):
                raise ValueError("cells without addresses")
        except (KeyError, ValueError, TypeError) as error:
            problem = f"{path} is laid out in a way that we cannot write back ({error})"
            raise DidascaliaError(f"{problem}. Save it again in a spreadsheet.") from None

    def changed(self, changes: Mapping[int, Mapping[int, str | float | None]]) -> bytes:
        """The workbook with those cells set, by row and column. A cell keeps its format."""
        from openpyxl.utils import get_column_letter

        data = self.root.find(MAIN + "sheetData")
        styles = {  # a new text takes its column's, as it would if it were typed
            column: {"s": span.get("style")}
            for span in self.root.iterfind(f"{MAIN}cols/{MAIN}col[@style][@min][@max]")
            for column in range(int(span.get("min")) - 1, min(int(span.get("max")), MAX_COLUMNS))
        }
        for number, values in changes.items():
            if (row := self.rows.get(number)) is None:
                row = self.rows[number] = etree.SubElement(data, MAIN + "row", r=str(number + 1))
            row.attrib.pop("spans", None)
            cells = {cell.get("r"): cell for cell in row.iterchildren(MAIN + "c")}
            for column, value in values.items():
                if (at := f"{get_column_letter(column + 1)}{number + 1}") not in cells:
                    style = styles.get(column) if isinstance(value, str) else None
                    cells[at] = etree.SubElement(row, MAIN + "c", style, r=at)
                _set(cells[at], value)
            row[:] = [cells[at] for at in sorted(cells, key=lambda at: (len(at), at))]
        data[:] = [self.rows[number] for number in sorted(self.rows)]
        for extent in self.root.findall(MAIN + "dimension"):
            width = max(max(values, default=0) for values in changes.values()) + 1
            last = extent.get("ref", "A1").rpartition(":")[2].rstrip("0123456789")
            last = max(last, get_column_letter(width), key=lambda letters: (len(letters), letters))
            extent.set("ref", f"A1:{last}{max(self.rows) + 1}")
        for settings in self.book.findall(MAIN + "calcPr"):  # formulas may read what has changed
            settings.set("fullCalcOnLoad", "1")
        parts = {
            name: etree.tostring(root, encoding="UTF-8", standalone=True)
            for name, root in ((self.part, self.root), (BOOK, self.book))
        }
        with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name in self.archive.namelist():
                archive.writestr(name, parts.get(name) or self.archive.read(name))
        return file.getvalue()

    def _parse(self, part: str) -> etree._Element:
        return etree.fromstring(self.archive.read(part), etree.XMLParser(resolve_entities=False))


def new_workbook(rows: Sequence[Sequence[str]], widths: Sequence[int], wrap: bool = False) -> bytes:
    """Its first row stays in view. With `wrap`, the columns wrap and take all input as text."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    sheet = (book := Workbook()).worksheets[0]
    sheet.freeze_panes = "A2"
    for number, width in enumerate(widths, 1):
        column = sheet.column_dimensions[get_column_letter(number)]
        column.width = width
        if wrap:
            column.number_format, column.alignment = "@", Alignment(wrap_text=True, vertical="top")
    book.save(blank := io.BytesIO())
    cells = {number: dict(enumerate(row)) for number, row in enumerate(rows)}
    return Worksheet(Path(), blank.getvalue(), sheet.title).changed(cells)


def _area(kind: str, reference: str) -> Area:
    from openpyxl.utils import range_boundaries

    return Area(kind, reference, *(n - 1 for n in range_boundaries(reference)))


def _set(cell: etree._Element, value: str | float | None) -> None:
    del cell[:]
    cell.attrib.pop("t", None)
    if isinstance(value, float):
        etree.SubElement(cell, MAIN + "v").text = str(value)
    elif value:
        cell.set("t", "inlineStr")  # never a formula
        etree.SubElement(etree.SubElement(cell, MAIN + "is"), MAIN + "t").text = value
