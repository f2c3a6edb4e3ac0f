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
    run: int = 0  # the run that added it to the table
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
    """Each line is about one row or the whole table. Call the `note` methods inside `saving`."""

    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f"{table.name}.record")
        self.journal, self.unsaved = Journal(self.path, FORMAT, "utf-8"), list[dict[str, Any]]()
        self.rows: list[Row] = []
        self.table: list[Any] = []  # identifies the file that the rows were last `seen` in
        upgrade_record(self.journal)
        lines = self.journal.read()
        last = next((line for _, line in reversed(lines) if "table" in line), None)
        for number, line in lines:
            try:
                if line is last:
                    self._take_table(line)
                elif "row" in line:
                    self._take(line)
            except (LookupError, TypeError, AttributeError):
                cure = "Correct it, or move the file away: the table works without it."
                raise DidascaliaError(f"{self.path}, line {number} is damaged. {cure}") from None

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
        self.unsaved.append({"row": row.id, "image": row.name, "picture": row.picture} | event)
        self._take(self.unsaved[-1])

    def note_entry(self, row: Row, language: str, entry: Entry, **event: Any) -> None:
        """A new caption, or a decision on one."""
        filled = {name: value for name, value in entry._asdict().items() if value not in ("", None)}
        self.note(row, language=language, caption=filled, **event)

    def note_table(self, identity: list[Any]) -> None:
        """Note the table's file, and what it holds of each row that differs from the record."""
        others = {row.id: row.seen for row in self.rows if row.seen != row.cells()}
        self.unsaved.append({"table": identity, "but": others})
        self.table = identity

    def _take(self, line: dict[str, Any]) -> None:
        if line["row"] == len(self.rows):
            self.rows.append(Row("", id=line["row"]))
        row = self.rows[line["row"]]
        row.name, row.picture, row.run = line["image"], line["picture"], line.get("run", row.run)
        if "caption" in line:
            code, entry = line["language"], Entry(**line["caption"])
            row.history.setdefault(code, []).append(entry)
            row.entries[code] = entry
            if entry == EMPTY:
                del row.entries[code]
            if line.get("by_model"):
                row.drafts[code] = entry.text
        if line.get("deleted"):
            row.entries = {}
        row.sidecars |= line.get("sidecars", {})

    def _take_table(self, line: dict[str, Any]) -> None:
        self.table = line["table"]
        for row in self.rows:
            row.seen = row.cells()
        for number, cells in line["but"].items():
            self.rows[int(number)].seen = cells and _cells(*cells)


def _cells(name: str, picture: str, entries: dict[str, list[Any]]) -> Cells:
    return Cells(name, picture, {code: Entry._make(values) for code, values in entries.items()})
