"""Where people's work is kept: a line of JSON for each event, in a file that only grows."""

import getpass
import json
import shutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from filelock import FileLock

from didascalia.data.readers.decoding import decode
from didascalia.data.readers.json_files import parse_json
from didascalia.progress import log
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import (
    append_bytes,
    atomic,
    check_folder,
    check_format,
    content_of,
    stamp_of,
)

REVIEWS = Path("reviews")
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Journal:
    """The file. The user owns it, and may edit it or merge it with git."""

    def __init__(self, path: Path, version: int, encoding: str | None = None) -> None:
        self.path, self.version, self.encoding = path, version, encoding
        self._can_append = True

    def read(self) -> list[tuple[int, dict[str, Any]]]:
        """Each line, with its number."""
        lines = parse_json(self.path, self._text())
        for number, line in lines:
            check_format(f"{self.path}, line {number}", line, self.version)
        return lines

    def append(self, lines: Iterable[dict[str, Any]], at_once: bool = False) -> None:
        """Add lines. With `at_once`, a kill leaves all of them or none."""
        check_folder(self.path)
        if self._can_append and not at_once:
            append_bytes(self.path, self._format(lines).encode())
        else:
            self.replace(lines, after=self._text())

    def replace(self, lines: Iterable[dict[str, Any]], after: str = "") -> None:
        """Write the whole file anew."""
        with atomic(self.path.resolve()) as new:
            new.write_bytes(f"{after.rstrip()}\n{self._format(lines)}".lstrip().encode())
            with suppress(FileNotFoundError):
                shutil.copymode(self.path, new)
        self._can_append = True

    def _format(self, lines: Iterable[dict[str, Any]]) -> str:
        return "".join(_encode({"format": self.version} | line) + "\n" for line in lines)

    def _text(self) -> str:
        content, guesses = content_of(self.path), list[str]()
        whole, _, last = content.rpartition(b"\n")
        if b"\0" not in last and last.count(b"{") > last.count(b"}") and not _is_json(last):
            log.warning(f"{self.path}: its last line was cut short, and is left out: {last[:99]!r}")
            content = whole
        text, encoding = decode(self.path, content, self.encoding, guesses)
        for guess in guesses:
            log.warning(guess)
        self._can_append = not last and (not content or encoding.lower() in ("ascii", "utf-8"))
        return text


def _is_json(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return json.loads(line.decode(errors="replace")) is not None
    return False


def reviewer() -> str:
    """Who is deciding."""
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "a reviewer"


class Decision(Settings, ABC):
    """What a person made of a text about a photograph."""

    format: int
    image: str  # the photograph's name at the time
    picture: str = ""  # its fingerprint
    who: str = ""
    when: str = ""
    sheet: str = ""  # the export and the file that it came from, if it was imported
    unkeyed: ClassVar[frozenset[str]] = frozenset({"format", "image", "who", "when", "sheet"})

    @abstractmethod
    def key(self) -> Hashable:
        """What it is about."""

    @abstractmethod
    def value(self) -> Any:
        """What was decided. None withdraws the decision before it."""


Kind = TypeVar("Kind", bound=Decision)


class Decisions(Generic[Kind]):
    """A journal of one kind of decision, which several processes may write. The last one counts."""

    def __init__(self, path: Path, kind: type[Kind]) -> None:
        self.path, self.kind = path, kind
        self.journal = Journal(path, kind.model_fields["format"].default)
        self.lines: list[Kind] = []
        self.history: dict[Any, list[Kind]] = defaultdict(list)
        self._lock, self._stamp = FileLock(path.with_name(f".{path.name}.lock")), ""
        self.reload()

    def key_of(self, line: Kind) -> Hashable:
        """What a line is about today."""
        return line.key()

    def value(self, key: Hashable) -> Any:
        """The decision that stands, or None."""
        return lines[-1].value() if (lines := self.history.get(key)) else None

    def reload(self) -> None:
        """Read the file again if another process has changed it."""
        if (stamp := stamp_of(self.path)) != self._stamp:
            found = self.journal.read()
            lines = [validate(self.kind, line, f"{self.path}, line {n}") for n, line in found]
            self.lines, self.history, self._stamp = [], defaultdict(list), stamp
            self._take(lines)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the file against other writers, and read the lines that they have added."""
        if self._stamp:
            check_folder(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            self.reload()
            yield

    def add(self, lines: Iterable[Kind]) -> None:
        """Sign them and store them, all or none."""
        signed = {"who": reviewer(), "when": datetime.now(UTC).isoformat(timespec="seconds")}
        if lines := [line.model_copy(update=signed) for line in lines]:
            with self.lock():
                self.journal.append(map(stored, lines), at_once=len(lines) > 1)
                self._stamp = stamp_of(self.path)
                self._take(lines)

    def _take(self, lines: Sequence[Kind]) -> None:
        self.lines += lines
        for line in lines:
            self.history[self.key_of(line)].append(line)


def stored(line: Decision) -> dict[str, Any]:
    """As its journal holds it."""
    return line.model_dump(exclude={"format"}, exclude_defaults=True)
