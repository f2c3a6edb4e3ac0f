"""What we know of a collection, in SQLite beside its table. A commit survives a kill."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.collection.entry import EMPTY, Entry
from didascalia.errors import DidascaliaError
from didascalia.storage.files import check_format

FORMAT = 1
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS rows (id INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS history (row INTEGER, language TEXT, json TEXT);
CREATE INDEX IF NOT EXISTS by_row ON history (row, language);
CREATE TABLE IF NOT EXISTS sidecars (name TEXT PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, json TEXT);
PRAGMA user_version = {FORMAT};
"""


class Cells(NamedTuple):
    """Our cells of one row of the table."""

    name: str
    digest: str
    entries: dict[str, Entry]  # by language, in lower case


@dataclass(eq=False)
class Row:
    """A photograph and its captions."""

    name: str  # its path from the table's folder
    digest: str = ""  # of the picture
    entries: dict[str, Entry] = field(default_factory=dict)
    drafts: dict[str, str] = field(default_factory=dict)  # what a model wrote last, by language
    stamp: str = ""  # of the file that gave `digest`
    run: int = 0  # which added it to the table
    seen: Cells | None = None  # as the table had it when we last read or wrote that
    id: int | None = None

    def set(self, language: str, entry: Entry) -> None:
        """An empty entry is none."""
        self.entries[language] = entry
        if entry == EMPTY:
            del self.entries[language]

    def is_pending(self) -> bool:
        """Whether the table lacks something. A digest alone is no reason to write it."""
        if self.seen is None:
            return bool(self.entries)
        is_new_digest = self.seen.digest not in ("", self.digest)
        return self.seen.entries != self.entries or self.seen.name != self.name or is_new_digest

    def is_machines(self, language: str) -> bool:
        """Whether the caption is just as a model wrote it, and unchecked."""
        entry = self.entries.get(language, EMPTY)
        return not entry.is_persons and entry.text in ("", self.drafts.get(language))

    def lacks(self, language: str) -> bool:
        """Whether it has no caption, and was not left blank for want of confidence."""
        entry = self.entries.get(language, EMPTY)
        is_empty = not (entry.text or entry.mark) and entry.confidence is None
        return is_empty and not (entry.author and self.drafts.get(language) == "")

    def has_persons_work(self) -> bool:
        """Whether a person wrote or checked one of its captions, in any language."""
        return any(entry.is_persons for entry in self.entries.values())


def record_file(table: Path) -> Path:
    """Where a table's record is."""
    return table.with_name(f"{table.name}.record")


class Record:
    """The rows, every state that each has had, and what we wrote into which sidecar."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            self.database = sqlite3.connect(path, check_same_thread=False)
            (version,) = self.database.execute("PRAGMA user_version").fetchone()
            check_format(path, {"format": version or FORMAT}, FORMAT)
            if not version:
                self.database.executescript(f"BEGIN; {SCHEMA} COMMIT;")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store all that the block stores, or nothing."""
        with self._explained(), self.database:
            yield

    def rows(self) -> list[Row]:
        """Every row, in the order in which they came."""
        with self._explained():
            stored = dict(self.database.execute("SELECT id, json FROM rows ORDER BY id"))
        parsed = json.loads(f"[{','.join(stored.values())}]")  # far quicker than one by one
        return [_row(number, *fields) for number, fields in zip(stored, parsed, strict=True)]

    def store(self, row: Row, changed: Iterable[str] = ()) -> None:
        """Store the row, and add its entries in the `changed` languages to its history."""
        seen: list[Any] | None = [*row.seen] if row.seen else None
        if row.seen and row.seen.entries == row.entries:
            seen = [row.seen.name, row.seen.digest, None]
        fields = [row.name, row.digest, row.entries, row.drafts, row.stamp, row.run, seen]
        query = "REPLACE INTO rows VALUES (?, ?)"
        row.id = self.database.execute(query, (row.id, json.dumps(fields))).lastrowid
        for language in changed:
            state = row.id, language, json.dumps(row.entries.get(language, EMPTY))
            self.database.execute("INSERT INTO history VALUES (?, ?, ?)", state)

    def history(self, row: Row, language: str) -> list[Entry]:
        """The states of one caption, oldest first."""
        query = "SELECT json FROM history WHERE row = ? AND language = ? ORDER BY rowid"
        return [Entry(*json.loads(s)) for (s,) in self.database.execute(query, (row.id, language))]

    def read(self, table: str) -> dict[str, Any]:
        """All of `sidecars` or `facts`, by name."""
        with self._explained():
            found = self.database.execute(f"SELECT name, json FROM {table}")
            return {name: json.loads(stored) for name, stored in found}

    def write(self, table: str, values: Mapping[str, Any]) -> None:
        """Add to `sidecars` or `facts`."""
        rows = ((name, json.dumps(value)) for name, value in values.items())
        self.database.executemany(f"REPLACE INTO {table} VALUES (?, ?)", rows)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise DidascaliaError(
                f"{self.path}: {error}. Free some disk space or, if the file is damaged, move it "
                "away: the table works without it."
            ) from None


def _row(number: int, *fields: Any) -> Row:
    name, digest, entries, drafts, stamp, run, seen = fields
    entries = _entries(entries)
    if seen:  # whose entries are left out where they are the same
        name_seen, digest_seen, in_table = seen
        seen = Cells(
            name_seen, digest_seen, {**entries} if in_table is None else _entries(in_table)
        )
    return Row(name, digest, entries, drafts, stamp, run, seen, number)


def _entries(stored: dict[str, list[Any]]) -> dict[str, Entry]:
    return {language: Entry._make(values) for language, values in stored.items()}
