"""A user's table as a grid, in which we change some cells and leave every other as it is."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from didascalia.data.readers.columns import names_image
from didascalia.data.readers.decoding import detect_encoding
from didascalia.data.readers.delimited import find_fields, read_rows
from didascalia.data.readers.json_files import parse_json
from didascalia.data.readers.model import heading
from didascalia.data.readers.table import Row, find_headings
from didascalia.data.readers.workbook import MAX_COLUMNS, read_sheets
from didascalia.errors import DidascaliaError, some
from didascalia.storage.spreadsheets import csv_text, unguarded

IMAGE = "image"
NEW_CSV = f"{IMAGE}\n".encode("utf-8-sig")
Value = str | float | None
Changes = dict[int, dict[int, Value]]  # by row and column, from 0


class TableFile(ABC):
    """The rows as they were read. `rows[top]` holds the headings."""

    def __init__(self, path: Path, rows: list[Row]) -> None:
        if (top := find_headings(rows, [IMAGE])) is None:
            raise DidascaliaError(f"{path} has no column `{IMAGE}`. Name another --output.")
        self.path, self.rows, self.top = path, rows, top
        self.labels = [cell.strip() for cell in rows[top].cells]
        self.names = [*map(heading, self.labels)]
        self.column = cache(self._column)
        used = [n for n, row in enumerate(rows) if "".join(row.cells).strip()]
        # New rows and columns begin here.
        self.height, self.width = used[-1] + 1, len(self.labels)

    def _column(self, label: str) -> int | None:
        """The column with that heading, however it is spelt."""
        if self.names.count(name := heading(label)) > 1:
            raise DidascaliaError(f"{self.path} has two columns `{label}`. Rename one.")
        return self.names.index(name) if name in self.names else None

    def check_writable(self, columns: Iterable[int]) -> None:  # noqa: B027
        """Refuse a table in which a change to those columns would harm something."""

    def changed(
        self, rows: Iterable[tuple[int | None, Mapping[str, Value]]], labels: list[str]
    ) -> bytes:
        """The file with those cells set. A row without a number is new, as is an unknown label."""
        changes: Changes = {}
        columns, width, height = {}, self.width, self.height
        for label in labels:
            if (column := self.column(label)) is None:
                column, width = width, width + 1
                changes.setdefault(self.top, {})[column] = label
            columns[label] = column
        if width > MAX_COLUMNS:
            raise DidascaliaError(
                f"{self.path} has no room within {MAX_COLUMNS} columns. Name another --output."
            )
        for number, cells in rows:
            if number is None:
                number, height = height, height + 1
            changes[number] = {columns[label]: value for label, value in cells.items()}
        return self._bytes(changes, width)

    @abstractmethod
    def _bytes(self, changes: Changes, width: int) -> bytes: ...


class CsvFile(TableFile):
    """A CSV file, saved with the separator, quoting, line ends and encoding that it had."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.text, self.encoding = _decoded(path, content if content.strip() else NEW_CSV)
        rows, self.separator = read_rows(path, self.text, IMAGE)
        super().__init__(path, [Row(row.place, [*map(unguarded, row.cells)]) for row in rows])
        for row in rows[self.top :]:
            if "".join(row.cells[self.width :]).strip():
                raise DidascaliaError(
                    f"{path}, {row.place}: more cells than headings. Head each column, and quote "
                    "a caption that holds the separator."
                )

    def _bytes(self, changes: Changes, width: int) -> bytes:
        rows: list[list[str]] = [[]]
        ends = []
        for field in find_fields(self.text, self.separator):
            rows[-1].append(self.text[field.start() : field.start(3)])
            if field[3] != self.separator:
                rows.append([])
                ends.append(field[3])
        height, newline = max(self.height, max(changes) + 1), ends[self.top] or "\n"
        rows += [[] for _ in range(height - len(rows))]
        ends += [""] * (len(rows) - len(ends))
        has_decimal_comma = self.separator == ";" and re.search(r";0,\d", self.text) is not None
        for number in range(self.top, height):
            fields, ends[number] = rows[number], ends[number] or newline
            if any(fields) or number in changes:
                fields += [""] * (width - len(fields))
            for column, value in changes.get(number, {}).items():
                if isinstance(value, float) and has_decimal_comma:
                    value = str(value).replace(".", ",")
                is_empty = value in ("", None)
                fields[column] = "" if is_empty else csv_text([[value]], self.separator)[:-1]
        text = "".join(self.separator.join(row) + end for row, end in zip(rows, ends, strict=True))
        # Without the mark, Excel misreads the first accents that come into a file.
        is_marked = self.encoding == "ascii" and not text.isascii()
        return text.encode("utf-8-sig" if is_marked else self.encoding)


class WorkbookFile(TableFile):
    """A workbook, of which only the sheet that holds the table is written again."""

    def __init__(self, path: Path, content: bytes) -> None:
        from didascalia.collection.xlsx import Worksheet, new_workbook  # openpyxl is slow to load

        content = content or new_workbook([[IMAGE]], [40, 60, *[15] * 4])
        sheets = read_sheets(path, keep_empty=True, content=content)
        headers = {
            title: [*map(heading, rows[top].cells)]
            for title, rows in sheets.items()
            if (top := find_headings(rows, [IMAGE])) is not None
        }
        ours = [t for t, names in headers.items() if any(n.endswith("confidence") for n in names)]
        if len(titles := ours or [*headers]) > 1:
            raise DidascaliaError(
                f"{path}: the sheets {some(titles)} could each be the table. In all but one, "
                f"rename the column `{IMAGE}`."
            )
        super().__init__(path, sheets[titles[0]] if titles else [])
        self.sheet = Worksheet(path, content, titles[0])
        filled = [n + 1 for row in self.rows[self.top :] for n, c in enumerate(row.cells) if c]
        fixed = (area.right + 1 for area in self.sheet.fixed if area.bottom >= self.top)
        self.width = max((*filled, *fixed))

    def check_writable(self, columns: Iterable[int]) -> None:
        """Refuse a formula or a merged cell among our cells."""
        columns, image = set(columns), self.names.index(IMAGE)
        for area, kind in self.sheet.fixed.items():
            if area.bottom < self.top or columns.isdisjoint(range(area.left, area.right + 1)):
                continue
            names = [row.cell(image) for row in self.rows[area.top : area.bottom + 1]]
            is_name = kind == "a formula" and area.left == image and not any(names)
            if area.top <= self.top or is_name or any(map(names_image, names)):
                hint = "Paste it as a value" if kind == "a formula" else "Unmerge it"
                raise DidascaliaError(
                    f"{self.path}, sheet {self.sheet.title}: {area} is {kind} in a "
                    f"column that we write. {hint}, or move it to a column of your own."
                )
            self.height = max(self.height, area.bottom + 1)  # a total, or a note under the table

    def _bytes(self, changes: Changes, width: int) -> bytes:
        from didascalia.collection.xlsx import Area

        old, new = Area(0, self.top, self.width - 1, self.height - 1), changes.get(self.top, {})
        self.sheet.set(changes)
        self.sheet.extend_filters(old, [*map(str, new.values())], max(old.bottom, *changes))
        return self.sheet.to_bytes()


class JsonLinesFile(TableFile):
    """A JSON object on each line. The keys are its headings."""

    def __init__(self, path: Path, content: bytes) -> None:
        text, self.encoding = _decoded(path, content)
        self.lines, self.records = text.rstrip("\n").split("\n"), parse_json(path, text)
        for line, record in self.records:
            if not isinstance(record, dict) or not isinstance(record.get(IMAGE), str):
                raise DidascaliaError(f"{path}, line {line}: no `{IMAGE}`. Name another --output.")
        filled = [number for number, line in enumerate(self.lines, 1) if line.strip()]
        if filled != [number for number, _ in self.records]:
            raise DidascaliaError(f"{path} is not JSON Lines. Put each record on its own line.")
        keys = [*dict.fromkeys([IMAGE, *(key for _, record in self.records for key in record)])]
        rows = [
            Row(f"line {line}", ["" if (v := record.get(key)) is None else str(v) for key in keys])
            for line, record in self.records
        ]
        super().__init__(path, [Row("the keys", keys), *rows])
        self.height = len(rows) + 1

    def check_writable(self, columns: Iterable[int]) -> None:
        """Refuse a list or an object in those columns, which could not be written back."""
        keys = [self.rows[0].cells[column] for column in columns]
        for line, record in self.records:
            if nested := [key for key in keys if isinstance(record.get(key), (list, dict))]:
                raise DidascaliaError(
                    f"{self.path}, line {line}: `{nested[0]}` is not a text. Make it one."
                )

    def _bytes(self, changes: Changes, width: int) -> bytes:
        keys = [*self.rows[0].cells, *map(str, changes.pop(0, {}).values())]
        lines = self.lines.copy() if self.records else []
        for number, cells in changes.items():
            is_new = number >= self.height
            line, record = (len(lines) + 1, {}) if is_new else self.records[number - 1]
            record = record | {keys[column]: value for column, value in cells.items()}
            lines[line - 1 : line] = [json.dumps(record, ensure_ascii=False)]
        encoding = "utf-8" if self.encoding == "ascii" else self.encoding
        return "".join(f"{line}\n" for line in lines).encode(encoding, "backslashreplace")


KINDS: dict[str, Callable[[Path, bytes], TableFile]] = {
    ".csv": CsvFile,
    ".xlsx": WorkbookFile,
    ".jsonl": JsonLinesFile,
}


def _decoded(path: Path, content: bytes) -> tuple[str, str]:
    """The text and its encoding. Only Unicode is taken, as a wrong guess would be written back."""
    is_ascii = content.isascii() and b"\0" not in content
    encoding = "ascii" if is_ascii else (detect_encoding(content) or "").lower()
    if encoding.startswith(("utf-8", "utf-16", "utf-32", "ascii")):
        with suppress(UnicodeDecodeError):
            return content.decode(encoding), encoding
    raise DidascaliaError(f"{path} is no longer UTF-8. Save it again as UTF-8 (CSV UTF-8).")
