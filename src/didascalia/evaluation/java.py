"""Run one of pycocoevalcap's Java programs so that it can neither hang nor fail in silence."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import pycocoevalcap

from didascalia.errors import DidascaliaError

PATIENCE = 180.0  # seconds without a line of output
# METEOR prints numbers in the JVM's locale and reads them back as English.
NEUTRAL = (
    "-Duser.language=en -Duser.country=US -Duser.language.format=en -Duser.country.format=US "
    "-Dfile.encoding=UTF-8"
)
HOW_TO_GET_JAVA = (
    "METEOR needs Java, and is left out. Install it (on Debian or Ubuntu: sudo apt-get install "
    "default-jre-headless) and run the same command again."
)


@cache
def has_java() -> bool:
    """Whether a working `java` is on the path."""
    found = shutil.which("java")
    if found and os.uname().sysname == "Darwin":  # macOS ships a `java` that only says it is absent
        return subprocess.run([found, "-version"], capture_output=True).returncode == 0
    return found is not None


def jar(relative: str) -> str:
    """A file that pycocoevalcap ships."""
    return str(Path(pycocoevalcap.__path__[0], relative))


class Java:
    """A running Java program that answers lines with lines."""

    def __init__(self, name: str, process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        self.name, self.process, self.errors = name, process, errors

    def ask(self, lines: Sequence[str], answers: int, last: bool = False) -> list[str]:
        """Send `lines`, then wait for that many `answers`. `last` closes the input."""
        threading.Thread(target=self._send, args=(lines, last), daemon=True).start()
        assert self.process.stdout
        received, count = bytearray(), 0
        while count < answers:
            if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
                raise self.failure(f"gave no answer for {PATIENCE:g} s")
            if not (block := os.read(self.process.stdout.fileno(), 1 << 16)):
                raise self.failure("stopped early")
            received += block
            count += block.count(b"\n")
        return received.decode(errors="replace").split("\n")[:answers]

    def failure(self, what: str) -> DidascaliaError:
        """An error that quotes what the program last complained of."""
        self.errors.seek(0)
        lines = self.errors.read().decode(errors="replace").splitlines()
        said = " ".join(line for line in lines if not line.startswith(("Picked up", "\t")))[-500:]
        return DidascaliaError(
            f"Java's {self.name} {what}. It said: {said or 'nothing'}. "
            "Check that `java -version` works and that 2 GB of memory are free."
        )

    def _send(self, lines: Sequence[str], last: bool) -> None:
        assert self.process.stdin
        text = "".join(f"{line}\n" for line in lines)
        with suppress(OSError, ValueError):  # `ask` reports a dead process
            self.process.stdin.write(text.encode(errors="replace"))
            self.process.stdin.close() if last else self.process.stdin.flush()


@contextmanager
def java(name: str, *arguments: str) -> Iterator[Java]:
    """Start Java with `arguments`, and kill it when the block ends."""
    # _JAVA_OPTIONS outranks the command line, so that is where ours must come last.
    options = f"{os.environ.get('_JAVA_OPTIONS', '')} {NEUTRAL}"
    with tempfile.TemporaryFile("a+b") as errors:
        process = subprocess.Popen(
            ["java", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | {"_JAVA_OPTIONS": options},
            start_new_session=True,  # so that a wrapper script's children die with it
        )
        try:
            yield Java(name, process, errors)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(OSError, ValueError):
                process.communicate()  # waits for it, and closes its pipes
