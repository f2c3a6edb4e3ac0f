"""Translate each distinct sentence once, ever."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from didascalia.cache.store import Store
from didascalia.data.text.letters import base_language
from didascalia.data.translation.budget import BUDGET
from didascalia.data.translation.migrations import adopt_translations
from didascalia.data.translation.translators.base import Translator
from didascalia.errors import DidascaliaError
from didascalia.progress import Progress, log
from didascalia.settings.lock import Lock
from didascalia.settings.machine import machine

MOST_FAILED = 0.1  # share of the sentences; beyond it the translator is broken
_WORD = regex.compile(r"\b\p{Ll}+\b")  # not a name, which may well stay as it is
_LOOP = re.compile(r"(\S.{1,40}?)\1{5}")


class Memory:
    """A translator behind the cache."""

    def __init__(self, translator: Translator, source: str, target: str) -> None:
        self.languages = translator.languages(source, target)
        # A study has resolved it already. A command has not.
        self.translator = translator.resolved_for(Lock(), *self.languages)
        self.name = self.translator.name(*self.languages)
        key = self.translator.cache_key(*self.languages)
        root = machine().cache if translator.paid else None
        self.store = Store.named("translations", key, translator.version, root)
        if translator.paid:
            adopt_translations(self.translator, *self.languages, self.store)

    def unknown(self, sentences: Iterable[str]) -> list[str]:
        """The distinct sentences that the cache lacks."""
        distinct = list(dict.fromkeys(sentences))
        known = self.store.get(distinct)
        return [sentence for sentence in distinct if sentence not in known]

    def translate(self, sentences: list[str]) -> list[str]:
        """A translation of each sentence, or "" where it failed. Only new ones are asked for."""
        allowed = max(5, MOST_FAILED * len(set(sentences)))
        with self.store.lock():  # or two shards would both pay for a sentence that they share
            known = self.store.memoize(sentences, lambda new: self._ask(new, allowed))
        texts = {sentence: " ".join(text.decode().split()) for sentence, text in known.items()}
        failed = self._failures(texts)
        return ["" if sentence in failed else texts.get(sentence, "") for sentence in sentences]

    def _failures(self, batch: dict[str, str]) -> dict[str, str]:
        """The degenerate translations, and whole sentences that came back as they went."""
        if len({*map(base_language, self.languages)}) == 1:
            return degenerate(batch)
        echoes = {s: text for s, text in batch.items() if text == s and len(_WORD.findall(s)) > 2}
        return degenerate(batch) | echoes

    def _ask(self, sentences: list[str], allowed: float) -> Iterator[dict[str, bytes]]:
        characters = sum(map(len, sentences))
        BUDGET.spend(self.translator, characters)
        log.info(f"{self.name}: {len(sentences):,} sentences, {characters:,} characters")
        progress, failed = Progress("sentences translated", len(sentences)), 0
        for batch in self.translator.translate(sentences, *self.languages):
            bad = self._failures(batch)
            suspect = bad | _alike(batch)
            failed += len(suspect)
            # Being alike depends on the batch, so it may stop a run but never changes a result.
            refused = suspect if failed > allowed else bad
            yield {source: text.encode() for source, text in batch.items() if source not in refused}
            progress.update(len(batch))
            if failed > allowed:
                sentence, text = next(iter(suspect.items()))
                raise DidascaliaError(
                    f"{self.name} gave {failed:,} empty, looping or unchanged translations, such "
                    f"as {text[:80]!r} for {sentence!r}. They were not stored. Check this "
                    "language's `translator` in params.yaml, or choose another."
                )


def degenerate(batch: dict[str, str]) -> dict[str, str]:
    """The translations that have no letter, or run in a loop."""
    return {
        sentence: text
        for sentence, text in batch.items()
        if (any(map(str.isalpha, sentence)) and not any(map(str.isalpha, text)))
        or (_LOOP.search(text) and not _LOOP.search(sentence))
    }


def _alike(batch: dict[str, str]) -> dict[str, str]:
    """The translations that are given for most of the batch."""
    uses = Counter(batch.values())
    return {source: text for source, text in batch.items() if uses[text] > max(10, len(batch) / 2)}
