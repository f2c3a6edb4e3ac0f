"""Find each photograph's row: by its path however that is spelt, or else by its content."""

import hashlib
import os
import posixpath
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from didascalia.collection.entry import REPLACED, Entry
from didascalia.collection.files import stamp_of
from didascalia.collection.record import Row
from didascalia.collection.table import CaptionTable
from didascalia.utils.errors import some
from didascalia.utils.progress import Progress, log

Located = dict[Path, Row]


def picture_digest(path: Path) -> str:
    """Of a JPEG or PNG without its metadata, so that a new keyword makes no new photograph."""
    try:
        with path.open("rb") as file:
            start = file.read(8)
            file.seek(
                2 if start.startswith(b"\xff\xd8") else 8 if start.startswith(b"\x89PNG") else 0
            )
            digest = hashlib.sha256()
            if file.tell() == 8:
                while len(head := file.read(8)) == 8:
                    chunk = file.read(min(int.from_bytes(head[:4]) + 4, path.stat().st_size))
                    digest.update(chunk if head[4:] in (b"IHDR", b"PLTE", b"IDAT") else b"")
            else:
                while file.tell() and b"\xff\xe0" <= (head := file.read(4))[:2] <= b"\xff\xfe":
                    file.seek(max(int.from_bytes(head[2:]) - 2, 0), os.SEEK_CUR)
                digest = hashlib.file_digest(file, "sha256")
    except OSError:
        return ""  # captioning it says why
    return "p" + digest.hexdigest()[:15]  # the letter keeps it from being taken for a number


def identify(row: Row, path: Path) -> None:
    """Note which photograph the row is about."""
    row.stamp, row.digest = stamp_of(path), picture_digest(path)


class Paths:
    """Between photographs' paths and their names in a table, quickly enough for many thousands."""

    def __init__(self, table: Path) -> None:
        self.home = os.path.abspath(table.parent)  # noqa: PTH100
        self._prefix = cache(
            lambda folder: (
                f"{Path(os.path.relpath(folder or '.', self.home)).as_posix()}/".removeprefix("./")
            )
        )
        self._real = cache(lambda folder: os.path.realpath(self.path(folder)))

    def name(self, photograph: Path) -> str:
        """Its path from the table's folder."""
        folder, file = os.path.split(photograph)
        return self._prefix(folder) + file

    def path(self, name: str) -> Path:
        """Where a name leads."""
        return Path(os.path.normpath(Path(self.home, name.replace("\\", "/"))))

    def place(self, name: str) -> str:
        """The same for names that differ only in the links and dots on the way."""
        folder, file = posixpath.split(name.replace("\\", "/"))
        return f"{self._real(folder)}/{file}"

    def key(self, name: str) -> str:
        """`place`, whatever its case and its form of accents."""
        return unicodedata.normalize("NFC", self.place(name)).casefold()


def locate(table: CaptionTable, names: dict[Path, str]) -> Located:
    """Each photograph's row, which is a new one if the table has none. Moved rows are renamed."""
    paths = Paths(table.path)
    named = _by_name(table, paths, names)
    located = {p: row for p, row in named.items() if row.stamp and row.stamp == stamp_of(p)}
    if len(located) < len(names):
        located |= _settle(
            table, paths, {p: n for p, n in names.items() if p not in located}, named
        )
    found = set(located.values())
    absent = [r.name for r in table.rows if r not in found and r.has_persons_work()]
    if missing := [name for name in absent if not paths.path(name).exists()]:
        table.warn(
            f"{table.path} has people's work on photographs that are not there: {some(missing)}. "
            "If they were moved, name their new folder too."
        )
    return {photograph: located.get(photograph) or Row(name) for photograph, name in names.items()}


def _by_name(table: CaptionTable, paths: Paths, names: dict[Path, str]) -> Located:
    spelt, named = defaultdict(list), Located()
    for row in table.rows:
        spelt[paths.key(row.name)].append(row)
    taken, doubled = set(), []
    for photograph, name in names.items():
        rows = [
            row
            for row in spelt[paths.key(name)]
            if row not in taken
            # Where case tells two files apart, each has its own row.
            and (
                row.name == name
                or not (path := paths.path(row.name)).exists()
                or path.samefile(photograph)
            )
        ]
        if len(rows) > 1:
            # The row that the record knows; or else the one that a person has worked on.
            rows.sort(
                key=lambda r: (
                    r.name != name or not r.stamp,
                    not r.has_persons_work(),
                    not r.entries,
                    r.name != name,
                )
            )
            doubled += [f"{row.name} (used: {rows[0].name})" for row in rows[1:] if row.entries]
        if rows:
            taken.add(named.setdefault(photograph, rows[0]))
    if doubled:
        table.warn(f"{table.path} has a second row for a photograph: {some(doubled)}. Keep one.")
    return named


def _settle(table: CaptionTable, paths: Paths, names: dict[Path, str], named: Located) -> Located:
    """The rows of photographs that are new to the record, or whose files have changed."""
    placed = set(named.values())
    lost = [row for row in table.rows if row not in placed and not paths.path(row.name).exists()]
    # New photographs are read later, as they are captioned, unless one could be a lost row's.
    unread = [path for path in names if path in named]
    if lost or any(named[path].digest for path in unread):
        unread = [*names]
    stamps, digests = {}, {}
    for path in Progress("photographs read", len(unread), iterable=unread):
        stamps[path], digests[path] = stamp_of(path), picture_digest(path)
    located = {
        p: named[p]
        for p in unread
        if p in named and (not named[p].digest or digests[p] in ("", named[p].digest))
    }
    changed = {p: named[p] for p in unread if p in named and p not in located}

    loose = defaultdict(list)
    for row in (*lost, *changed.values()):
        loose[row.digest].append(row)
    moved: Located = {}
    waiting = [path for path in unread if path not in located and digests[path]]
    for same_name in (True, False):  # copies of one picture keep their own rows
        for path in waiting:
            rows = [
                r
                for r in loose[digests[path]]
                if not same_name or _file(r.name) == _file(names[path])
            ]
            if rows and path not in moved:
                moved[path] = max(
                    rows, key=lambda r: (_shared_end(r.name, names[path]), bool(r.entries))
                )
                loose[digests[path]].remove(moved[path])
    guessed = _by_folder(
        loose[""], {p: names[p] for p in waiting if p not in moved and p not in named}
    )
    if guessed:
        pairs = (f"{row.name} -> {names[path]}" for path, row in guessed.items())
        table.warn(
            f"{table.path}: rows were matched by file names alone. Check that: {some(pairs)}."
        )
    moved |= guessed

    gone, replaced = set(moved.values()), {}
    in_use = {row.name for row in table.rows}
    for path, row in changed.items():
        if row not in gone and path in moved:  # another row's photograph has taken its place
            while row.name in in_use:
                row.name = "{} (replaced){}".format(*posixpath.splitext(row.name))
        elif row not in gone:
            replaced[path] = row
    for path, row in moved.items():
        row.name = names[path]
    located |= moved | replaced
    for path, row in located.items():
        row.stamp, row.digest = stamps[path], digests[path] or row.digest
    _put_aside(table, [row for row in replaced.values() if row.entries])
    table.store([*located.values(), *changed.values()])
    if count := sum(bool(row.entries) for row in moved.values()):
        log.info(f"{count:,} rows of {table.path} followed their photographs to new names.")
    return {p: located.get(p) or Row(names[p], digests[p], stamp=stamps[p]) for p in unread}


def _by_folder(rows: list[Row], names: dict[Path, str]) -> Located:
    """Rows without a digest go to the one folder that has most of their folder's file names."""
    homes: dict[str, dict[str, Path]] = defaultdict(dict)  # by file name, and then by folder
    for path, name in names.items():
        homes[_file(name)][posixpath.dirname(name)] = path
    folders, located = defaultdict(list), {}
    for row in rows:
        folders[posixpath.dirname(row.name.replace("\\", "/"))].append(row)
    for old, members in folders.items():
        counts = Counter(home for row in members for home in homes[_file(row.name)])
        ranked = sorted(((n, _shared_end(old, home)), home) for home, n in counts.items())
        if (
            ranked
            and 2 * ranked[-1][0][0] > len(members)
            and [r for r, _ in ranked].count(ranked[-1][0]) == 1
        ):
            for row in members:
                if ranked[-1][1] in homes[_file(row.name)]:
                    located[homes[_file(row.name)].pop(ranked[-1][1])] = row
    return located


def _put_aside(table: CaptionTable, rows: list[Row]) -> None:
    """A replaced photograph is captioned again. A person's words stay, with a warning."""
    if rows:
        table.put(
            [
                (
                    row,
                    code,
                    Entry(warning=entry.warning)
                    if row.is_machines(code)
                    else entry.warned(REPLACED),
                )
                for row in rows
                for code, entry in row.entries.items()
            ]
        )
        table.warn(
            f"These photographs have changed: {some(row.name for row in rows)}. A model's captions "
            f"of them are written anew. Others stay in {table.path}, marked under `_warning`."
        )


def _file(name: str) -> str:
    return unicodedata.normalize("NFC", posixpath.basename(name.replace("\\", "/"))).casefold()


def _shared_end(one: str, other: str) -> int:
    """How many of their last folders and names two paths have in common."""
    parts = [name.replace("\\", "/").split("/")[::-1] for name in (one, other)]
    return len(os.path.commonprefix(parts))  # noqa: RUF071
