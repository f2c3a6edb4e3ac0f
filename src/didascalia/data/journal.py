"""A file of people's decisions: a line of JSON for each, which the user owns and may edit."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import parse_json
from didascalia.errors import DidascaliaError
from didascalia.progress import log
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import append_bytes, check_format, stamp_of, write_text

REVIEWS = Path("reviews")
Line = TypeVar("Line", bound=Settings)


class Journal(ABC, Generic[Line]):
    """Lines are only ever added, and a later one outranks an earlier."""

    def __init__(self, path: Path, kind: type[Line]) -> None:
        """The default of `kind`'s field `format` is the newest that it reads."""
        self.path, self.kind = path, kind
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._stamp, self._can_append = "", True
        self.reload()

    @abstractmethod
    def _start_over(self, lines: list[Line]) -> None:
        """Forget what was taken, since the whole file's `lines` are about to be."""

    @abstractmethod
    def _take(self, line: Line) -> None:
        """Bring one more line into what is known."""

    def reload(self) -> None:
        """Read the file again if another process has changed it."""
        if (stamp := stamp_of(self.path)) == self._stamp:
            return
        (text, encoding), lines = self._text(), []
        for number, stored in parse_json(self.path, text):
            place = f"{self.path}, line {number}"
            check_format(place, stored, self.kind.model_fields["format"].default)
            lines.append(validate(self.kind, stored, place))
        self._start_over(lines)
        for line in lines:
            self._take(line)
        self._stamp = stamp
        self._can_append = encoding.lower() in ("ascii", "utf-8") and text.endswith("\n")

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Whoever holds it sees every earlier line, though a page and an import work at once."""
        if self._stamp and not self.path.parent.is_dir():
            raise DidascaliaError(f"{self.path} was moved. Stop this command, and run it again.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            self.reload()
            yield

    def add(self, lines: Iterable[Line]) -> None:
        """Add to the file, all or none."""
        if not (lines := list(lines)):
            return
        text = "".join(json.dumps(line.model_dump(), ensure_ascii=False) + "\n" for line in lines)
        with self.lock():
            if self._can_append and len(lines) == 1:  # one small write, which no kill can tear
                append_bytes(self.path, text.encode())
            else:
                write_text(self.path.resolve(), f"{self._text()[0].rstrip()}\n{text}".lstrip())
            self._stamp, self._can_append = stamp_of(self.path), True
            for line in lines:
                self._take(line)

    def _text(self) -> tuple[str, str]:
        guesses: list[str] = []
        found = read_text(self.path, notes=guesses) if self.path.exists() else ("", "utf-8")
        for guess in guesses:
            log.warning(guess)
        return found
