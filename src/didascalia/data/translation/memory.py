"""Translate each distinct sentence once, ever."""

from collections.abc import Iterable

from filelock import FileLock

from didascalia.data.text.tokens import base_language
from didascalia.data.translation.translators.base import Translator
from didascalia.utils.cache import Store
from didascalia.utils.files import digest
from didascalia.utils.progress import Progress, log


class Memory:
    """A translator behind the cache."""

    def __init__(self, translator: Translator, source: str, target: str) -> None:
        self.translator = translator
        self.languages = base_language(source), _code(target)
        self.name = translator.name(*self.languages)
        identity = digest(translator.cache_key(*self.languages))[:16]
        self.store = Store(f"translations/{identity}", translator.version)

    def unknown(self, sentences: Iterable[str]) -> list[str]:
        """The distinct sentences that the cache lacks."""
        distinct = list(dict.fromkeys(sentences))
        known = self.store.get(distinct)
        return [sentence for sentence in distinct if sentence not in known]

    def translate(self, sentences: list[str]) -> list[str]:
        """A translation of each sentence, asking the translator only for new ones."""
        # One job at a time, or two shards would both pay for a sentence that they share.
        with FileLock(self.store.path.with_suffix(".lock")):
            if missing := self.unknown(sentences):
                characters = sum(map(len, missing))
                log.info(f"{self.name}: {len(missing):,} sentences, {characters:,} characters")
                progress = Progress("sentences translated", len(missing))
                for batch in self.translator.translate(missing, *self.languages):
                    self.store.put({sentence: text.encode() for sentence, text in batch.items()})
                    progress.update(len(batch))
        known = self.store.get(sentences)
        return [" ".join(known[sentence].decode().split()) for sentence in sentences]


def _code(language: str) -> str:
    """Keeps a script or region, as in zh-Hant, and drops a label, as in de-human."""
    return "-".join(
        part for n, part in enumerate(language.split("-")) if not (n and part.islower())
    )
