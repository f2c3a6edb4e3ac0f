"""Find each photograph's row: by its path however that is spelt, or else by its content."""

import hashlib
import os
import posixpath
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from didascalia.collection.entry import REPLACED, Entry
from didascalia.collection.record import Row
from didascalia.collection.table import CaptionTable
from didascalia.errors import some
from didascalia.progress import Progress, log
from didascalia.storage.files import stamp_of

Located = dict[Path, Row]


def picture_digest(path: Path) -> str:
    """A digest of a JPEG or PNG without its metadata, so that a new keyword changes nothing."""
    try:
        content = path.read_bytes()
    except OSError:
        return ""  # captioning it says why
    digest, start = hashlib.sha256(), 0
    if content.startswith(b"\x89PNG"):
        start = 8
        while start < len(content):
            end = start + 12 + int.from_bytes(content[start : start + 4])
            if content[start + 4 : start + 8] in (b"IHDR", b"PLTE", b"IDAT"):
                digest.update(content[start:end])
            start = end
    elif content.startswith(b"\xff\xd8"):
        start = 2
        while b"\xff\xe0" <= content[start : start + 2] <= b"\xff\xfe":  # APPn, or a comment
            start += 2 + int.from_bytes(content[start + 2 : start + 4])
    digest.update(memoryview(content)[start:])
    return "p" + digest.hexdigest()[:15]  # the letter keeps it from being taken for a number


def identify(row: Row, path: Path) -> None:
    """Note which photograph the row is about."""
    row.stamp, row.digest = stamp_of(path), picture_digest(path)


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
    paths = Paths(table.path)
    named = _by_name(table, paths, names)
    located = {p: row for p, row in named.items() if row.stamp and row.stamp == stamp_of(p)}
    if len(located) == len(names) == len(table.rows):  # nothing is new, changed or absent
        return located
    if unsettled := {path: name for path, name in names.items() if path not in located}:
        located |= _settle(table, paths, unsettled, named)
    found = set(located.values())
    absent = [r.name for r in table.rows if r not in found and r.has_persons_work()]
    if missing := [name for name in absent if not paths.path(name).exists()]:
        table.warn(
            f"{table.path} has people's work on photographs that are not there: {some(missing)}. "
            "If they were moved, name their new folder too."
        )
    return {photograph: located.get(photograph) or Row(name) for photograph, name in names.items()}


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
            rows.sort(key=lambda r: r.name != name or not r.stamp)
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
    located, changed = Located(), Located()
    for path, row in ((path, named[path]) for path in unread if path in named):
        is_same = not row.digest or digests[path] in ("", row.digest)
        (located if is_same else changed)[path] = row

    waiting = {path: names[path] for path in unread if path not in located and digests[path]}
    moved = _by_digest([*lost, *changed.values()], waiting, digests)
    new = {path: name for path, name in waiting.items() if path not in moved and path not in named}
    if guessed := _by_folder([row for row in lost if not row.digest], new):
        pairs = some(f"{row.name} -> {names[path]}" for path, row in guessed.items())
        table.warn(f"{table.path}: rows were matched by file names alone. Check that: {pairs}.")
    moved |= guessed
    for path, row in _moved_along(paths, lost, moved).items():
        if path in new and path not in moved:  # and changed as well
            changed[path], row.name = row, names[path]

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


def _by_digest(rows: list[Row], names: dict[Path, str], digests: dict[Path, str]) -> Located:
    """Among copies of one picture, a row goes to the one whose path ends most like its own."""
    located = Located()
    for depth in (4, 3, 2, 1, 0):
        taken, free = set(located.values()), defaultdict(list)
        for row in sorted(rows, key=lambda row: bool(row.entries)):
            if row not in taken:
                free[row.digest, *_backwards(row.name)[:depth]].append(row)
        for path, name in names.items():
            if path not in located and (found := free[digests[path], *_backwards(name)[:depth]]):
                located[path] = found.pop()
    return located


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
        if not ranked or (len(ranked) > 1 and ranked[-2][0] == ranked[-1][0]):
            continue
        (count, _), best = ranked[-1]
        for row in members if 2 * count > len(members) else ():
            if best in homes[_file(row.name)]:
                located[homes[_file(row.name)].pop(best)] = row
    return located


def _moved_along(paths: Paths, lost: list[Row], moved: Located) -> Located:
    """Where the rows that are still lost would be, since their whole folder was renamed."""
    homes, found = defaultdict(set), set(moved.values())
    for path, row in moved.items():
        homes[paths.path(row.name).parent].add(path.parent)
    located = {}
    for row in lost:
        old = paths.path(row.name)
        if row not in found and len(homes[old.parent]) == 1 and not old.parent.exists():
            located[min(homes[old.parent]) / old.name] = row
    return located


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
    """Where only case or accents tell two files apart, each still has its own row."""
    return not path.exists() or path.samefile(photograph)


def _backwards(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")[::-1]


def _file(name: str) -> str:
    return _backwards(name)[0]


def _shared_end(one: str, other: str) -> int:
    """How many of their last folders two paths have in common."""
    return len(os.path.commonprefix([_backwards(one), _backwards(other)]))  # noqa: RUF071
