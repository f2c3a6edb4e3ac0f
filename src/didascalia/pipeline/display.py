"""The one progress display of a run, which watches the jobs' folders and so works on a cluster."""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from didascalia.pipeline.outputs import MESSAGES, RUNNING, timings
from didascalia.pipeline.time_left import TimedJob, seconds_left
from didascalia.storage.files import remove_folder

QUIET_SECONDS = 30  # without a terminal, the longest wait for a line
LAYOUT = "{percentage:3.0f}%|{bar:15}| {n}/{total} jobs, {elapsed} gone{postfix}"


class Display:
    """A bar on a terminal, and otherwise a line for each job. Both tell the time left."""

    def __init__(self, home: Path, threads: int) -> None:
        self.home, self.threads = home, threads
        self.jobs: dict[Path, TimedJob] = {}  # by their outputs
        self.started: dict[str, float] = {}
        self.errors: list[str] = []
        remove_folder(home / RUNNING)
        (home / MESSAGES).write_bytes(b"")
        self.messages = (home / MESSAGES).open(encoding="utf-8", errors="replace")
        self.spoke, self.closing = time.monotonic(), threading.Event()
        self.watcher: threading.Thread | None = None

    def watch(self, jobs: dict[Path, TimedJob]) -> None:
        """Show these jobs too, until all are done."""
        self.close()
        self.jobs |= jobs
        if waiting := len(self._waiting()):
            total = len(self.jobs)
            self.bar = tqdm(total=total, initial=total - waiting, bar_format=LAYOUT, disable=None)
            self.closing.clear()
            self.watcher = threading.Thread(target=self._watch, daemon=True)
            self.watcher.start()

    def close(self) -> None:
        """Show what has happened since the last look, and stop."""
        self.closing.set()
        if self.watcher:
            self.watcher.join()

    def _waiting(self) -> dict[Path, TimedJob]:
        return {folder: job for folder, job in self.jobs.items() if not job.is_done}

    def _watch(self) -> None:
        while self._waiting():
            closing = self.closing.wait(0.25)
            self._refresh()
            if closing:
                break
        self.bar.close()

    def _refresh(self) -> None:
        finished = {folder: job for folder, job in self._waiting().items() if folder.exists()}
        for line in self.messages.read().splitlines():
            level, _, message = line.partition(" ")
            self._say(f"{level.lower()}: {message}")
            if level == "ERROR":
                self.errors.append(message)
        activities = self._read_reports()
        for folder, job in finished.items():
            job.is_done, job.seconds = True, timings(folder)["seconds"]
            self.bar.update()
            if self.bar.disable:
                count = f"{len(self.jobs) - len(self._waiting())} of {len(self.jobs)}"
                self._say(f"[{job.label}] done ({', '.join([count, *self._time_left()])})")
        if not self.bar.disable:
            self.bar.set_postfix_str(" | ".join([*self._time_left(), *activities]))
        elif time.monotonic() - self.spoke > QUIET_SECONDS:
            self._say(" | ".join([*self._time_left(), *activities]) or "Waiting for jobs.")

    def _read_reports(self) -> list[str]:
        """Note how far each running job is, and give what it is doing."""
        activities, waiting = [], {job.label: job for job in self._waiting().values()}
        for file in sorted((self.home / RUNNING).glob("*")):
            if job := waiting.get(file.name):
                now, text = time.monotonic(), ""
                job.seconds = now - self.started.setdefault(job.label, now)
                with suppress(FileNotFoundError, ValueError):  # it has ended, or has yet to report
                    share, seconds, text = file.read_text("utf-8").split(" ", 2)
                    if float(share) != job.share:
                        job.share, job.share_seconds = float(share), float(seconds)
                        job.reported = job.seconds
                activities.append(f"{job.label} {text}".strip())
        return activities

    def _time_left(self) -> list[str]:
        left = seconds_left([*self.jobs.values()], self.threads)
        return [] if left is None else [f"about {tqdm.format_interval(left)} left"]

    def _say(self, line: str) -> None:
        self.spoke = time.monotonic()
        tqdm.write(line, file=sys.stderr)
