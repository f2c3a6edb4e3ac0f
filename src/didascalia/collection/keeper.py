"""Keep the sidecars of a table's photographs in step with it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.collection.entry import EMPTY, PERSON
from didascalia.collection.locate import Located, Paths
from didascalia.collection.record import Row
from didascalia.collection.sidecars import KINDS, Offer, Sidecar
from didascalia.collection.table import CaptionTable
from didascalia.data.readers.xmp import Neighbours
from didascalia.errors import DidascaliaError, some
from didascalia.images.fingerprint import fingerprints
from didascalia.storage.files import stamp_of
from didascalia.storage.spreadsheets import UNUSABLE


class Known(NamedTuple):
    """What the record has of one sidecar, from the last time that we looked at it."""

    name: str = ""  # its photograph's
    stamps: list[str] = []
    captions: list[Any] = []  # the row's
    written: dict[str, str] = {}  # our words in it, by language
    offered: list[str] = []  # the languages that it was to be given
    is_settled: bool = False  # false while we write it


class Due(NamedTuple):
    """A sidecar that needs a look."""

    photograph: Path
    row: Row
    kind: str
    offered: list[str]  # the languages to add
    files: list[Path]  # of that kind, beside the photograph
    known: Known


class SidecarKeeper:
    """Makes sidecars of the `wanted` kinds. In any other that exists, it updates our words."""

    def __init__(
        self, table: CaptionTable, wanted: Sequence[str], fail: Callable[[Any], None]
    ) -> None:
        self.table, self.wanted, self.fail = table, wanted, fail

    def update(self, located: Located) -> None:
        """Look at each sidecar that has changed since we last did, or whose row has."""
        neighbours = Neighbours()
        if not (waiting := [*self._due(located, neighbours)]):
            return
        # A sidecar that stayed behind when its photograph was renamed still holds our words.
        left: dict[str, set[str]] = defaultdict(set)
        for row in self.table.rows:
            for kind, stored in row.sidecars.items():
                if (known := Known(*stored)).name != row.name:
                    left[kind].update(known.written.values())
        done, differing = [], []
        # Mark them as unsettled first: after a kill, they may hold the old words or the new.
        new = [(due, Known(due.row.name)) for due in waiting if not (due.files or due.known.name)]
        self._store(
            new + [(d, d.known._replace(is_settled=False)) for d in waiting if d.known.name]
        )
        for due in waiting:
            row, known, captions = due.row, due.known, _captions(due.row)
            try:
                sidecar = KINDS[due.kind](due.photograph, neighbours)
                written = self._write(sidecar, due, left[due.kind])
            except (DidascaliaError, OSError) as error:
                if due.offered or known.written:
                    self.fail(error)
                continue
            stamps = _stamps(due.photograph, {*due.files, sidecar.path})
            offered = sorted({*due.offered, *known.offered})
            done.append((due, Known(row.name, stamps, captions, written, offered, is_settled=True)))
            entries = [row.entries.get(code, EMPTY) for code in self.table.languages]
            if not written and any(e.is_persons and not sidecar.has(e.text) for e in entries):
                differing.append(sidecar.path)
        self._store(done)
        if differing:
            self.table.warn(
                f"These keep a person's own words, and not the table's: {some(differing)}."
            )

    def _due(self, located: Located, neighbours: Neighbours) -> Iterator[Due]:
        for photograph, row in (self._elsewhere(located) | located).items():
            if row.id is None or not (self.wanted or len(neighbours.of(photograph)) > 1):
                continue
            for kind, sidecar in KINDS.items():
                files = neighbours.existing(photograph, sidecar.endings)
                is_wanted = kind in self.wanted and photograph in located
                offered = self.table.languages if is_wanted else []
                known = Known(*row.sidecars.get(kind, ()))
                now = row.name, _stamps(photograph, files), _captions(row)
                is_same = (known.name, known.stamps, known.captions) == now
                is_done = is_same and known.is_settled and set(offered) <= set(known.offered)
                if (files or offered) and not is_done:
                    yield Due(photograph, row, kind, offered, files, known)

    def _write(self, sidecar: Sidecar, due: Due, left: set[str]) -> dict[str, str]:
        """Offer it each of the row's captions, and give those that it took."""
        row, known, written = due.row, due.known, {}
        with self.table.changing:
            for code in dict.fromkeys((*due.offered, *row.entries, *known.written)):
                if code not in row.entries and code in known.written:
                    written[code] = known.written[code]  # a deleted row's words stay in it
                    continue
                entry, history = row.entries.get(code, EMPTY), row.history.get(code, [])
                drafts = {past.draft if past.author == PERSON else past.text for past in history}
                ours = {known.written.get(code, ""), *(left if known.name != row.name else ())}
                # Words that the row once had may be ours, or a person's choice in another table.
                # They are replaced only after a decision or a kill, or in an outdated sidecar.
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
        found = {paths.path(r.name): r for r in self.table.rows if r.sidecars and r not in rows}
        pairs = zip(found.items(), fingerprints(found), strict=True)
        return {path: row for (path, row), picture in pairs if picture == row.picture}

    def _store(self, states: Iterable[tuple[Due, Known]]) -> None:
        with self.table.changing, self.table.record.saving():
            for due, known in states:
                self.table.record.note(due.row, sidecars={due.kind: known})


def _stamps(photograph: Path, files: Iterable[Path]) -> list[str]:
    """The stamps of the files and of the photograph, in which a person may write a caption."""
    return [stamp_of(photograph), *sorted(filter(None, map(stamp_of, files)))]


def _captions(row: Row) -> list[Any]:
    return [[code, e.text, e.mark, e.author] for code, e in sorted(row.entries.items())]
