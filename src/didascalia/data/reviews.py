"""The file of a reviewer's decisions: a line of JSON for each, which the user owns."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import parse_json
from didascalia.data.readers.model import MAX_CAPTION, clean
from didascalia.data.sources import Own
from didascalia.data.sources.base import Source
from didascalia.utils.errors import some
from didascalia.utils.files import append_bytes, check_format, write_text
from didascalia.utils.progress import log
from didascalia.utils.schema import Settings, validate

REVIEWS, FORMAT = Path("reviews"), 2
Key = tuple[str, str]  # an image, and a source sentence


class Decision(Settings):
    """A reviewer's text for one source sentence of one image."""

    format: int = FORMAT
    split: Literal["train", "dev", "test"]
    image: str
    source: str
    machine: str  # the translation that the reviewer was shown
    text: str | None = Field(pattern=r"\S", max_length=MAX_CAPTION)  # None withdraws the decision
    translator: str = ""  # the digest of what made `machine`


def sentences_of(source: Source) -> dict[Key, str] | None:
    """The split of each sentence of a user's own data. In a published set, nothing moves."""
    if not isinstance(source, Own):
        return None
    splits = source.split(source.read()).items()
    return {(clean(c.image), c.text): split for split, captions in splits for c in captions}


class Decisions:
    """One language's decisions by image and source sentence. A later line outranks an earlier."""

    def __init__(self, study: str, language: str, source: Source | None = None) -> None:
        """Given the study's `source`, decisions follow photographs that have moved in it."""
        self.path, self.source = REVIEWS / study / f"{language}.jsonl", source
        self.latest: dict[Key, Decision] = {}
        self.earlier: dict[Key, set[str]] = defaultdict(set)  # every text ever shown or decided
        self.withdrawn: dict[Key, list[str]] = defaultdict(list)  # the texts taken back, in order
        self.splits: Mapping[Key, str] | None = None
        self._stamp: object = None
        self._can_append = True
        self.reload()

    def reload(self) -> None:
        """Read the file again if another process has changed it."""
        if (stamp := self._current_stamp()) == self._stamp:
            return
        text, encoding = self._text()
        decisions = []
        for line, stored in parse_json(self.path, text):
            place = f"{self.path}, line {line}"
            check_format(place, stored, FORMAT)
            decisions.append(validate(Decision, stored, place))
        if decisions and self.source and self.splits is None:
            self.splits = sentences_of(self.source)
        keys = [(clean(each.image), clean(each.source)) for each in decisions]
        moved = follow_moves(set(keys), self.splits) if self.splits else {}
        self.latest.clear()
        self.withdrawn.clear()
        for key, decision in zip(keys, decisions, strict=True):
            self._take(moved.get(key, key), decision)
        is_plain = encoding.lower() in ("ascii", "utf-8") and text.endswith("\n")
        self._stamp, self._can_append = stamp, is_plain or not stamp

    def lock(self) -> FileLock:
        """To hold from reading until adding, since a page and an import may work at once."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path.with_name(f".{self.path.name}.lock"))

    def add(self, decisions: Iterable[Decision]) -> None:
        """Add to the file, all or none. Hold `lock` meanwhile, and `reload` first."""
        if not (decisions := list(decisions)):
            return
        lines = "".join(json.dumps(d.model_dump(), ensure_ascii=False) + "\n" for d in decisions)
        if self._can_append and len(decisions) == 1:  # one small write, which no kill can tear
            append_bytes(self.path, lines.encode())
        else:
            write_text(self.path, f"{self._text()[0].rstrip()}\n{lines}".lstrip())
        self._stamp, self._can_append = self._current_stamp(), True
        for decision in decisions:
            self._take((clean(decision.image), clean(decision.source)), decision)

    def validated(self) -> list[tuple[str, str, str]]:
        """Every image, source sentence and decided text."""
        return sorted((*key, clean(each.text or "")) for key, each in self.latest.items())

    def training_corrections(self, translator: str = "") -> list[tuple[str, str, str]]:
        """The decisions that change a training caption of the `translator` with that digest.

        Accepting one of its own translations changes nothing, and so retrains nothing.
        """
        return sorted(
            (*key, clean(each.text or ""))
            for key, each in self.latest.items()
            if (self.splits or {}).get(key, each.split) == "train"
            and (each.text != each.machine or each.translator != translator)
        )

    def notes(self) -> list[str]:
        """A sentence on the decisions that match nothing in the study, if there are any."""
        lost = [key[0] for key in self.latest if self.splits and key not in self.splits]
        if not lost:
            return []
        return [
            f"{len(lost):,} decisions in {self.path} match no caption of the study, and are unused "
            f"({some(dict.fromkeys(lost))}). Correct their `image` or `source` there."
        ]

    def _take(self, key: Key, decision: Decision) -> None:
        self.earlier[key].update((decision.machine, decision.text or decision.machine))
        if decision.text is None:
            if taken_back := self.latest.pop(key, None):
                self.withdrawn[key].append(clean(taken_back.text or ""))
        else:
            self.latest[key] = decision

    def _current_stamp(self) -> tuple[int, ...] | None:
        if not self.path.exists():
            return None
        stat = self.path.stat()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns

    def _text(self) -> tuple[str, str]:
        guesses: list[str] = []
        found = read_text(self.path, notes=guesses) if self.path.exists() else ("", "utf-8")
        for guess in guesses:
            log.warning(guess)
        return found


def follow_moves(decided: set[Key], current: Mapping[Key, object]) -> dict[Key, Key]:
    """The new key of each of `decided` whose photograph has only changed its folder.

    That is certain when no other photograph has the same file name and the same sentence.
    """
    if not (lost := decided - current.keys()):
        return {}
    by_name = defaultdict(list)
    for image, sentence in current:
        by_name[image.rpartition("/")[2], sentence].append((image, sentence))
    found = {key: by_name[key[0].rpartition("/")[2], key[1]] for key in lost}
    return {key: matches[0] for key, matches in found.items() if len(matches) == 1}
