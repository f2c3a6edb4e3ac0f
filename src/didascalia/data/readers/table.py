"""Find the images and the captions among a table's columns."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from didascalia.data.readers.model import Layout, Reading, clean, setting
from didascalia.utils.images import SUFFIXES

SAMPLE = 200  # rows looked at to understand a table
_IMAGE_HEADING = re.compile(
    r"(image|img|photo|photograph|picture|pic|foto|immagine|imagen|bild|file)s?(file)?(name|path|id)?"
    r"|path"
)
_CAPTION_HEADING = re.compile(
    r"(caption|comment|description|text|sentence|alttext|didascalia|descrizione|descripción"
    r"|beschreibung|bildunterschrift|légende)s?(text)?\d*"
)
_FILE_NAME = re.compile(rf"(?i)[^\t\n]+({'|'.join(map(re.escape, SUFFIXES))})(\.\d)?(#\d+)?")


class Row(NamedTuple):
    """One row of a table, and its place for messages."""

    place: str
    cells: Sequence[str]

    def cell(self, column: int | None) -> str:
        """The text in `column`, which is empty if the row is shorter."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def names_image(cell: str) -> bool:
    """Whether `cell` looks like an image's file name."""
    return len(cell) < 1000 and _FILE_NAME.fullmatch(clean(cell)) is not None


def heading(cell: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", clean(cell).casefold())


def evidence(rows: Sequence[Row], layout: Layout) -> int:
    """How much `rows` look like a table of captions."""
    filled = [row for row in rows if sum(bool(cell.strip()) for cell in row.cells) > 1]
    header = any(_is_header(row, layout) for row in filled)
    return sum(any(map(names_image, row.cells)) for row in filled) + SAMPLE * header


def read_table(reading: Reading, rows: list[Row], layout: Layout, separator: str = "") -> Reading:
    """Add the pairs of `rows` to `reading`, finding the image and caption columns."""
    rows = [row for row in rows if any(cell.strip() for cell in row.cells)]
    header, body = _split_header(rows, layout)
    if not body:
        return reading
    names = [heading(cell) for cell in header.cells] if header else []
    columns = _Columns(reading, header, body[:SAMPLE], layout)
    image = columns.image()
    captions = columns.captions(image)
    split = next((i for i, name in enumerate(names) if name in ("split", "set", "subset")), None)
    labels = " and ".join(map(columns.label, captions))
    reading.description += f", images in {columns.label(image)}, captions in {labels}"
    last = len(header.cells) - 1 if header else min(len(row.cells) for row in columns.named) - 1
    by_file_name = len(columns.named) > len(columns.sample) / 2
    for row in body:
        if [heading(cell) for cell in row.cells] == names:
            continue  # the header again, where two files were joined
        if separator and len(row.cells) > last + 1 and "".join(row.cells[last + 1 :]).strip():
            if captions != [last]:
                raise reading.error(
                    row.place, "more cells than columns. Put the caption in quotation marks."
                )
            # Typed by hand, with a separator inside an unquoted caption.
            whole = separator.join(row.cells[last:]).rstrip(f"{separator} ")
            row = Row(row.place, [*row.cells[:last], whole])
        name = row.cell(image).strip()
        texts = [text for column in captions if (text := row.cell(column).strip())]
        if by_file_name and not names_image(name):
            if name.startswith(("#", "//")) or (row is body[-1] and not (name and texts)):
                reading.skipped.append(row.place)  # a comment, or a note under the table
                continue
            if name and (" " in name or not texts):
                raise reading.error(
                    row.place,
                    f"{clean(name)[:40]!r} is not an image's file name. Correct or remove the "
                    "row; a caption that runs over two lines needs quotation marks.",
                )
        for text in texts or [""]:
            reading.add(re.sub(r"#\d+$", "", name), text, row.place, row.cell(split))
    return reading


def _is_header(row: Row, layout: Layout) -> bool:
    names = [heading(cell) for cell in row.cells]
    given = [heading(c) for c in (layout.image_column, layout.caption_column) if isinstance(c, str)]
    known = any(map(_IMAGE_HEADING.fullmatch, names)) and any(
        map(_CAPTION_HEADING.fullmatch, names)
    )
    return not any(map(names_image, row.cells)) and (known or any(name in names for name in given))


def _split_header(rows: list[Row], layout: Layout) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Titles above it are left out."""
    for index, row in enumerate(rows[:SAMPLE]):
        if _is_header(row, layout):
            return row, rows[index + 1 :]
        filled = sum(bool(cell.strip()) for cell in row.cells)
        if filled > 1 and any(map(names_image, row.cells)):
            above = rows[index - 1] if index else None
            is_header = above and sum(bool(cell.strip()) for cell in above.cells) > 1
            return (above if is_header else None), rows[index:]
    return None, rows


class _Columns:
    def __init__(self, reading: Reading, header: Row | None, sample: list[Row], layout: Layout):
        self.reading, self.header, self.sample, self.layout = reading, header, sample, layout
        self.place = (header or sample[0]).place
        self.named = [row for row in sample if any(map(names_image, row.cells))] or (
            [] if header else sample
        )
        # Without a header, cells beyond the narrowest row belong to an unquoted caption.
        width = len(header.cells) if header else min(len(row.cells) for row in self.named)
        self.names = [heading(header.cell(column)) if header else "" for column in range(width)]

    def label(self, column: int) -> str:
        name = clean(self.header.cell(column)) if self.header else ""
        return f"`{name}`" if name else f"column {column + 1}"

    def image(self) -> int:
        if self.layout.image_column is not None:
            return self._given("image_column")
        files = [c for c in range(len(self.names)) if self._share(c, names_image) > 0.5]
        headed = [c for c, name in enumerate(self.names) if _IMAGE_HEADING.fullmatch(name)]
        return self._only([c for c in files if c in headed] or files or headed, "image_column")

    def captions(self, image: int) -> list[int]:
        if self.layout.caption_column is not None:
            return [self._given("caption_column")]
        others = [column for column in range(len(self.names)) if column != image]
        headed = [c for c in others if _CAPTION_HEADING.fullmatch(self.names[c])]
        plainly = [c for c in headed if self.names[c].startswith("caption")]
        found = plainly or headed or [c for c in others if self._share(c, _is_sentence) > 0.3]
        stems = {self.names[column].rstrip("0123456789") for column in found}
        if len(stems) == 1 and len({self.names[column] for column in found}) == len(found):
            return found  # one column, or caption_1 to caption_5
        worded = [c for c in others if self._share(c, lambda cell: any(map(str.isalpha, cell)))]
        return [self._only(found or worded, "caption_column")]

    def _share(self, column: int, test: Callable[[str], bool]) -> float:
        return sum(test(row.cell(column)) for row in self.sample) / len(self.sample)

    def _only(self, columns: list[int], key: str) -> int:
        if len(columns) == 1:
            return columns[0]
        what = key.removesuffix("_column")
        found = " or ".join(map(self.label, columns[:8]))
        problem = f"the {what}s could be in {found}" if columns else f"no column of {what}s"
        raise self.reading.error(self.place, f"{problem}. Choose one with {setting(key)}.")

    def _given(self, key: str) -> int:
        given = str(getattr(self.layout, key))
        matches = [c for c, name in enumerate(self.names) if name and name == heading(given)]
        if not matches and given.isdecimal() and 1 <= int(given) <= len(self.names):
            return int(given) - 1
        if not matches:
            labels = ", ".join(map(self.label, range(min(20, len(self.names)))))
            raise self.reading.error(
                self.place, f"no column {given!r} for {setting(key)}. There are {labels}."
            )
        return self._only(matches, key)


def _is_sentence(cell: str) -> bool:
    letters = sum(map(str.isalpha, cell))
    return letters > 2 and not names_image(cell) and (" " in cell.strip() or not cell.isascii())
