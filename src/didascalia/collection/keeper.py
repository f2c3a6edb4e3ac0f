"""Keep the sidecars of a table's photographs in step with it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.collection.entry import EMPTY, PERSON
from didascalia.collection.locate import Located, Paths
from didascalia.collection.record import Row
from didascalia.collection.sidecars import KINDS, Offer, Sidecar
from didascalia.collection.table import CaptionTable
from didascalia.data.readers.xmp import Neighbours
from didascalia.errors import DidascaliaError, some
from didascalia.storage.files import stamp_of
from didascalia.storage.spreadsheets import UNUSABLE


class Due(NamedTuple):
    """A sidecar that needs a look."""

    photograph: Path
    row: Row
    kind: str
    offered: list[str]  # the languages to add
    files: list[Path]  # of that kind, beside the photograph


class Known(NamedTuple):
    """What the record has of one sidecar, from the last time that we looked at it."""

    name: str = ""  # its photograph's
    stamps: list[str] = []
    captions: list[Any] = []  # the row's
    written: dict[str, str] = {}  # our words in it, by language
    offered: list[str] = []  # the languages that it was to be given
    is_settled: bool = False  # which it is not while we write it


class SidecarKeeper:
    """Makes sidecars of the `wanted` kinds. In any other that exists, it updates our words."""

    def __init__(
        self, table: CaptionTable, wanted: Sequence[str], fail: Callable[[Any], None]
    ) -> None:
        self.table, self.wanted, self.fail = table, wanted, fail
        self.known = {key: Known(*stored) for key, stored in table.record.read("sidecars").items()}

    def update(self, located: Located) -> None:
        """Look at each sidecar that has changed since we last did, or whose row has."""
        neighbours = Neighbours()
        waiting = dict(self._due(located, neighbours))
        # Were we killed now, we would not know whether these hold the old words or the new.
        new = {key: Known(due.row.name) for key, due in waiting.items() if not due.files}
        keys = waiting.keys() & self.known.keys()
        self._store(new | {key: self.known[key]._replace(is_settled=False) for key in keys})
        done, differing = {}, []
        # A sidecar that stayed behind when its photograph was renamed still holds our words.
        left = {(known.name, key.split()[1]): known for key, known in self.known.items() if waiting}
        for key, due in waiting.items():
            row, known, captions = due.row, self.known.get(key, Known()), _captions(due.row)
            try:
                sidecar = KINDS[due.kind](due.photograph, neighbours)
                written = self._write(sidecar, due, known, left.get((row.name, due.kind), known))
            except (DidascaliaError, OSError) as error:
                if due.offered or known.written:
                    self.fail(error)
                continue
            stamps = _stamps(row, {*due.files, sidecar.path})
            offered = sorted({*due.offered, *known.offered})
            done[key] = Known(row.name, stamps, captions, written, offered, is_settled=True)
            entries = [row.entries.get(code, EMPTY) for code in self.table.languages]
            if not written and any(e.is_persons and not sidecar.has(e.text) for e in entries):
                differing.append(sidecar.path)
        self.known |= done
        self._store(done)
        if differing:
            self.table.warn(
                f"These keep a person's own words, and not the table's: {some(differing)}."
            )

    def _due(self, located: Located, neighbours: Neighbours) -> Iterator[tuple[str, Due]]:
        for photograph, row in (self._elsewhere(located) | located).items():
            if row.id is None or not (self.wanted or len(neighbours.of(photograph)) > 1):
                continue
            for kind, sidecar in KINDS.items():
                files = neighbours.existing(photograph, sidecar.endings)
                is_wanted = kind in self.wanted and photograph in located
                offered = self.table.languages if is_wanted else []
                known = self.known.get(key := f"{row.id} {kind}", Known())
                now = row.name, _stamps(row, files), _captions(row)
                is_same = (known.name, known.stamps, known.captions) == now
                is_done = is_same and known.is_settled and set(offered) <= set(known.offered)
                if (files or offered) and not is_done:
                    yield key, Due(photograph, row, kind, offered, files)

    def _write(self, sidecar: Sidecar, due: Due, known: Known, left: Known) -> dict[str, str]:
        """Offer it each of the row's captions, and give those that it took."""
        row, written = due.row, {}
        with self.table.changing:
            for code in dict.fromkeys((*due.offered, *row.entries, *known.written)):
                if code not in row.entries and code in known.written:
                    written[code] = known.written[code]  # a deleted row takes nothing with it
                    continue
                entry, history = row.entries.get(code, EMPTY), self.table.history(row, code)
                drafts = {past.draft if past.author == PERSON else past.text for past in history}
                ours = {known.written.get(code, ""), left.written.get(code, "")}
                # Words that the row once had may be ours, or a person's choice in another table.
                # So only a person's decision replaces them, unless a kill hid that we wrote them.
                is_unknown = known.name != row.name or code not in known.written
                is_decided = any(past.is_persons for past in history)
                was_killed = known.name and not known.is_settled
                if was_killed or (is_unknown and (is_decided or sidecar.is_outdated())):
                    ours |= {text for past in history for text in (past.text, past.draft)}
                text = "" if entry.mark == UNUSABLE else entry.text
                may_add = code in due.offered or known.written.get(code) == ""
                is_machines = False if entry.is_persons else row.is_machines(code) or None
                if sidecar.put(Offer(code, text, is_machines, ours, may_add, drafts)):
                    written[code] = text
        sidecar.save()
        return written

    def _elsewhere(self, located: Located) -> Located:
        """The photographs outside this run whose sidecars we have written."""
        paths, rows = Paths(self.table.path), set(located.values())
        found = {
            paths.path(row.name): row
            for row in self.table.rows
            if row.entries and row not in rows and any(f"{row.id} {k}" in self.known for k in KINDS)
        }
        return {path: row for path, row in found.items() if stamp_of(path) == row.stamp}

    def _store(self, known: Mapping[str, Known]) -> None:
        with self.table.changing, self.table.record.transaction():
            self.table.record.write("sidecars", known)


def _stamps(row: Row, files: Iterable[Path]) -> list[str]:
    """The photograph's too, into which a person may since have written a caption."""
    return [row.stamp, *sorted(filter(None, map(stamp_of, files)))]


def _captions(row: Row) -> list[Any]:
    return [[code, e.text, e.mark, e.author] for code, e in sorted(row.entries.items())]
