"""The one progress display of a run, which watches the jobs' folders and so works on a cluster."""

import statistics
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from didascalia.pipeline.outputs import MESSAGES, RUNNING, timings
from didascalia.utils.files import remove_folder

QUIET_SECONDS = 30  # without a terminal, the longest wait for a line
START_SECONDS = 0.5  # of a job, before it begins to count


class Display:
    """A bar on a terminal, and otherwise a line for each job. Both tell the time left."""

    def __init__(self, home: Path, folders: dict[Path, float]) -> None:
        """`folders` are the outputs to wait for, each with its rule's declared `runtime`."""
        self.home, self.total, self.most_at_once = home, len(folders), 1
        self.waiting = {f"{folder.parent.name} {folder.stem}": folder for folder in folders}
        self.runtimes = {folder.parent.name: runtime for folder, runtime in folders.items()}
        self.durations: dict[str, list[float]] = defaultdict(list)  # by rule
        self.started: dict[str, float] = {}
        self.errors: list[str] = []
        remove_folder(home / RUNNING)
        (home / MESSAGES).write_bytes(b"")
        self.messages = (home / MESSAGES).open(encoding="utf-8", errors="replace")
        layout = "{percentage:3.0f}%|{bar:15}| {n}/{total} jobs, {elapsed} gone, {desc}"
        self.bar = tqdm(total=self.total, bar_format=layout, disable=None if folders else True)
        self.spoke, self.closing = time.monotonic(), threading.Event()
        self.watcher = threading.Thread(target=self._watch, daemon=True)
        self.watcher.start()

    def close(self) -> None:
        """Show what has happened since the last look, and stop."""
        self.closing.set()
        self.watcher.join()

    def _watch(self) -> None:
        while self.waiting:
            closing = self.closing.wait(0.25)
            self._refresh()
            if closing:
                break
        self.bar.close()

    def _refresh(self) -> None:
        finished = [label for label, folder in self.waiting.items() if folder.exists()]
        for line in self.messages.read().splitlines():
            level, _, message = line.partition(" ")
            self._say(f"{level.lower()}: {message}")
            if level == "ERROR":
                self.errors.append(message)
        running = self._running()
        for label in finished:
            folder = self.waiting.pop(label)
            seconds = timings(folder)["seconds"]
            self.durations[folder.parent.name].append(START_SECONDS + seconds)
            self.bar.update()
            if self.bar.disable:
                done = self.total - len(self.waiting)
                self._say(f"[{label}] done ({done} of {self.total}, {self._time_left(running)})")
        activities = [f"{label} {text}".strip() for label, (_, text) in running.items()]
        status = " | ".join([self._time_left(running), *activities])
        if not self.bar.disable:
            self.bar.set_description_str(status)
        elif time.monotonic() - self.spoke > QUIET_SECONDS:
            self._say(status)

    def _running(self) -> dict[str, tuple[float, str]]:
        """Each running job's share done, and what it is doing."""
        running = {}
        for file in sorted((self.home / RUNNING).glob("*")):
            with suppress(FileNotFoundError):  # it has just ended
                share, _, text = file.read_text("utf-8").partition(" ")
                if file.name in self.waiting:
                    running[file.name] = float(share or 0), text
                    self.started.setdefault(file.name, time.monotonic())
        self.most_at_once = max(self.most_at_once, len(running))
        return running

    def _time_left(self, running: dict[str, tuple[float, str]]) -> str:
        """A job is taken to last as long as the others of its rule, or else by its `runtime`."""
        durations = defaultdict(list, {rule: [*own] for rule, own in self.durations.items()})
        spent = {label: time.monotonic() - self.started[label] for label in running}
        whole = {label: spent[label] / share for label, (share, _) in running.items() if share}
        for label, seconds in whole.items():
            durations[label.split()[0]].append(seconds)
        if not durations:
            return "time left unknown"
        means = {rule: statistics.fmean(own) for rule, own in durations.items()}
        pace = sum(means.values()) / sum(self.runtimes[rule] for rule in means)
        left = 0.0
        for label, folder in self.waiting.items():
            rule = folder.parent.name
            expected = whole.get(label, means.get(rule, pace * self.runtimes[rule]))
            left += max(0, expected - spent.get(label, 0))
        return f"about {tqdm.format_interval(left / self.most_at_once)} left"

    def _say(self, line: str) -> None:
        self.spoke = time.monotonic()
        tqdm.write(line, file=sys.stderr)
