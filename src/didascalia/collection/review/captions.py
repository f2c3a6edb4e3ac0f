"""A model's captions of a collection, under review."""

import threading
import time
from pathlib import Path

from didascalia.collection.review.session import Item, ReviewSession
from didascalia.collection.table import CaptionTable, Entry
from didascalia.utils.errors import DidascaliaError, describe_error
from didascalia.utils.progress import log

# The table is written again at most this often, and for at most this share of the time.
SAVE_SECONDS, SAVE_SHARE = 0.5, 0.05


class CaptionReview(ReviewSession):
    """The least sure come first. Its decisions go to the table that holds the captions."""

    closing_words = "Press Ctrl-C in the terminal, which says how to train on it."

    def __init__(self, table: CaptionTable, language: str, names: dict[Path, str]) -> None:
        self.table, self.language, self.path = table, language, table.path
        self.study, self.paths = str(table.path.resolve()), {n: p for p, n in names.items()}
        entries = {name: entry for name in self.paths if (entry := table.get(name, language))}
        order = sorted(entries, key=lambda name: (entries[name].confidence or 0, name))
        self.items, self.texts = [], []
        for name in order:
            text, confidence, checked, draft = entries[name]
            self.items.append(Item("train", name, "", draft or text, confidence))
            self.texts.append(text if checked else None)
        threading.Thread(target=self._keep_saving, daemon=True).start()

    def text(self, number: int) -> str | None:
        """What was last decided."""
        return self.texts[number]

    def photograph(self, number: int) -> Path:
        """Among those that the command was given."""
        return self.paths[self.items[number].image]

    def decide(self, number: int, text: str | None, seen: str | None) -> bool:
        """Put it in the table, with the model's caption beside a correction."""
        item = self.items[number]
        stored = self.table.get(item.image, self.language) or Entry(item.machine)
        if stored.text != (self.texts[number] or item.machine):  # edited in a spreadsheet
            self.texts[number] = stored.text or None
        if self.texts[number] not in (text, seen):
            return False
        is_corrected = text not in (None, item.machine)
        draft = item.machine if is_corrected else "" if stored.draft else None
        entry = Entry(text or item.machine, item.confidence, text is not None, draft)
        self.table.put([(item.image, self.language, entry)])
        self.texts[number] = text
        return True

    def _keep_saving(self) -> None:
        wait = SAVE_SECONDS
        while True:
            time.sleep(wait)
            started = time.monotonic()
            if not self.table.lock.is_locked:
                return
            try:
                if self.table.pending:
                    self.table.save()
            except (DidascaliaError, OSError) as error:
                log.warning(f"{describe_error(error)} Decisions wait in {self.table.pending_path}.")
                started -= 1
            wait = max(SAVE_SECONDS, (time.monotonic() - started) / SAVE_SHARE)
