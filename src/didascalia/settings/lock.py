"""params.lock: what each `auto`, `latest`, default and hub name of a study stood for."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.errors import DidascaliaError

LOCK_FILE = Path("params.lock")


class Pin(NamedTuple):
    """A locked value that a machine may be unable to give, and how to find what it does give."""

    study: str
    name: str
    value: Any
    find: Callable[[], Any]

    def mismatch(self) -> str | None:
        """A message, if this machine gives something else."""
        if (found := self.find()) == self.value or self.value is None:
            return None
        return (
            f"{LOCK_FILE} has `{self.name}: {self.value}`, and this machine has "
            f"{'none' if found is None else f'`{found}`'}. Give it the same (see local.yaml), or "
            "get the outputs with `dvc pull`. To compute with what it has, run "
            f"`didascalia lock --study {self.study} --update {shlex.quote(self.name)}`."
        )


class Lock:
    """One study's entries. A command that has no study uses an empty one."""

    def __init__(
        self,
        study: str = "",
        stored: Mapping[str, Any] = {},
        online: bool = True,
        update: Sequence[str] = (),
    ) -> None:
        """Entries whose names contain a word of `update` are settled afresh."""
        self.study, self.stored, self.online, self.update = study, dict(stored), online, update
        self.entries = {name: v for name, v in self.stored.items() if not self.is_updated(name)}
        self.used: dict[str, Any] = {}  # what today's settings asked for; None if unknown as yet
        self.pins: dict[str, Pin] = {}
        self.compute: Any = None  # the study's resolved `Compute`, which decides its precision

    def is_updated(self, name: str) -> bool:
        """Whether the user asked for the newest value of this entry."""
        return any(word in name for word in self.update)

    def settle(self, name: str, find: Callable[[], Any]) -> Any:
        """The entry `name`, or else what `find` gives. That is None if it cannot tell yet."""
        if name not in self.used:
            self.record(name, self.entries[name] if name in self.entries else find())
        return self.used[name]

    def record(self, name: str, value: Any) -> None:
        """Set an entry. One for the user's own files is set on each run, and so follows them."""
        self.used[name] = value
        if value is not None:
            self.entries[name] = value

    def pin(self, name: str, find: Callable[[], Any], needs_network: bool = False) -> Pin:
        """As `settle`, for something on this machine that a job must find unchanged."""
        value = self.settle(name, lambda: find() if self.online or not needs_network else None)
        self.pins[name] = Pin(self.study, name, value, find)
        return self.pins[name]

    def mismatches(self) -> Iterator[str]:
        """A message for each pin that this machine does not meet."""
        for pin in self.pins.values():
            with suppress(DidascaliaError):  # a job that needs it will say so
                if pin.name in self.stored and (message := pin.mismatch()):
                    yield message
