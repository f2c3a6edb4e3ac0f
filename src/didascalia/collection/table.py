"""A collection's captions: a row for each photograph, and a few columns for each language.

A change is first appended to a small file beside the table, which is quick and survives a kill.
`save` then brings it into the table, unless a person has changed that caption meanwhile.
"""

import json
import os
import re
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import FileLock, Timeout

from didascalia.collection.cells import Cells, open_table
from didascalia.data.readers.model import clean
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import append_bytes, check_format, damaged, pending_file, write_bytes
from didascalia.utils.progress import log
from didascalia.utils.spreadsheets import is_ticked

FORMAT = 1  # of a pending line


class Entry(NamedTuple):
    """One photograph's caption in one language."""

    text: str
    confidence: float | None = None
    checked: bool = False  # by a person
    draft: str | None = None  # what the model wrote, once a person has corrected it

    def cells(self, language: str) -> dict[str, Any]:
        """The entry by heading. The last column appears with the first correction."""
        cells = {language: self.text, f"{language}_confidence": self.confidence}
        cells[f"{language}_checked"] = "x" if self.checked else ""
        return cells | ({} if self.draft is None else {f"{language}_model": self.draft})


class Change(NamedTuple):
    """A new entry, and the caption that it replaces."""

    image: str
    language: str
    before: str
    entry: Entry


class CaptionTable:
    """Inside `with CaptionTable(path) as table:`, one process writes it. Its threads may share."""

    def __init__(self, path: Path) -> None:
        self.path, self.pending_path = path, pending_file(path)
        self.rows: Cells = {}
        self.pending: list[Change] = []
        self.changing, self.saving = threading.RLock(), threading.Lock()
        self.lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire(blocking=False)
        except Timeout:
            raise DidascaliaError(
                f"Another `caption` or `review` is writing {self.path}. Stop it, or wait for it."
            ) from None
        try:
            self.pending = self._read_pending()
            self.save()
        except BaseException:
            self.lock.release()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        try:
            if self.pending:
                self.save()
        finally:
            self.lock.release()

    def name(self, photograph: Path) -> str:
        """A photograph's path from the table's folder, which no other photograph has."""
        return os.path.relpath(photograph, self.path.parent)

    def get(self, image: str, language: str) -> Entry | None:
        """The entry, or None if neither a model nor a person has made one."""
        return self._entry(self.rows, image, language)

    def put(self, entries: Iterable[tuple[str, str, Entry]]) -> None:
        """Store entries by image and language. They are safe once this returns."""
        with self.changing:
            changes = [
                Change(image, language, (self.get(image, language) or Entry("")).text, entry)
                for image, language, entry in entries
            ]
            append_bytes(self.pending_path, _lines(changes))
            self.pending += changes
            _apply(changes, self.rows)

    def save(self) -> None:
        """Read the table again, and bring the pending changes into it."""
        with self.saving:
            changes, table = [*self.pending], open_table(self.path)
            if wanted := self._unopposed(changes, table.cells):
                cells: Cells = {}
                for image, language, _, entry in wanted:
                    cells.setdefault(image, {}).update(entry.cells(language))
                table.write(cells)
            _apply(wanted, table.cells)
            with self.changing:
                del self.pending[: len(changes)]
                _apply(self.pending, table.cells)
                self.rows = table.cells
                if self.pending:
                    write_bytes(self.pending_path, _lines(self.pending))
                else:
                    self.pending_path.unlink(missing_ok=True)

    def _unopposed(self, changes: list[Change], rows: Cells) -> list[Change]:
        """The changes to those captions that nobody has edited in the table itself."""
        known: dict[tuple[str, str], set[str]] = {}
        for image, language, before, entry in changes:
            known.setdefault((image, language), set()).update((before, entry.text))
        wanted = []
        for change in changes:
            found = self._entry(rows, change.image, change.language)
            if found is None or found.text in known[change.image, change.language]:
                wanted.append(change)
            elif change.entry.checked:
                log.warning(
                    f"{self.path}: {change.image} was edited there as well, and keeps "
                    f"{found.text!r}. On the page it was {change.entry.text!r}."
                )
        return wanted

    def _entry(self, rows: Cells, image: str, language: str) -> Entry | None:
        row, place = rows.get(image, {}), f"{self.path}, the row of {image}"
        values = (
            row.get(language.lower() + end) for end in ("", "_confidence", "_checked", "_model")
        )
        text, confidence, checked, draft = (clean("" if v is None else str(v)) for v in values)
        if not text and not confidence:
            return None
        if not re.fullmatch(r"([0-9]*[.,]?[0-9]+)?", confidence):
            raise DidascaliaError(f"{place}: {confidence!r} is no confidence. Remove it.")
        number = float(confidence.replace(",", ".")) if confidence else None
        return Entry(text, number, is_ticked(checked, place), draft or None)

    def _read_pending(self) -> list[Change]:
        content = self.pending_path.read_bytes() if self.pending_path.exists() else b""
        changes = []
        for line in content.split(b"\n")[:-1]:  # a line that was cut short was never confirmed
            try:
                check_format(self.pending_path, stored := json.loads(line), FORMAT)
                entry = Entry(**stored["entry"])
                changes.append(Change(stored["image"], stored["language"], stored["before"], entry))
            except (ValueError, KeyError, TypeError) as error:
                raise damaged(self.pending_path, error) from None
        return changes


def _lines(changes: list[Change]) -> bytes:
    records = ({"format": FORMAT} | c._asdict() | {"entry": c.entry._asdict()} for c in changes)
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _apply(changes: list[Change], rows: Cells) -> None:
    for image, language, _, entry in changes:
        rows.setdefault(image, {}).update(entry.cells(language.lower()))
