"""What is costly to get again, kept outside any study."""

import hashlib
import json
import os
import re
import socket
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from didascalia.errors import DidascaliaError
from didascalia.progress import Progress, log
from didascalia.settings.machine import machine
from didascalia.storage.files import digest, file_digest

SCRATCH_VARIABLE = "DIDASCALIA_SCRATCH_CACHE"
T = TypeVar("T")


def computed_cache() -> Path:
    """The folder for what is computed, not downloaded. `didascalia verify` names an empty one."""
    return Path(os.environ.get(SCRATCH_VARIABLE) or machine().cache)


def prepared(identity: Any, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """Part of a model, in the form that loads quickest. A missing or damaged file is written."""
    file = computed_cache() / "prepared" / f"{digest(identity)[:16]}.v1"
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        with suppress(DidascaliaError, FileNotFoundError):
            return read(file)
        write(file)
        return read(file)


class Store:
    """A table of bytes by key, shared by processes. A finished `put` survives a kill.

    SQLite's locks may not reach other hosts of a network file system. So each host writes a file
    of its own, and only reads the others'.
    """

    def __init__(self, path: Path) -> None:
        self.shared, host = path, re.sub(r"[^\w-]", "_", socket.gethostname())
        self.path = path.with_suffix(f".{host}.sqlite")
        path.parent.mkdir(parents=True, exist_ok=True)

    @classmethod
    def named(cls, kind: str, identity: Any, version: int, root: Path | None = None) -> "Store":
        """The table of one component. `identity` is all that shapes a value, besides its key."""
        name = f"{digest(identity)[:16]}.v{version}.sqlite"
        return cls((root or computed_cache()) / kind / name)

    def memoize(
        self, keys: Iterable[str], compute: Callable[[list[str]], Iterable[Mapping[str, bytes]]]
    ) -> dict[str, bytes]:
        """The value of each key. `compute` gets the distinct keys that have none yet.

        It yields batches of entries, each stored before the next, and may leave a key out.
        A value must not depend on its batch, or a result would depend on what the cache held.
        """
        distinct = list(dict.fromkeys(keys))
        values = self.get(distinct)
        if missing := [key for key in distinct if key not in values]:
            for batch in compute(missing):
                self.put(batch)
                values.update(batch)
        return values

    def lock(self, work: Any = None) -> FileLock:
        """Hold this around `memoize` where two jobs would both pay for the same `work`."""
        return FileLock(self.shared.with_suffix(f".{digest(work)[:8]}.lock"))

    def files(self) -> list[Path]:
        """The cache files that exist: other hosts' first, and this host's last."""
        found = self.path.parent.glob(f"{self.shared.stem}.*sqlite")
        return sorted(found, key=lambda file: (file == self.path, file))

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The entries for those keys that have one. A damaged row counts as none."""
        query = "SELECT key, CAST(value AS BLOB), CAST(checksum AS BLOB) FROM rows"
        query += " WHERE key IN (SELECT value FROM json_each(?))"
        return {
            key: value
            for key, value, checksum in self.select("rows", query, [(json.dumps([*keys]),)])
            if value is not None and checksum == _checksum(key, value)
        }

    def select(self, table: str, query: str, arguments: Sequence[Any] = ((),)) -> list[Any]:
        """What `query` finds for each of `arguments`, in every host's file that has the table."""
        rows: list[Any] = []
        for file in self.files():
            with self._transaction() if file == self.path else _reading(file) as database:
                if database.execute(f"PRAGMA table_info({table})").fetchall():
                    rows += (row for each in arguments for row in database.execute(query, each))
        return rows

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Add or replace entries, all or none."""
        if entries:
            rows = [(key, value, _checksum(key, value)) for key, value in entries.items()]
            with self._transaction() as database:
                database.executemany("REPLACE INTO rows VALUES (?, ?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value, checksum)"
                )
                database.execute("BEGIN")
                yield database
        except sqlite3.DatabaseError as error:
            raise DidascaliaError(
                f"{self.path}: {error}. Free some disk space or, if the file is damaged, "
                "move it away; then run the same command again."
            ) from None


@contextmanager
def _reading(file: Path) -> Iterator[sqlite3.Connection]:
    """Another host's file, without its locks. The checksums catch a row that is being written."""
    address = f"{file.absolute().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        try:
            yield database
        except sqlite3.DatabaseError as error:
            log.warning(f"{file} is passed over: {error}.")


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + b"\0" + value).digest()[:16]


def remembered_digests(
    paths: Iterable[Path], compute: Callable[[Path], str] = file_digest, table: str = "digests"
) -> list[str]:
    """Each file's SHA-256, or the `table`'s own digest, computed again only if it was touched."""
    stats = [(path, _status(path)) for path in paths]
    stamps = [
        f"{s.st_dev} {s.st_ino} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" if s else str(path)
        for path, s in stats
    ]
    store = Store(machine().cache / f"{table}.v1.sqlite")
    known, settled = store.get(stamps), {}
    new = {stamp: file for stamp, file in zip(stamps, stats, strict=True) if stamp not in known}
    try:
        for stamp, (path, stat) in Progress("files read", len(new), iterable=new.items()):
            known[stamp] = compute(path).encode()
            # A file written this instant could change again under the same stamp.
            if stat and known[stamp] and time.time() - stat.st_ctime > 2:
                settled[stamp] = known[stamp]
    finally:
        store.put(settled)
    return [known[stamp].decode() for stamp in stamps]


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None  # reading it says why


def folder_digest(folder: Path) -> str:
    """One digest of the names and bytes of a folder's files, but for the hidden ones."""
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = [file for file in found if not any(part.startswith(".") for part in file.parts)]
    return digest([[*map(str, files)], remembered_digests(folder / file for file in files)])
