"""Write cells into a workbook's XML. openpyxl would drop its charts, and its formulas' values."""

import io
import posixpath
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl import Workbook
from openpyxl.styles import Alignment
from openpyxl.utils import absolute_coordinate, get_column_letter, quote_sheetname, range_boundaries

from didascalia.data.readers.workbook import MAX_COLUMNS
from didascalia.errors import DidascaliaError

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
BOOK = "xl/workbook.xml"


class Area(NamedTuple):
    """A rectangle of cells. Rows and columns count from 0."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def at(cls, reference: str) -> Self:
        """From a reference such as B2 or B2:C4."""
        return cls(*(number - 1 for number in range_boundaries(reference)))

    def __str__(self) -> str:
        corners = _address(self.top, self.left), _address(self.bottom, self.right)
        return ":".join(dict.fromkeys(corners))


class Worksheet:
    """One sheet of a workbook. `fixed` has the cells that cannot simply be set, and why."""

    def __init__(self, path: Path, content: bytes, title: str) -> None:
        self.archive, self.title = ZipFile(io.BytesIO(content)), title
        self.parts: dict[str, etree._Element] = {}  # those that are written again
        try:
            self.book = self._open(BOOK)
            sheets = [*self.book.iter(MAIN + "sheet")]
            self.index = [sheet.get("name") for sheet in sheets].index(title)
            self.root = self._open(part := self._target(BOOK, sheets[self.index]))
            links = self.root.iter(MAIN + "tablePart")
            tables = [self._open(self._target(part, link)) for link in links]
            filters = [f for at in (self.root, *tables) for f in at.findall(MAIN + "autoFilter")]
            self.filters = {node: Area.at(node.get("ref")) for node in (*filters, *tables)}
            self.rows = {int(row.attrib["r"]) - 1: row for row in self.root.iter(MAIN + "row")}
            merged = self.root.iter(MAIN + "mergeCell")
            self.fixed = {Area.at(node.get("ref")): "merged" for node in merged}
            for node in self.root.iter(MAIN + "f"):
                at = node.get("ref") if node.get("t") == "array" else node.getparent().get("r")
                self.fixed[Area.at(at)] = "a formula"
            if self.root.xpath("boolean(*/*/*[local-name() = 'c'][not(@r)])"):
                raise ValueError("cells without addresses")
        except (KeyError, ValueError, TypeError) as error:
            problem = f"{path} is laid out in a way that we cannot write back ({error})"
            raise DidascaliaError(f"{problem}. Save it again in a spreadsheet.") from None

    def set(self, changes: Mapping[int, Mapping[int, str | float | None]]) -> None:
        """Set cells by row and column. A cell keeps its format."""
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
                if (at := _address(number, column)) not in cells:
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

    def extend_filters(self, old: Area, headings: Sequence[str], bottom: int) -> None:
        """Extend the filters on `old` to the new columns and rows, so that a sort includes them."""
        for node, area in self.filters.items():
            if area.top != old.top:
                continue
            if area.bottom == old.bottom and node.get("totalsRowCount", "0") == "0":
                area = area._replace(bottom=bottom)
            if area.right == old.right:
                area = area._replace(right=area.right + len(headings))
                for columns in node.findall(MAIN + "tableColumns"):
                    last = max(int(column.get("id")) for column in columns)
                    for number, name in enumerate(headings, last + 1):
                        etree.SubElement(columns, MAIN + "tableColumn", id=str(number), name=name)
                    columns.set("count", str(len(columns)))
            node.set("ref", str(area))
        # LibreOffice goes by this name for the sheet's own filter.
        names = f".//{MAIN}definedName[@name='_xlnm._FilterDatabase'][@localSheetId='{self.index}']"
        for node, name in product(self.root.findall(MAIN + "autoFilter"), self.book.findall(names)):
            name.text = f"{quote_sheetname(self.title)}!{absolute_coordinate(node.get('ref'))}"

    def to_bytes(self) -> bytes:
        """The whole workbook."""
        with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name in self.archive.namelist():
                if name in self.parts:
                    content = etree.tostring(self.parts[name], encoding="UTF-8", standalone=True)
                archive.writestr(name, content if name in self.parts else self.archive.read(name))
        return file.getvalue()

    def _parse(self, part: str) -> etree._Element:
        return etree.fromstring(self.archive.read(part), etree.XMLParser(resolve_entities=False))

    def _open(self, part: str) -> etree._Element:
        return self.parts.setdefault(part, self._parse(part))

    def _target(self, part: str, link: etree._Element) -> str:
        """The part to which an element of `part` refers."""
        folder, name = posixpath.split(part)
        targets = {r.get("Id"): r.get("Target") for r in self._parse(f"{folder}/_rels/{name}.rels")}
        return posixpath.normpath(posixpath.join(folder, targets[link.get(RELATION)])).lstrip("/")


def new_workbook(rows: Sequence[Sequence[str]], widths: Sequence[int], wrap: bool = False) -> bytes:
    """A workbook with a frozen first row. With `wrap`, cells wrap and take all input as text."""
    blank = (book := Workbook()).worksheets[0]
    blank.freeze_panes = "A2"
    for number, width in enumerate(widths, 1):
        column = blank.column_dimensions[get_column_letter(number)]
        column.width = width
        if wrap:
            column.number_format, column.alignment = "@", Alignment(wrap_text=True, vertical="top")
    book.save(file := io.BytesIO())
    sheet = Worksheet(Path(), file.getvalue(), blank.title)
    sheet.set({number: dict(enumerate(row)) for number, row in enumerate(rows)})
    return sheet.to_bytes()


def _address(row: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{row + 1}"


def _set(cell: etree._Element, value: str | float | None) -> None:
    del cell[:]
    cell.attrib.pop("t", None)
    if isinstance(value, float):
        etree.SubElement(cell, MAIN + "v").text = str(value)
    elif value:
        cell.set("t", "inlineStr")  # never a formula
        etree.SubElement(etree.SubElement(cell, MAIN + "is"), MAIN + "t").text = value
