"""One photograph's caption in one language, as the table's cells hold it."""

from collections.abc import Sequence
from typing import NamedTuple

from didascalia.data.readers.model import clean
from didascalia.storage.spreadsheets import read_confidence, read_mark

PERSON = "a person"
CONTESTED = "edited here, after a decision on the page"
# What follows the language's code in the heading of each field. Every table has the first three.
ENDINGS = ("", *"_confidence _checked _model _written_by _unfamiliar _decision _warning".split())


class Entry(NamedTuple):
    """A caption, who wrote it, and who checked it."""

    text: str = ""
    confidence: float | None = None
    mark: str = ""  # CHECKED or UNUSABLE
    draft: str = ""  # what the model wrote, once a person has corrected it
    author: str = ""  # a model's name or PERSON; empty where that is not known
    unfamiliar: str = ""  # x, if the photograph is unlike those that the model learnt from
    decision: str = ""  # the last one on the page: what, by whom and when
    warning: str = ""

    @property
    def is_persons(self) -> bool:
        """Whether a person is known to have written or judged it."""
        return bool(self.mark) or self.author == PERSON

    def warned(self, warning: str) -> "Entry":
        """A copy with one more sentence in its `warning`."""
        if warning in self.warning:
            return self
        return self._replace(warning=clean(f"{self.warning} {warning}"))

    def edited(self, text: str, history: Sequence["Entry"]) -> "Entry":
        """A copy with a person's text, which is theirs unless the row had that text before."""
        if text == self.text:
            return self
        author = next((past.author for past in history if past.text == text), PERSON)
        draft = self.draft or (self.text if self.author not in ("", PERSON) else "")
        if text in ("", draft):
            author, draft = author if text and author != PERSON else "", ""
        return self._replace(text=text, author=author, draft=draft)


EMPTY = Entry()


def read_entry(cells: Sequence[str], place: str) -> Entry:
    """The entry in a row's cells, which are in the order of ENDINGS."""
    text, confidence, mark, *others = map(clean, cells)
    return Entry(text, read_confidence(confidence, place), read_mark(mark, place), *others)


def merge(found: Entry, ours: Entry, history: Sequence[Entry]) -> tuple[Entry, str]:
    """What a row should hold, given the table's new state and the record's, and what happened.

    A spreadsheet that was left open saves an earlier state of the row. Its `author` and `decision`
    are then out of date too, which they are not when a person types the earlier words again.
    """
    has_our_author = found.author in {"", *(past.author for past in history)}
    missed_decision = bool(ours.decision) and found.decision != ours.decision
    are_machines = found.text and ours.author and not (found.is_persons or ours.is_persons)
    missed_redo = are_machines and has_our_author and found.author != ours.author
    is_same = (found.text, found.mark) == (ours.text, ours.mark)
    is_earlier = any(_essence(found) == _essence(past) for past in history)
    if (missed_decision or missed_redo) and (is_same or is_earlier):
        return ours.warned(found.warning), "restored" if missed_decision and not is_same else ""
    if history and has_our_author:
        edited = ours.edited(found.text, history)
        draft = found.draft if found.draft not in ("", ours.draft) else edited.draft
        found = found._replace(author=edited.author, draft=draft)
    if missed_decision:
        found = found.warned(ours.warning)._replace(decision=CONTESTED)
        if ours.mark:
            return found.warned(f"On the page it was: {ours.text} ({ours.decision})."), "contested"
    return found, ""


def _essence(entry: Entry) -> tuple[str, str, str]:
    return entry.text, entry.mark, entry.decision
