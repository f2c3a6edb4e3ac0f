"""A collection's table of captions, kept in step with its record.

Every change goes to the record first, which is quick and survives a kill. `sync` then takes what a
person has changed in the table into the record, and writes into the table what that lacks.
"""

import hashlib
import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from didascalia.collection.cells import IMAGE, KINDS, TableFile, Value
from didascalia.collection.entry import EMPTY, ENDINGS, Entry, merge, read_entry
from didascalia.collection.files import ChangedMeanwhileError, check_replaceable, replace
from didascalia.collection.migrations import pending_captions
from didascalia.collection.record import Cells, Record, Row
from didascalia.data.readers import read_pairs
from didascalia.data.readers.columns import CAPTION_HEADING, names_image
from didascalia.data.readers.model import heading
from didascalia.data.readers.row_checks import (
    CHECK,
    CheckedRow,
    picture_of,
    refuse_strays,
    row_check,
)
from didascalia.errors import DidascaliaError, some
from didascalia.progress import log
from didascalia.settings.schema import LANGUAGE_CODE
from didascalia.storage.files import check_folder, content_of, pending_file, stamp_of
from didascalia.storage.spreadsheets import FINGERPRINT

WARNINGS = {
    "restored": "an older copy was saved over it, so the decisions on {} were written again. "
    "Close it in the spreadsheet, and open it anew.",
    "contested": "{} changed both there and on the page. The table keeps its own words, and has "
    "the page's under `_warning`.",
}


class CaptionTable:
    """Inside `with CaptionTable(path) as table:`, one process writes it. Its threads may share."""

    def __init__(self, path: Path, languages: Sequence[str] = ()) -> None:
        """`languages` are those that this run will write."""
        if path.suffix.lower() not in KINDS:
            raise DidascaliaError(f"{path}: end the name in .csv, .xlsx or .jsonl.")
        self.path, self.real = path, Path(os.path.realpath(path))
        self.pending_path = pending_file(path)
        self.spellings = {language.lower(): language for language in languages}
        self.languages = [*self.spellings]
        self.stamp = ""  # of the file as we last read it
        self.warnings: list[str] = []
        self.changing, self.syncing = threading.RLock(), threading.RLock()
        self.lock = FileLock(self.real.with_name(f".{self.real.name}.lock"), thread_local=False)

    def __enter__(self) -> Self:
        check_replaceable(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(self.lock.acquire(blocking=False))
            except Timeout:
                raise DidascaliaError(
                    f"Another `caption` or `review` is writing {self.path}. Stop it, or wait."
                ) from None
            self.record = Record(self.real)
            self.rows = self.record.rows
            self.run = 1 + max((row.run for row in self.rows), default=0)
            self.sync()
            self._take_pending()
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_error: object) -> None:
        with self.syncing:
            try:
                self.sync()
            finally:
                self._close()

    def put(self, changes: Iterable[tuple[Row, str, Entry]], by_model: bool = False) -> None:
        """Store entries by row and language. They are safe once this returns."""
        check_folder(self.record.path)
        with self.changing, self.record.saving():
            self.pending_path.touch()  # tells `check` and `init` that the table is behind
            for row, language, entry in changes:
                if by_model:
                    last = row.history.get(language, [])[-1:]
                    if language not in row.entries and last and last[0].is_persons:
                        entry = entry.warned(f"The deleted row had: {last[0].text}")
                    elif kept := row.entries.get(language, EMPTY).warning:
                        entry = entry.warned(kept)
                    if row.seen and not last:  # an older copy of the table has the row blank
                        self.record.note_entry(row, language, EMPTY)
                run = row.run if row.seen else self.run
                self.record.note_entry(row, language, entry, by_model=by_model, run=run)

    def refresh(self) -> None:
        """Take in what was saved in the table since we last looked."""
        if stamp_of(self.path) != self.stamp:
            with self.syncing:
                stamp, content = stamp_of(self.path), content_of(self.path)
                if self.record.table != self._identity(content):
                    self._take_edits(content)
                    self.pending_path.touch()  # for `sync`, which may have cells to mend
                self.stamp = stamp

    def sync(self) -> None:
        """Bring the table and the record into agreement."""
        with self.syncing:
            with suppress(ChangedMeanwhileError):
                return self._sync()
            return self._sync()

    def warn(self, warning: str) -> None:
        """Tell the terminal, and any page."""
        if warning not in self.warnings:
            self.warnings.append(warning)
            log.warning(f"warning: {warning}")

    def _sync(self) -> None:
        stamp, content = stamp_of(self.path), content_of(self.path)
        if self.record.table != self._identity(content) or self._is_behind():
            file, numbers = self._take_edits(content)
            if self._is_behind():
                self._write(file, content, numbers)
                stamp = stamp_of(self.path)
        with self.changing:
            self.stamp = stamp
            is_empty = self.pending_path.exists() and not content_of(self.pending_path)
            if is_empty and not self._is_behind():
                self.pending_path.unlink()

    def _take_pending(self) -> None:
        """Take in the captions that version 0.2 left waiting. A later edit in the table wins."""
        if content_of(self.pending_path):
            rows = {row.name: row for row in self.rows}
            for name, language, before, entry in pending_captions(self.pending_path):
                row, code = rows.setdefault(name, Row(name)), language.lower()
                if (found := row.entries.get(code, entry)).text not in (before, entry.text):
                    entry = found.warned(f"On the page it was: {entry.text}" * bool(entry.mark))
                self.spellings.setdefault(code, language)
                self.put([(row, code, entry)])
            self.pending_path.write_bytes(b"")
            self.sync()

    def _is_behind(self) -> bool:
        return any(map(Row.is_pending, self.rows))

    def _write(self, file: TableFile, content: bytes, numbers: dict[Row, int]) -> None:
        with self.changing:
            wanted = {row: row.cells() for row in self.rows if row.seen or row.entries}
        changes, column = [], file.column(CHECK)
        for row, new in wanted.items():
            values = self._changes(file, row.seen, new) if new != row.seen else {}
            number, check = numbers.get(row), row_check(_guarded_cells(new))
            if values or number is None or file.rows[number].cell(column) != check:
                changes.append((number, values | {CHECK: check}))
        codes = [*self.spellings.values()]
        labels = [IMAGE, *(code + end for code in codes for end in ENDINGS[:3])]
        labels += [*(code + end for code in codes for end in ENDINGS[3:]), FINGERPRINT, CHECK]
        used = {label for _, values in changes for label in values}
        new_content = file.changed(changes, [label for label in labels if label in used])
        replace(self.path, content, new_content)
        with self.changing, self.record.saving():
            for row, cells in wanted.items():
                row.seen = cells
            self.record.note_table(self._identity(new_content))

    def _changes(self, file: TableFile, old: Cells | None, new: Cells) -> dict[str, Value]:
        """The cells that differ, and the usual ones of a new row or a new language."""
        before = old or Cells("", "", {})
        changes: dict[str, Value] = {IMAGE: new.name} if new.name != before.name else {}
        for code in dict.fromkeys((*before.entries, *new.entries)):
            label = self.spellings.setdefault(code, code)
            entries = before.entries.get(code, EMPTY), new.entries.get(code, EMPTY)
            for number, (ending, was, now) in enumerate(zip(ENDINGS, *entries, strict=True)):
                is_usual = number < 3 and (not old or file.column(label + ending) is None)
                if is_usual or was != now:
                    changes[label + ending] = now
        return changes | ({FINGERPRINT: new.picture} if new.picture != before.picture else {})

    def _read(self, content: bytes) -> tuple[TableFile, dict[int, Cells]]:
        """The file, and our cells of each row by its number. Refuses what we could harm."""
        file = KINDS[self.path.suffix.lower()](self.path, content)
        codes = [
            label.lower()
            for label in file.labels
            if re.fullmatch(LANGUAGE_CODE, label, re.IGNORECASE)
            and any(heading(label + ending) in file.names for ending in ENDINGS[1:3])
        ]
        self._refuse_other_captions(file, codes)
        columns = {code: [file.column(code + end) for end in ENDINGS] for code in codes}
        image, picture, check = map(file.column, (IMAGE, FINGERPRINT, CHECK))
        ours = [image, picture, check, *(column for group in columns.values() for column in group)]
        file.check_writable(column for column in ours if column is not None)
        found, names = {}, set()
        for number, row in enumerate(file.rows[file.top + 1 :], file.top + 1):
            name, place = row.cell(image).strip(), f"{self.path}, {row.place}"
            if not name or name.lower() == IMAGE:
                continue
            try:
                if name in names:
                    raise DidascaliaError(f"{self.path} has two rows for {name}. Keep one.")
                entries = {c: read_entry([*map(row.cell, columns[c])], place) for c in codes}
            except DidascaliaError:
                if names_image(name):
                    raise
                continue  # a row of notes
            names.add(name)
            filled = {code: entry for code, entry in entries.items() if entry != EMPTY}
            cells = {file.names[c]: row.cell(c) for c in (picture, check) if c is not None}
            found[number] = Cells(name, picture_of(cells), filled)
        return file, found

    def _refuse_other_captions(self, file: TableFile, codes: list[str]) -> None:
        """Refuse a file of training captions, which our columns would make pass for a model's."""
        new = [code for lower, code in self.spellings.items() if lower not in codes]
        taken = [label for label in file.labels if heading(label) in map(heading, new)]
        holds_captions = bool(taken)
        if new and not codes and file.height > file.top + 1:
            holds_captions |= any(map(CAPTION_HEADING.fullmatch, file.names))
            with suppress(DidascaliaError):
                holds_captions |= bool(read_pairs(self.path).pairs)
        if holds_captions:
            what = f"a column `{taken[0]}`" if taken else "captions"
            raise DidascaliaError(
                f"{self.path} has {what} of its own, and `caption` did not write it. Name another "
                f"--output. To add a model's captions to it all the same, first head two columns "
                f"`{(taken or new)[0]}` and `{(taken or new)[0]}_confidence`."
            )

    def _take_edits(self, content: bytes) -> tuple[TableFile, dict[Row, int]]:
        """Merge the table's rows into the record. Gives the file, and each row's number in it."""
        check_folder(self.record.path)  # or all rows would pass for deleted
        file, found = self._read(content)
        with self.changing, self.record.saving():
            numbers, events = self._identify(found), defaultdict(list)
            if self.record.table == (identity := self._identity(content)):
                return file, numbers
            refuse_strays(self.path, (_checked(file, r, n, found[n]) for r, n in numbers.items()))
            newest = max((row.run for row in numbers), default=-1)
            for row in self.rows:
                if row in numbers or row.seen is None:
                    continue
                # An older copy lacks all rows of the last runs. A person deleted any others.
                is_wanted = row.has_persons_work() or row.run == self.run
                is_lost = row.run > newest or row.entries != row.seen.entries
                if is_lost and is_wanted and (self.path.parent / row.name).exists():
                    events["restored"].append(row.name)
                else:
                    self.record.note(row, deleted=True)
                row.seen = None
            for row, number in numbers.items():
                if (cells := found[number]) != row.seen:
                    self._merge_row(row, cells, events)
            self.record.note_table(identity)
        for event, warning in WARNINGS.items():
            if names := events[event]:
                self.warn(f"{self.path}: {warning.format(some(names))}")
        return file, numbers

    def _merge_row(self, row: Row, cells: Cells, events: dict[str, list[str]]) -> None:
        seen = row.seen or Cells("", "", {})
        if cells.name != seen.name and (cells.name != row.name or not cells.entries):
            row.name = cells.name
            self.record.note(row)
        for code in sorted(cells.entries.keys() | seen.entries.keys()):
            found, ours = cells.entries.get(code, EMPTY), row.entries.get(code, EMPTY)
            if found not in (seen.entries.get(code, EMPTY), ours):
                merged, event = merge(found, ours, row.history.get(code, []))
                events[event].append(cells.name)
                if merged != ours:
                    self.record.note_entry(row, code, merged)
        row.seen = cells

    def _identify(self, found: dict[int, Cells]) -> dict[Row, int]:
        """Match the table's rows to the record's: by name and picture, then by either."""
        numbers: dict[Row, int] = {}
        keys: list[Callable[[Row | Cells], object]] = [
            lambda row: (row.name, row.picture),
            lambda row: row.picture,
            lambda row: row.name,
        ]
        waiting = dict(found)
        for key in keys:
            free = defaultdict(list)
            for row in sorted(self.rows, key=lambda row: bool(row.entries)) if waiting else ():
                for spelling in {key(row), key(row.seen or row)} if row not in numbers else ():
                    free[spelling].append(row)
            for number, cells in [*waiting.items()]:
                rows = free[key(cells)] if key(cells) else []
                while rows and rows[-1] in numbers:
                    rows.pop()
                if rows:
                    numbers[rows.pop()] = number
                    del waiting[number]
        return numbers | {Row(cells.name, cells.picture): n for n, cells in waiting.items()}

    def _identity(self, content: bytes) -> list[object]:
        """While this stays the same, the table need not be read again."""
        return [hashlib.sha256(content).hexdigest(), self.languages]


def _guarded_cells(cells: Cells) -> dict[str, str]:
    """The cells that must stay in one row."""
    texts = {code: entry.text for code, entry in cells.entries.items()}
    return {IMAGE: cells.name, FINGERPRINT: cells.picture} | texts


def _checked(file: TableFile, row: Row, number: int, cells: Cells) -> CheckedRow:
    """The row with its check, which comes from the record if the table has no such column."""
    line, column, seen = file.rows[number], file.column(CHECK), row.seen or cells
    check = row_check(_guarded_cells(seen)) if column is None else line.cell(column)
    return CheckedRow(line.place, check.strip(), _guarded_cells(cells))
