"""What we know of a collection: a journal beside its table, and the rows that it adds up to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.collection.entry import EMPTY, Entry
from didascalia.collection.migrations import upgrade_record
from didascalia.data.journal import Journal
from didascalia.errors import DidascaliaError

FORMAT = 2


class Cells(NamedTuple):
    """Our cells of one row of the table."""

    name: str
    picture: str
    entries: dict[str, Entry]  # by language, in lower case


@dataclass(eq=False)
class Row:
    """A photograph and its captions."""

    name: str  # its path from the table's folder
    picture: str = ""  # its fingerprint
    entries: dict[str, Entry] = field(default_factory=dict)
    history: dict[str, list[Entry]] = field(default_factory=dict)  # every entry, oldest first
    drafts: dict[str, str] = field(default_factory=dict)  # what a model wrote last
    sidecars: dict[str, list[Any]] = field(default_factory=dict)  # what we know of them, by kind
    run: int = 0  # which added it to the table
    seen: Cells | None = None  # as the table had it when we last read or wrote that
    id: int | None = None

    def cells(self) -> Cells:
        """What the table should have."""
        return Cells(self.name, self.picture, dict(self.entries))

    def is_pending(self) -> bool:
        """Whether the table lacks something. A fingerprint alone is no reason to write it."""
        if self.seen is None:
            return bool(self.entries)
        is_new_picture = self.seen.picture not in ("", self.picture)
        return self.seen.entries != self.entries or self.seen.name != self.name or is_new_picture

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


class Record:
    """Rows change through `note` and its kin, inside `saving`."""

    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f"{table.name}.record")
        self.journal, self.unsaved = Journal(self.path, FORMAT), list[dict[str, Any]]()
        self.rows: list[Row] = []
        self.table: list[Any] = []  # identifies the file that the rows were last `seen` in
        upgrade_record(self.journal)
        for place, line in self.journal.read():
            try:
                self._take(line)
            except (LookupError, TypeError, AttributeError):
                cure = "Correct it, or move the file away: the table works without it."
                raise DidascaliaError(f"{place} is damaged. {cure}") from None

    @contextmanager
    def saving(self, at_once: bool = False) -> Iterator[None]:
        """What the block notes is on disk when it ends. See `Journal.append`."""
        yield
        if self.unsaved:
            self.journal.append(self.unsaved, at_once)
            self.unsaved = []

    def note(self, row: Row, **event: Any) -> None:
        """Note the row's name and picture, and what else has happened to it."""
        if row.id is None:
            row.id = len(self.rows)
            self.rows.append(row)
        self._add({"row": row.id, "image": row.name, "picture": row.picture} | event)

    def note_entry(self, row: Row, language: str, entry: Entry, by_model: bool = False) -> None:
        """A new caption, or a decision on one."""
        filled = {name: value for name, value in entry._asdict().items() if value not in ("", None)}
        self.note(row, language=language, caption=filled, by_model=by_model)

    def note_seen(self, row: Row, cells: Cells | None) -> None:
        """What the table has. Most often that is the row as it is."""
        self.note(row, seen=True if cells == row.cells() else cells and [*cells], run=row.run)

    def note_table(self, identity: list[Any]) -> None:
        """The file has no change that the rows lack."""
        if identity != self.table or self.unsaved:
            self.unsaved.insert(0, {"table": []})  # which stands if a kill tears off the rest
            self._add({"table": identity})

    def _add(self, line: dict[str, Any]) -> None:
        self.unsaved.append(line)
        self._take(line)

    def _take(self, line: dict[str, Any]) -> None:
        if "table" in line:
            self.table = line["table"]
            return
        if line["row"] == len(self.rows):
            self.rows.append(Row("", id=line["row"]))
        row = self.rows[line["row"]]
        row.name, row.picture = line["image"], line["picture"]
        if "caption" in line:
            code, entry = line["language"], Entry(**line["caption"])
            row.history.setdefault(code, []).append(entry)
            row.entries[code] = entry
            if entry == EMPTY:
                del row.entries[code]
            if line["by_model"]:
                row.drafts[code] = entry.text
        if line.get("deleted"):
            row.entries = {}
        if "seen" in line:
            row.run, seen = line["run"], line["seen"]
            row.seen = row.cells() if seen is True else seen and _cells(*seen)
        row.sidecars |= line.get("sidecars", {})


def _cells(name: str, picture: str, entries: dict[str, list[Any]]) -> Cells:
    return Cells(name, picture, {code: Entry._make(values) for code, values in entries.items()})
