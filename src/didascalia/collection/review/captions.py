"""A model's captions of a collection, under review."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from didascalia.collection.entry import EMPTY, PERSON, Entry
from didascalia.collection.keeper import SidecarKeeper
from didascalia.collection.locate import Located, Paths
from didascalia.collection.page.session import Item, ReviewSession
from didascalia.collection.table import CaptionTable
from didascalia.data.journal import reviewer
from didascalia.data.readers.model import clean
from didascalia.errors import DidascaliaError, describe_error
from didascalia.storage.spreadsheets import CHECKED, REPLACED, UNUSABLE

# The table is written again at most this often, and for at most this share of the time.
SAVE_SECONDS, SAVE_SHARE = 0.5, 0.05
SPLIT = "photographs"  # a collection has only the one


class CaptionReview(ReviewSession):
    """The least sure come first. Its decisions go to the table that holds the captions."""

    closing_words = "Press Ctrl-C in the terminal, which says how to train on it."
    marks = (UNUSABLE,)

    def __init__(
        self,
        table: CaptionTable,
        language: str,
        located: Located,
        sidecars: SidecarKeeper,
        has_confidence: bool = True,
    ) -> None:
        self.table, self.located, self.sidecars = table, located, sidecars
        self.language, self.code = language, language.lower()
        self.path, self.warnings, self.has_confidence = table.path, table.warnings, has_confidence

        def urgency(path: Path) -> tuple[bool, float, str]:
            entry = located[path].entries[self.code]
            confidence = -1 if entry.confidence is None else entry.confidence
            return REPLACED not in entry.warning, confidence, located[path].name

        captioned = [path for path, row in located.items() if self.code in row.entries]
        self.paths = sorted(captioned, key=urgency)
        self.rows = [located[path] for path in self.paths]
        self.items = [Item(SPLIT, row.name, "", "") for row in self.rows]

    def entry(self, number: int) -> Entry:
        """A row's current entry, whether the page or a spreadsheet changed it last."""
        return self.rows[number].entries.get(self.code, EMPTY)

    def item(self, number: int) -> Item:
        """The item with the model's caption, which is empty if only a person wrote one."""
        entry = self.entry(number)
        is_persons = entry.author == PERSON or (entry.mark and not entry.author)
        machine = entry.draft or ("" if is_persons else entry.text)
        return self.items[number]._replace(machine=machine)

    def text(self, number: int) -> str | None:
        entry = self.entry(number)
        return entry.text if entry.is_persons else None

    def status(self, number: int) -> str:
        """A caption that was edited in the table stays open until it is marked as checked."""
        entry = self.entry(number)
        if entry.mark == CHECKED:
            return "corrected" if entry.draft or entry.author == PERSON else "accepted"
        return entry.mark or "open"

    def remarks(self, number: int) -> dict[str, Any]:
        entry, notes = self.entry(number), []
        if entry.confidence is not None:
            notes.append(f"confidence {entry.confidence}")
        elif self.has_confidence and entry.author not in ("", PERSON):
            notes.append("confidence: can't tell")
        if entry.unfamiliar:
            notes.append("unlike the training photographs")
        is_known = entry.draft or self.rows[number].drafts.get(self.code) == entry.text
        label = "The machine wrote" if is_known else "The table has"
        return {"notes": notes, "warning": entry.warning, "label": label}

    def photograph(self, number: int) -> Path:
        return self.paths[number]

    def lock(self) -> AbstractContextManager[object]:
        """Take in the table's edits, and give the lock that keeps other writers out."""
        self.refresh()  # before the lock, which a running save needs to finish
        return self.table.changing

    def store(self, number: int, text: str | None, mark: str = "") -> None:
        """Withdrawing a decision restores what the row held before it."""
        entry, history = self.entry(number), self.rows[number].history.get(self.code, [])
        if mark:
            entry, what = entry._replace(mark=mark), "marked"
        elif text is None:
            was_open = (past.text for past in reversed(history) if not past.mark and past.text)
            earlier = next(was_open, entry.draft or entry.text)
            entry = entry.edited(earlier, history) if entry.mark == CHECKED else entry
            entry, what = entry._replace(mark=""), "withdrawn"
        else:
            entry = entry._replace(warning=clean(entry.warning.replace(REPLACED, "")))
            entry, what = entry.edited(text, history)._replace(mark=CHECKED), "checked"
        decision = f"{what} by {reviewer()} on {datetime.now():%Y-%m-%d %H:%M:%S.%f}"[:-3]
        self.table.put([(self.rows[number], self.code, entry._replace(decision=decision))])

    def how_to_train(self) -> str:
        """The setting that adds every checked row of the table to a study, if there is one."""
        rows = [row for row in self.table.rows if self.code in row.entries]
        checked = sum(row.entries[self.code].mark == CHECKED for row in rows)
        if not checked:
            return ""
        paths = [*map(Paths(self.path).path, (row.name for row in rows))]
        folders = [path.parent for path in paths if path.exists()]
        folder = os.path.commonpath(folders or [Path.cwd()])
        added = {"captions": os.path.abspath(self.path), "images": folder}  # noqa: PTH100
        return (
            f"Checked captions: {checked:,}. To train on them, merge this with what the study "
            "has under `languages` in params.yaml, and run `snakemake`:\n"
            f"    languages:\n      {self.language}:\n"
            f"        added: {json.dumps(added, ensure_ascii=False)}"
        )

    def refresh(self) -> None:
        """Take in what a spreadsheet has saved."""
        with self._reporting():
            self.table.refresh()

    def save(self) -> None:
        """Bring the decisions into the table and the sidecars."""
        self.table.sync()
        self.sidecars.update(self.located)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Save now and then while the block runs, and at its end."""
        stopped = threading.Event()
        thread = threading.Thread(target=self._keep_saving, args=(stopped,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
            self.save()

    def _keep_saving(self, stopped: threading.Event) -> None:
        wait = SAVE_SECONDS
        while not stopped.wait(wait):
            started = time.monotonic()
            self.refresh()
            with self._reporting():
                if self.table.pending_path.exists():
                    self.save()
            wait = max(SAVE_SECONDS, (time.monotonic() - started) / SAVE_SHARE)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (DidascaliaError, OSError) as error:
            self.table.warn(f"{describe_error(error)} Decisions wait in {self.table.record.path}.")
