"""Translate each distinct sentence once, ever."""

import re
from collections import Counter
from collections.abc import Iterable

from filelock import FileLock

from didascalia.data.text.tokens import base_language
from didascalia.data.translation.translators.base import Translator
from didascalia.utils.cache import Store
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.progress import Progress, log

MOST_FAILED = 0.1  # share of the sentences; beyond it the translator is broken
_LOOP = re.compile(r"(\S.{1,40}?)\1{5}")


class Memory:
    """A translator behind the cache."""

    def __init__(self, translator: Translator, source: str, target: str) -> None:
        self.translator = translator
        self.languages = base_language(source), _code(target)
        self.name = translator.name(*self.languages)
        identity = translator.cache_key(*self.languages)
        self.store = Store.named("translations", identity, translator.version)

    def unknown(self, sentences: Iterable[str]) -> list[str]:
        """The distinct sentences that the cache lacks."""
        distinct = list(dict.fromkeys(sentences))
        self.store.put(self.store.get_unchecked(distinct))
        known = self.store.get(distinct)
        return [sentence for sentence in distinct if sentence not in known]

    def translate(self, sentences: list[str]) -> list[str]:
        """A translation of each sentence, or "" where it failed. Only new ones are asked for."""
        # One job at a time, or two shards would both pay for a sentence that they share.
        with FileLock(self.store.path.with_suffix(".lock")):
            if missing := self.unknown(sentences):
                characters = sum(map(len, missing))
                log.info(f"{self.name}: {len(missing):,} sentences, {characters:,} characters")
                progress = Progress("sentences translated", len(missing))
                failed, allowed = 0, max(5, MOST_FAILED * len(set(sentences)))
                for batch in self.translator.translate(missing, *self.languages):
                    bad = degenerate(batch)
                    self.store.put({s: text.encode() for s, text in batch.items() if s not in bad})
                    progress.update(len(batch))
                    failed += len(bad)
                    if failed > allowed:
                        raise self._broken(failed, *next(iter(bad.items())))
        known = self.store.get(sentences)
        return [" ".join(known.get(sentence, b"").decode().split()) for sentence in sentences]

    def _broken(self, count: int, sentence: str, text: str) -> DidascaliaError:
        return DidascaliaError(
            f"{self.name} gave {count:,} empty or degenerate translations, such as {text[:80]!r} "
            f"for {sentence!r}. They were not stored. Check this language's `translator` in "
            "params.yaml, or choose another."
        )


def degenerate(batch: dict[str, str]) -> dict[str, str]:
    """The translations that have no letter, run in a loop, or are given for most of the batch."""
    uses = Counter(batch.values())
    return {
        sentence: text
        for sentence, text in batch.items()
        if (any(map(str.isalpha, sentence)) and not any(map(str.isalpha, text)))
        or (_LOOP.search(text) and not _LOOP.search(sentence))
        or uses[text] > max(10, len(batch) / 2)
    }


def _code(language: str) -> str:
    """Keeps a script or region, as in zh-Hant, and drops a label, as in de-human."""
    return "-".join(
        part for n, part in enumerate(language.split("-")) if not (n and part.islower())
    )
