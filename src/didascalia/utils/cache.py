"""What is costly to get again, kept outside any study."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import file_digest
from didascalia.utils.machine import machine


class Store:
    """A table of bytes by key, shared by processes. A finished `put` survives a kill."""

    def __init__(self, name: str, version: int = 1) -> None:
        self.path = machine().cache / f"{name}.v{version}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The entries for those keys that have one."""
        with self._transaction() as database:
            query = "SELECT key, value FROM entries WHERE key = ?"
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Add or replace entries, all or none."""
        if entries:
            with self._transaction() as database:
                database.executemany("REPLACE INTO entries VALUES (?, ?)", entries.items())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value)")
                database.execute("BEGIN")
                yield database
        except sqlite3.DatabaseError as error:
            raise DidascaliaError(
                f"{self.path}: {error}. Free some disk space or, if the file is damaged, "
                "move it away; then run the same command again."
            ) from None


def remembered_digests(paths: Iterable[Path]) -> list[str]:
    """Each file's SHA-256, read again only when the file was touched."""
    stats = [(path, path.stat()) for path in paths]
    stamps = [
        f"{s.st_dev} {s.st_ino} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for _, s in stats
    ]
    store = Store("digests")
    known, settled = store.get(stamps), {}
    for stamp, (path, stat) in zip(stamps, stats, strict=True):
        if stamp not in known:
            known[stamp] = file_digest(path).encode()
            # A file written this instant could change again under the same stamp.
            if time.time() - stat.st_ctime > 2:
                settled[stamp] = known[stamp]
    store.put(settled)
    return [known[stamp].decode() for stamp in stamps]
