"""Tell which columns hold the images and the captions, or refuse to guess."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from didascalia.data.readers.model import (
    Reading,
    address_path,
    clean,
    heading,
    image_name,
    setting,
    without_html,
)
from didascalia.data.readers.row_checks import CHECK, CheckedRow, picture_of
from didascalia.data.text.language import is_sentence
from didascalia.data.text.letters import base_language
from didascalia.errors import DidascaliaError, some
from didascalia.images.finding import SUFFIXES
from didascalia.settings.schema import LANGUAGE_CODE
from didascalia.storage.spreadsheets import (
    CHECKED,
    REPLACED,
    UNUSABLE,
    read_confidence,
    read_mark,
    unguarded,
)

SAMPLE = 200  # rows looked at to understand a table
IMAGE_HEADING = re.compile(
    r"(image|img|photo|photograph|picture|pic|foto|immagine|imagen|bild|file)s?"
    r"(file)?(name|path|id|key)?|path"
)
CAPTION_HEADING = re.compile(
    r"(caption|comment|description|text|sentence|alttext|didascalia|descrizione|descripción"
    r"|beschreibung|bildunterschrift|légende)s?(text|str)?\d*"
)
TAG = re.compile(r"(?:#[a-z]+)?(#\d+)$")  # a.jpg#0, or Flickr8k-CN's a.jpg#zhc#0
_STEP = re.compile(r"\.(?=[^\W\d])")  # of a dotted path, and not of pandas' `caption.1`
_FILE_NAME = re.compile(rf"(?i).\.({'|'.join(s[1:] for s in SUFFIXES)})(\.\d)?({TAG.pattern})?$")


class AmbiguousError(DidascaliaError):
    """Several columns could be the one, or none."""


def names_image(cell: str) -> bool:
    """Whether `cell` looks like an image's file name."""
    name = address_path(cell) if "?" in cell and " " not in cell.strip() else cell
    return len(name) < 1000 and _FILE_NAME.search(clean(name)) is not None


class Columns:
    """Each column's part in a table, told from its heading and from a sample of its cells."""

    def __init__(self, reading: Reading, place: str, labels: list[str], sample: list[list[str]]):
        self.reading, self.place, self.sample = reading, place, sample
        self.labels, self.names = [*map(clean, labels)], [*map(heading, labels)]
        self.image = self._asked("image_column") or self._image()
        # As `caption --output` writes them: `it`, and beside it `it_confidence` and `it_checked`.
        ours = [c for c, name in enumerate(self.names) if name + "confidence" in self.names]
        ours = [c for c in ours if re.fullmatch(LANGUAGE_CODE, self.labels[c], re.IGNORECASE)]
        self.captions = self._asked("caption_column") or self._in_language(ours) or self._captions()
        self.is_ours = reading.is_ours = self.captions[0] in ours
        if reading.layout.caption_column is None:
            self._mention_rivals(ours)
        self.checked = self._headed(self.names[self.captions[0]] + "checked")
        self.confidence = self._headed(self.names[self.captions[0]] + "confidence")
        self.warning = self._headed(self.names[self.captions[0]] + "warning")
        self.check = self._headed(heading(CHECK))
        self.source = self._headed("source")
        self.split = self._headed("split|set|subset")
        self.number = self._headed("(caption|comment|sentence)(number|num|no|index|idx)")
        self.id = self._headed("(caption|sentence|sent|annotation)id") or self._headed("id")
        images, captions = (" and ".join(map(self._label, c)) for c in (self.image, self.captions))
        reading.description += f", images in {images}, captions in {captions}"

    def add(self, cells: Sequence[str], texts: list[str], place: str) -> None:
        """Add one row's captions, under the image, split and number that its cells give."""
        image, split = cells[self.image[0]].strip(), cells[self.split[0]] if self.split else ""
        number = cells[self.id[0]].strip() if self.id else ""
        if tag := TAG.search(image):
            image, number = image[: tag.start()], tag[1]
        elif self.number:
            number = f"#{cells[self.number[0]].strip()}"
        human, filled = not self.is_ours, (cell for cell in cells if cell.strip())
        if not image and any(texts) and len([*filled]) > len(self.captions):
            self.reading.imageless.append(place)  # a catalogue's video or document
            return
        if self.is_ours or self.check:
            image, texts = unguarded(image), [*map(unguarded, texts)]
        for column in self.check:
            by_label = dict(zip(self.labels, map(unguarded, cells), strict=False))
            self.reading.checked_rows.append(CheckedRow(place, cells[column].strip(), by_label))
        if self.is_ours:
            if any(REPLACED in cells[column] for column in self.warning):
                self.reading.replaced.append(place)
                return
            if picture := picture_of(dict(zip(self.names, cells, strict=False))):
                self.reading.pictures[image_name(image)] = picture
            marks = [read_mark(cells[c], f"{self.reading.path}, {place}") for c in self.checked]
            human, texts = CHECKED in marks, [] if UNUSABLE in marks else texts
            with suppress(DidascaliaError):  # the captions can be read all the same
                if (share := read_confidence(cells[self.confidence[0]], place)) is not None:
                    self.reading.confidences[place] = share
        for column in self.source:
            self.reading.sources[place] = without_html(unguarded(cells[column]))
        for text in texts or [""]:
            self.reading.add(image, text, place, split, number if len(texts) == 1 else "", human)

    def _in_language(self, columns: list[int]) -> list[int]:
        if not columns or not (code := self.reading.language):
            return columns and self._only(columns, "caption_column")
        same = [c for c in columns if self.names[c] == heading(code)]
        alike = [c for c in columns if base_language(self.labels[c]) == base_language(code)]
        if not alike:
            problem = f"the captions are in {some(map(self._label, columns))}, and not in `{code}`"
            hint = "Name their language with --language, or --source-language for `init`."
            raise self.reading.error(self.place, f"{problem}. {hint}")
        return self._only(same or alike, "caption_column")

    def _image(self) -> list[int]:
        shares = [sum(map(names_image, cells)) / len(cells) for cells in self.sample]
        files = self._outermost([column for column, share in enumerate(shares) if share > 0.5])
        headed = self._headed(IMAGE_HEADING)
        return self._only([c for c in files if c in headed] or files or headed, "image_column")

    def _captions(self) -> list[int]:
        others = [column for column in range(len(self.names)) if column not in self.image]
        if len(others) == 1 and TAG.search(self.sample[self.image[0]][0].strip()):
            return others  # a token file
        last = [heading(_STEP.split(label)[-1]) for label in self.labels]
        headed = [c for c in others if CAPTION_HEADING.fullmatch(last[c])]
        headed = [c for c in headed if not "".join(self.sample[c]).isdecimal()]  # a count
        found = [c for c in others if c in headed or self._could_be_captions(c)]
        # A nested heading, such as `licence.text`, does not outrank sentences further out.
        headed = [c for c in self._outermost(found) if c in headed]
        found = [c for c in headed if last[c].startswith("caption")] or headed or found
        code = base_language(self.reading.language or "")
        found = [c for c in found if code in re.findall("[a-z]+", self.labels[c].lower())] or found
        names = {self.names[column] for column in found}
        if len(names) == len(found) and len({name.rstrip("0123456789") for name in names}) == 1:
            return found  # one column, or caption_1 to caption_5
        return self._only(found, "caption_column")

    def _mention_rivals(self, ours: list[int]) -> None:
        """Name the other columns that could be the captions, and refuse if one is likelier."""
        # `caption_it` was picked from beside `caption_de`, and `en` has its `en_model`.
        code = base_language(self.reading.language or "")
        if not self.is_ours and code in re.findall("[a-z]+", self.labels[self.captions[0]].lower()):
            return
        languages = {self.labels[column].lower() for column in ours}
        others = [
            column
            for column, label in enumerate(self.labels)
            if column not in (*self.image, *self.captions)
            and re.split("[_ ]", label.lower())[0] not in languages
        ]
        sentences = [*filter(self._could_be_captions, others)]
        is_plain = self.names[self.captions[0]] != "comment" and any(
            map(self._could_be_captions, self.captions)
        )
        if sentences and not (self.is_ours or is_plain):
            self._only([self.captions[0], *sentences], "caption_column")
        # In records, `caption.text` is read with `caption`. `source` is what was translated, in
        # the file that `didascalia sentences` writes.
        shapes = tuple(f"{self.labels[column]}." for column in self.captions)
        rivals = [
            column
            for column in others
            if column in sentences or self._holds_some_captions(column)
            if not (self._is_nested(column) and self.labels[column].startswith(shapes))
            if self.names[column] != "source"
        ]
        if rivals:
            self.reading.notes.append(
                f"{self.reading.path}: the captions are read from {self._label(self.captions[0])}, "
                f"and not from {some(map(self._label, rivals))}. Choose with "
                f"{setting('caption_column')}."
            )

    def _could_be_captions(self, column: int) -> bool:
        if self.labels[column].startswith(("conversations.", "messages.")):
            return True  # all of a chat, since only the user knows whether the answers are captions
        cells = self.sample[column]
        # Among other columns a sentence counts once, or "All rights reserved" would pass.
        counted = set(cells) if len(self.names) > 2 else cells
        return _count_sentences(counted) > len(cells) / 2

    def _holds_some_captions(self, column: int) -> bool:
        """Whether a sparse column holds captions, to judge by its heading or its few cells."""
        if not (cells := [*filter(None, self.sample[column])]):
            return False
        is_headed = CAPTION_HEADING.fullmatch(self.names[column]) is not None
        return is_headed or _count_sentences({*cells}) > len(cells) / 2

    def _headed(self, pattern: str | re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.names) if re.fullmatch(pattern, name)]

    def _outermost(self, columns: list[int]) -> list[int]:
        return [column for column in columns if not self._is_nested(column)] or columns

    def _is_nested(self, column: int) -> bool:
        return _STEP.search(self.labels[column]) is not None

    def _asked(self, key: str) -> list[int]:
        if (choice := getattr(self.reading.layout, key)) is None:
            return []
        matches = self._headed(heading(str(choice)) or "-")
        if not matches and str(choice).isdecimal() and 1 <= int(choice) <= len(self.names):
            return [int(choice) - 1]
        return self._only(matches, key, f"column {choice!r}")

    def _only(self, columns: list[int], key: str, wanted: str = "") -> list[int]:
        if len(columns) == 1:
            return columns
        what = key.replace("_column", "s")
        wanted = wanted or f"column of {what}"
        problem = f"the {what} could be in" if columns else f"no {wanted} among"
        labels = some(map(self._label, columns or range(len(self.names))), 20)
        raise AmbiguousError(
            f"{self.reading.path}, {self.place}: {problem} {labels}. Choose with {setting(key)}."
        )

    def _label(self, column: int) -> str:
        return f"`{self.labels[column]}`" if self.labels[column] else f"column {column + 1}"


def _count_sentences(cells: Iterable[str]) -> int:
    return sum(is_sentence(cell) and not names_image(cell) for cell in cells)
