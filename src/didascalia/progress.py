"""A stage's messages, and its progress bars."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

log = logging.getLogger("didascalia")


def log_to(log_file: Path, messages_file: Path, label: str) -> None:
    """Send all output to a job's log, and its warnings and errors to `messages_file` too."""
    terminal = logging.StreamHandler(os.fdopen(os.dup(sys.stderr.fileno()), "w"))
    with log_file.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    messages = logging.FileHandler(messages_file, encoding="utf-8")
    messages.setLevel(logging.WARNING)
    messages.setFormatter(logging.Formatter(f"%(levelname)s [{label}] %(message)s"))
    messages.handleError = terminal.emit  # type: ignore[method-assign]  # on a full disk
    log.handlers = [logging.StreamHandler(), messages]
    log.setLevel(logging.DEBUG)
    log.propagate = logging.raiseExceptions = False


class Progress(tqdm):
    """A bar on the terminal. In a job it goes to `status_file` instead, for the run's display."""

    status_file: Path | None = None

    def __init__(self, what: str, total: int | None, **options: Any) -> None:
        # tqdm's `disable=None` shows a bar only on a terminal.
        shown = {"disable": False, "mininterval": 1} if self.status_file else {"disable": None}
        super().__init__(desc=what, total=total, leave=False, delay=1, **shown, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        """Draw the bar, or put the share done, its seconds and a text in the status file."""
        if not self.status_file:
            return super().display(msg, pos)
        share = self.n / self.total if self.total else 0
        amount = f"{self.n:,} of {self.total:,}" if self.total else f"{self.n:,}"
        seconds = self.format_dict["elapsed"]
        self.status_file.write_text(f"{share:.6f} {seconds:.2f} {amount} {self.desc}", "utf-8")
        return None
