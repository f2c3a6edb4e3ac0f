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
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from didascalia.collection.cells import IMAGE, KINDS, TableFile, Value
from didascalia.collection.entry import EMPTY, ENDINGS, Entry, merge, read_entry
from didascalia.collection.files import (
    ChangedMeanwhileError,
    check_folder,
    check_replaceable,
    content_of,
    replace,
)
from didascalia.collection.migrations import pending_changes
from didascalia.collection.record import Cells, Record, Row, record_file
from didascalia.data.readers import read_pairs
from didascalia.data.readers.columns import CAPTION_HEADING, heading, names_image
from didascalia.errors import DidascaliaError, some
from didascalia.progress import log
from didascalia.settings.schema import LANGUAGE_CODE
from didascalia.storage.files import pending_file, stamp_of, write_bytes

DIGEST = "image_fingerprint"  # the heading
WARNINGS = {
    "restored": "an older copy was saved over it, so the decisions on {} were written again. "
    "Close it in the spreadsheet, and open it anew.",
    "contested": "{} changed both there and on the page. The table keeps its own words, and has "
    "the page's under `_warning`.",
}


class CaptionTable:
    """Inside `with CaptionTable(path) as table:`, one process writes it. Its threads may share."""

    def __init__(
        self, path: Path, languages: Sequence[str] = (), near: Iterable[Path] = ()
    ) -> None:
        """`languages` will be written. A moved table's record may lie in the folders `near`."""
        if path.suffix.lower() not in KINDS:
            raise DidascaliaError(f"{path}: end the name in .csv, .xlsx or .jsonl.")
        self.path, self.near, real = path, near, Path(os.path.realpath(path))
        self.record_path, self.pending_path = record_file(real), pending_file(path)
        self.spellings = {language.lower(): language for language in languages}
        self.languages = [*self.spellings]
        self.stamp = ""  # of the file as we last read it
        self.warnings: list[str] = []
        self.changing, self.syncing = threading.RLock(), threading.RLock()
        self.lock = FileLock(real.with_name(f".{real.name}.lock"), thread_local=False)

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
            content, found = content_of(self.path), None
            if not self.record_path.exists():
                found = self._read(content)  # so that a refused file gets no record
                self._adopt_record([*found[1].values()])
            self.record = Record(self.record_path)
            stack.callback(self.record.database.close)
            self.rows, self.facts = self.record.rows(), self.record.read("facts")
            self.run = 1 + max((row.run for row in self.rows), default=0)
            if found or self.facts.get("table") != self._identity(content):
                self._take_edits(content, (found or self._read(content))[1])
            for row, code, entry in pending_changes(self.pending_path, self.rows):
                self.put([(row, self.spellings.setdefault(code.lower(), code).lower(), entry)])
            self.sync()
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
        check_folder(self.record_path)
        with self.changing, self.record.transaction():
            self.pending_path.touch()  # tells `check` and `init` that the table is behind
            for row, language, entry in changes:
                if by_model:
                    last = self.record.history(row, language)[-1:]
                    if language not in row.entries and last and last[0].is_persons:
                        entry = entry.warned(f"The deleted row had: {last[0].text}")
                    elif kept := row.entries.get(language, EMPTY).warning:
                        entry = entry.warned(kept)
                    if row.seen and not last:  # an older copy of the table has the row blank
                        self.record.store(row, [language])
                    row.drafts[language] = entry.text
                if row.id is None:
                    self.rows.append(row)
                if row.seen is None:
                    row.run = self.run
                row.set(language, entry)
                self.record.store(row, [language])

    def store(self, rows: Iterable[Row]) -> None:
        """Store those rows' new names and digests."""
        with self.changing, self.record.transaction():
            for row in rows:
                self.record.store(row)

    def history(self, row: Row, language: str) -> list[Entry]:
        """The states of one caption, oldest first."""
        with self.changing:
            return self.record.history(row, language)

    def refresh(self) -> None:
        """Take in what was saved in the table since we last looked."""
        if stamp_of(self.path) != self.stamp:
            with self.syncing:
                stamp, content = stamp_of(self.path), content_of(self.path)
                if self.facts["table"] != self._identity(content):
                    self._take_edits(content, self._read(content)[1])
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
        if self.facts["table"] != self._identity(content) or self._is_behind():
            file, found = self._read(content)
            numbers = self._take_edits(content, found)
            if self._is_behind():
                self._write(file, content, numbers)
                stamp = stamp_of(self.path)
        with self.changing:
            self.stamp = stamp
            if self.pending_path.exists() and not self._is_behind():
                self.pending_path.unlink()

    def _is_behind(self) -> bool:
        return any(map(Row.is_pending, self.rows))

    def _write(self, file: TableFile, content: bytes, numbers: dict[Row, int]) -> None:
        with self.changing:
            wanted = {
                row: Cells(row.name, row.digest, dict(row.entries))
                for row in self.rows
                if row.is_pending() or (row.seen and row.seen.digest != row.digest)
            }
        changes = [
            (numbers.get(row), self._changes(file, row.seen, new)) for row, new in wanted.items()
        ]
        codes = [*self.spellings.values()]
        labels = [IMAGE, *(code + end for code in codes for end in ENDINGS[:3])]
        labels += [*(code + end for code in codes for end in ENDINGS[3:]), DIGEST]
        used = {label for _, values in changes for label in values}
        new_content = file.changed(changes, [label for label in labels if label in used])
        replace(self.path, content, new_content)
        with self.changing, self.record.transaction():
            names, former = {row.name for row in self.rows}, self.facts.setdefault("former", [])
            for row, cells in wanted.items():
                if row.seen and row.seen.name != cells.name and row.seen.name in names:
                    former.append((row.seen.name, row.seen.digest))  # as an older copy has it
                row.seen = cells
                self.record.store(row)
            self._remember(new_content)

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
        return changes | ({DIGEST: new.digest} if new.digest != before.digest else {})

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
        image, digest = file.column(IMAGE), file.column(DIGEST)
        ours = [image, digest, *(column for group in columns.values() for column in group)]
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
            found[number] = Cells(name, row.cell(digest).strip(), filled)
        return file, found

    def _refuse_other_captions(self, file: TableFile, codes: list[str]) -> None:
        """With our columns in it, a file of training captions would be read as the model's."""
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

    def _take_edits(self, content: bytes, found: dict[int, Cells]) -> dict[Row, int]:
        """Merge the table's rows into the record, and give the number that each has there."""
        check_folder(self.record_path)  # or all rows would pass for deleted
        with self.changing, self.record.transaction():
            numbers, events = self._identify(found), defaultdict(list)
            newest = max((row.run for row in numbers), default=-1)
            for row in self.rows:
                if row in numbers or row.seen is None:
                    continue
                # An older copy lacks the last runs' rows altogether. Other gaps are meant.
                is_wanted = row.has_persons_work() or row.run == self.run
                is_lost = row.run > newest or row.entries != row.seen.entries
                if is_lost and is_wanted and (self.path.parent / row.name).exists():
                    events["restored"].append(row.name)
                else:
                    row.entries = {}
                row.seen = None
                self.record.store(row)
            for row, number in numbers.items():
                if (cells := found[number]) != row.seen:
                    self._merge_row(row, cells, events)
            self._remember(content)
        for event, warning in WARNINGS.items():
            if names := events[event]:
                self.warn(f"{self.path}: {warning.format(some(names))}")
        return numbers

    def _merge_row(self, row: Row, cells: Cells, events: dict[str, list[str]]) -> None:
        if row.id is None:
            self.rows.append(row)
        seen, changed = row.seen or Cells("", "", {}), []
        for code in cells.entries.keys() | seen.entries.keys():
            found, ours = cells.entries.get(code, EMPTY), row.entries.get(code, EMPTY)
            if found not in (seen.entries.get(code, EMPTY), ours):
                merged, event = merge(found, ours, self.record.history(row, code) if row.id else [])
                row.set(code, merged)
                events[event].append(cells.name)
                changed += [code] * (merged != ours)
        if cells.name != seen.name:
            row.name = cells.name
        row.seen = cells
        self.record.store(row, changed)

    def _identify(self, found: dict[int, Cells]) -> dict[Row, int]:
        """A row of the table is the record's with its name and digest, or with one of them."""
        numbers: dict[Row, int] = {}
        keys: list[Callable[[Row | Cells], object]] = [
            lambda row: (row.name, row.digest),
            lambda row: row.digest,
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
        self._refuse_parted_rows({row: found[number] for row, number in numbers.items()})
        return numbers | {Row(cells.name, cells.digest): n for n, cells in waiting.items()}

    def _refuse_parted_rows(self, found: dict[Row, Cells]) -> None:
        """A row under the name of another, unmoved photograph: which of its cells are right?"""
        stamps = {row.name: row.stamp for row in self.rows if row.stamp}
        former = {*map(tuple, self.facts.get("former", ()))}
        if parted := [
            name
            for row, (name, digest, _) in found.items()
            if name not in (row.name, (row.seen or row).name) and (name, digest) not in former
            if stamps.get(name) == stamp_of(self.path.parent / name)
        ]:
            raise DidascaliaError(
                f"{self.path}: the rows of {some(parted)} have another photograph's `{DIGEST}`, as "
                "when only some columns are sorted. Undo that or, if each caption stands beside "
                f"the right `{IMAGE}`, empty the column `{DIGEST}`."
            )

    def _identity(self, content: bytes) -> list[object]:
        """While this stays the same, the table need not be read again."""
        return [hashlib.sha256(content).hexdigest(), self.languages]

    def _remember(self, content: bytes) -> None:
        self.facts["table"] = self._identity(content)
        self.record.write("facts", self.facts)

    def _adopt_record(self, found: list[Cells]) -> None:
        """Fetch the record that was left behind when the table was moved or renamed."""
        real, names = self.path.resolve(), {cells.name for cells in found}
        texts = {(cells.name, entry.text) for cells in found for entry in cells.entries.values()}
        folders = dict.fromkeys((*real.parents, Path.cwd(), *self.near)) if texts else {}
        for path in (path for folder in folders for path in folder.glob("*.record")):
            if path.with_suffix("").suffix.lower() not in KINDS or path.with_suffix("").exists():
                continue
            with suppress(DidascaliaError), closing((record := Record(path)).database):
                seen = [row.seen for row in record.rows() if row.seen]
                known = {(cells.name, e.text) for cells in seen for e in cells.entries.values()}
                has_names = 2 * len(names & {cells.name for cells in seen}) > len(names)
                if has_names and (path.stem == real.name or 2 * len(known & texts) >= len(texts)):
                    break
        else:
            return
        write_bytes(self.record_path, path.read_bytes())
        path.unlink()
