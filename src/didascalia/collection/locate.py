"""Find each photograph's row: by its picture, and by its path however that is spelt."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

from didascalia.collection.entry import Entry
from didascalia.collection.record import Row
from didascalia.collection.table import CaptionTable
from didascalia.errors import DidascaliaError, some
from didascalia.images.fingerprint import fingerprints, renewed_fingerprints
from didascalia.progress import log
from didascalia.storage.spreadsheets import REPLACED

Located = dict[Path, Row]


class Paths:
    """Between photographs' paths and their names in a table, quickly enough for many thousands."""

    def __init__(self, table: Path) -> None:
        self.home = os.path.abspath(table.parent)  # noqa: PTH100
        self._relative = cache(lambda at: Path(os.path.relpath(at or ".", self.home)).as_posix())
        self._real = cache(lambda folder: os.path.realpath(self.path(folder)))

    def name(self, photograph: Path) -> str:
        """The photograph's path from the table's folder."""
        folder = str(photograph).removesuffix(file := photograph.name)
        return f"{self._relative(folder)}/{file}".removeprefix("./")

    def path(self, name: str) -> Path:
        """Where a name leads."""
        return Path(os.path.normpath(Path(self.home, name.replace("\\", "/"))))

    def place(self, name: str) -> str:
        """A key that is equal for names that reach one file through different links or `..`."""
        folder, slash, file = name.replace("\\", "/").rpartition("/")
        return f"{self._real(folder + slash)}/{file}"

    def key(self, name: str) -> str:
        """`place`, whatever its case and its form of accents."""
        return unicodedata.normalize("NFC", self.place(name)).casefold()


def locate(table: CaptionTable, names: dict[Path, str]) -> Located:
    """Each photograph's row, which is a new one if the table has none. Moved rows are renamed."""
    paths, pictures = Paths(table.path), dict(zip(names, fingerprints(names), strict=True))
    before = {row: (row.name, row.picture) for row in table.rows}
    if {row.picture for row in table.rows} - {"", *pictures.values()}:
        renewed = renewed_fingerprints(names)
        for row in table.rows:
            row.picture = renewed.get(row.picture, row.picture)
    named = _by_name(table, paths, names)
    located = {p: r for p, r in named.items() if not r.picture or pictures[p] in ("", r.picture)}
    waiting = {path: name for path, name in names.items() if path not in located}
    moved = _by_picture(table, paths, waiting, pictures)
    followed, placed = set(moved.values()), {*named.values(), *moved.values()}
    lost = [row for row in table.rows if row not in placed and not paths.path(row.name).exists()]
    new = {path: name for path, name in waiting.items() if path not in moved and path not in named}
    _refuse_to_guess(table, lost, [*new.values()])
    for path, row in _moved_along(paths, lost, moved).items():
        if path in new:  # it was moved, and its picture changed too
            named[path], row.name = row, names[path]

    in_use, replaced = {row.name for row in table.rows}, Located()
    for path, row in named.items():
        if path in moved and row not in followed:  # another row's photograph has taken its place
            while row.name in in_use:
                row.name = "{} (replaced){}".format(*posixpath.splitext(row.name))
        elif path in waiting and row not in followed:
            replaced[path] = row
    for path, row in moved.items():
        row.name = names[path]
    located |= moved | replaced
    with table.changing, table.record.saving(at_once=True):  # a half-saved swap would double a name
        _put_aside(table, [row for row in replaced.values() if row.entries])
        for path, row in located.items():
            row.picture = pictures[path] or row.picture
        for row in (row for row in before if before[row] != (row.name, row.picture)):
            table.record.note(row)
    if count := sum(bool(row.entries) for row in followed):
        log.info(f"{count:,} rows of {table.path} followed their photographs to new names.")
    if missing := [
        r.name for r in lost if r.has_persons_work() and not paths.path(r.name).exists()
    ]:
        table.warn(
            f"{table.path} has people's work on photographs that are not there: {some(missing)}. "
            "If they were moved, name their new folder too."
        )
    return {path: located.get(path) or Row(name, pictures[path]) for path, name in names.items()}


def _by_name(table: CaptionTable, paths: Paths, names: dict[Path, str]) -> Located:
    exact = {row.name: row for row in table.rows}
    if len(exact) == len(table.rows) and exact.keys() <= {*names.values()}:  # as it usually is
        return {photograph: exact[name] for photograph, name in names.items() if name in exact}
    spelt, named = defaultdict(list), Located()
    for row in table.rows:
        spelt[paths.key(row.name)].append(row)
    taken, doubled = set(), []
    for photograph, name in names.items():
        rows = [row for row in spelt[paths.key(name)] if row not in taken]
        rows = [r for r in rows if r.name == name or _may_mean(paths.path(r.name), photograph)]
        if len(rows) > 1:
            # First the row that the record knows, and then one that a person has worked on.
            rows.sort(key=lambda r: (not r.has_persons_work(), not r.entries, r.name != name))
            rows.sort(key=lambda r: r.name != name or not r.picture)
            doubled += [f"{row.name} (used: {rows[0].name})" for row in rows[1:] if row.entries]
        if rows:
            taken.add(named.setdefault(photograph, rows[0]))
    if doubled:
        table.warn(f"{table.path} has a second row for a photograph: {some(doubled)}. Keep one.")
    return named


def _by_picture(
    table: CaptionTable, paths: Paths, names: dict[Path, str], pictures: dict[Path, str]
) -> Located:
    """The rows whose photographs were moved to one of these paths.

    Among copies of one picture, a row goes to the one whose path ends most like its own.
    """
    wanted, located = {pictures[path] for path in names} - {""}, Located()
    rows = [row for row in table.rows if row.picture in wanted]
    now = fingerprints(paths.path(row.name) for row in rows)
    rows = [row for row, picture in zip(rows, now, strict=True) if picture != row.picture]
    for depth in (4, 3, 2, 1, 0) if rows else ():
        taken, free = set(located.values()), defaultdict(list)
        for row in sorted(rows, key=lambda row: bool(row.entries)):
            if row not in taken:
                free[row.picture, *_backwards(row.name)[:depth]].append(row)
        for path, name in names.items():
            if path not in located and (found := free[pictures[path], *_backwards(name)[:depth]]):
                located[path] = found.pop()
    return located


def _moved_along(paths: Paths, lost: list[Row], moved: Located) -> Located:
    """The new paths of lost rows whose folder is gone, if its other photographs went to one."""
    homes = defaultdict(set)
    for path, row in moved.items():
        homes[paths.path(row.name).parent].add(path.parent)
    return {
        min(homes[old.parent]) / old.name: row
        for row in lost
        if len(homes[(old := paths.path(row.name)).parent]) == 1 and not old.parent.exists()
    }


def _refuse_to_guess(table: CaptionTable, lost: list[Row], new: list[str]) -> None:
    """Refuse a lost row that only its file name ties to a new photograph. Cameras reuse names."""
    files = {_backwards(name)[0]: name for name in new} if lost else {}
    for row in (row for row in lost if row.entries and not row.picture):
        if name := files.get(_backwards(row.name)[0]):
            raise DidascaliaError(
                f"{table.path}: {row.name} is not there, and has no fingerprint to tell whether it "
                f"is now {name}. If so, correct the folder under `image`, as with Replace All. "
                "If not, name another --output."
            )


def _put_aside(table: CaptionTable, rows: list[Row]) -> None:
    """A replaced photograph is captioned again. A person's words stay, with a warning."""
    changes = []
    for row in rows:
        for code, entry in row.entries.items():
            kept = Entry(warning=entry.warning) if row.is_machines(code) else entry.warned(REPLACED)
            changes.append((row, code, kept))
    if changes:
        table.put(changes)
        table.warn(
            f"These photographs have changed: {some(row.name for row in rows)}. A model's captions "
            f"of them are written anew. Others stay in {table.path}, marked under `_warning`."
        )


def _may_mean(path: Path, photograph: Path) -> bool:
    """Whether a row's path may mean the photograph, which it does not if it is another file."""
    return not path.exists() or path.samefile(photograph)


def _backwards(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")[::-1]
