"""Rows of cells, under a header or without one."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from didascalia.data.readers import columns
from didascalia.data.readers.columns import SAMPLE, Columns, names_image
from didascalia.data.readers.model import Layout, Reading, clean, heading

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]")  # numpy writes it without commas


class Row(NamedTuple):
    """One row of a table, and its place for messages."""

    place: str
    cells: Sequence[str]

    def cell(self, column: int | None) -> str:
        """The text in `column`, which is empty if the row is shorter or there is no such column."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def is_wide(self) -> bool:
        """Whether it fills two cells or more, which a title does not."""
        return sum(bool(cell.strip()) for cell in self.cells) > 1


def evidence(rows: Sequence[Row], layout: Layout) -> int:
    """How much `rows` look like a table of captions."""
    wide = [row for row in rows if row.is_wide()]
    header = any(_is_header(row, layout) for row in wide)
    return sum(any(map(names_image, row.cells)) for row in wide) + SAMPLE * header


def read_table(reading: Reading, rows: list[Row], separator: str = "") -> None:
    """Add the pairs of `rows` to `reading`."""
    header, body = _split_header([r for r in rows if "".join(r.cells).strip()], reading.layout)
    if not (sample := body[:SAMPLE]):
        return
    named = [row for row in sample if any(map(names_image, row.cells))]
    # Without a header, cells beyond the narrowest row belong to an unquoted caption.
    labels = [*header.cells] if header else [""] * min(len(row.cells) for row in named or sample)
    last, by_file_name = len(labels) - 1, len(named) > len(sample) / 2
    samples = [[row.cell(column) for row in sample] for column in range(len(labels))]
    found = Columns(reading, (header or body[0]).place, labels, samples)
    for row in body:
        cells = [*row.cells, *[""] * (len(labels) - len(row.cells))]
        is_file = names_image(name := cells[found.image[0]].strip())
        if not is_file and [*map(heading, row.cells)] == found.names:
            continue  # the header again, where two files were joined
        if separator and "".join(cells[last + 1 :]).strip():
            if found.captions != [last]:
                raise reading.error(row.place, "more cells than columns. Quote the caption.")
            # Typed by hand, with a separator inside an unquoted caption.
            cells[last] = separator.join(cells[last:]).rstrip(f"{separator} ")
        try:
            texts = [text for column in found.captions for text in _texts(cells[column].strip())]
        except (SyntaxError, ValueError):
            raise reading.error(row.place, "a stray backslash in a list. Remove it.") from None
        if by_file_name and not is_file:
            if name.startswith(("#", "//")) or (row is body[-1] and not (name and texts)):
                reading.skipped.append(row.place)  # a comment, or a note under the table
                continue
            if found.is_ours and not texts:  # a total or a note, as `caption` takes it
                reading.imageless.append(row.place)
                continue
            if name and (" " in name or not texts):
                hint = "Correct the row; a caption that runs over two lines needs quotation marks."
                raise reading.error(row.place, f"{clean(name)[:40]!r} is no image's name. {hint}")
        found.add(cells, texts, row.place)


def _texts(cell: str) -> list[str]:
    """A cell's caption, or several if it holds a list as Python or JSON writes it."""
    if not _LIST.fullmatch(cell):
        return [cell] if cell else []
    texts = [ast.literal_eval(text.replace("\\/", "/")) for text in re.findall(_QUOTED, cell)]
    return [text.encode("utf-16", "surrogatepass").decode("utf-16") for text in texts]  # emoji


def _is_header(row: Row, layout: Layout) -> bool:
    names = [heading(cell) for cell in row.cells]
    chosen = [str(column or "") for column in (layout.image_column, layout.caption_column)]
    known = [any(map(p.fullmatch, names)) for p in (columns.IMAGE_HEADING, columns.CAPTION_HEADING)]
    is_named = any(heading(name) in names for name in chosen if name and not name.isdecimal())
    is_ours = any(name + "confidence" in names for name in names if name)
    is_headed = all(known) or (any(known) and (is_ours or all(chosen)))
    return (is_named or is_headed) and not any(map(names_image, row.cells))


def _find_header(rows: Sequence[Row], layout: Layout) -> int | None:
    """The index of the row of headings, if one stands above the first image."""
    found = None
    for index, row in enumerate(rows[:SAMPLE]):
        if _is_header(row, layout):
            if row.is_wide():
                return index
            found = index  # or only a title, if a wider one follows
        elif row.is_wide() and any(map(names_image, row.cells)):
            break
    return found


def find_headings(rows: Sequence[Row], needed: Sequence[str]) -> int | None:
    """The index of the header, if it has the `needed` headings."""
    top = _find_header(rows, Layout(image_column=needed[0]))
    names = set() if top is None else set(map(heading, rows[top].cells))
    return top if names.issuperset(map(heading, needed)) else None


def _split_header(rows: list[Row], layout: Layout) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Titles above it are left out."""
    if (index := _find_header(rows, layout)) is not None:
        return rows[index], rows[index + 1 :]
    for index, row in enumerate(rows[:SAMPLE]):
        if row.is_wide() and any(map(names_image, row.cells)):
            return (rows[index - 1] if index and rows[index - 1].is_wide() else None), rows[index:]
    return None, rows
