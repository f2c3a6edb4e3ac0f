"""What the pipeline needs from a machine translator."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Self

from didascalia.cache.identity import identity
from didascalia.data.text.letters import base_language
from didascalia.settings.lock import Lock
from didascalia.settings.plugins import Component


class Translator(Component):
    """A machine translator: its settings, and how to run it."""

    # Whether a whole training split can be translated just to count its words.
    cheap: ClassVar[bool] = False
    # Raised when the same settings come to give other translations. Keys and the cache follow it.
    version: ClassVar[int] = 1
    # Whether a sentence costs money. Then `verify` reads the cache, and the pivot is opt-in.
    paid: ClassVar[bool] = False
    # The file that keeps what it has learnt from people's pairs, if it can learn.
    adaptation_file: ClassVar[str | None] = None
    _adaptation: Path | None = None

    def adapt(self, pairs: Sequence[tuple[str, str]], source: str, target: str, file: Path) -> None:
        """Learn from sentences and their translations, and write the `adaptation_file`."""
        raise NotImplementedError

    def weaken(self, file: Path) -> bool:
        """Have what `adapt` wrote count for less. False if it cannot."""
        return False

    def adapted(self, folder: Path | None) -> Self:
        """A copy that uses its `adaptation_file` in that folder, if there is one."""
        copy = self.model_copy()
        if folder and self.adaptation_file and (folder / self.adaptation_file).exists():
            copy._adaptation = folder / self.adaptation_file
        return copy

    def careful(self) -> Self:
        """This translator for the captions that people read, which are worth more time."""
        return self

    def resolved_for(self, lock: Lock, source: str, target: str) -> Self:
        """As `resolved`, for a pair of languages."""
        return self.resolved(lock)

    def languages(self, source: str, target: str) -> tuple[str, str]:
        """What it is told. By default the target keeps a script or region, and drops a label."""
        base, *parts = target.split("-")  # as in zh-Hant, and de-human
        return base_language(source), "-".join([base, *(p for p in parts if not p.islower())])

    def cache_key(self, source: str, target: str) -> list[str]:
        """What tells this translator's sentences from another's in the cache."""
        return [identity(self), source, target, *(identity(self._adaptation) or ())]

    def terms(self, source: str, target: str) -> str:
        """What a user must know before it is chosen for them, such as a restrictive licence."""
        return ""

    def introduction(self, source: str, target: str) -> str:
        """A sentence that names it, with its `terms`."""
        terms = self.terms(source, target)
        return f"{target}: translated by {self.name(source, target)}{terms and f' ({terms})'}."

    def memory_mb(self, source: str, target: str) -> int:
        """The memory that a job must ask for."""
        return 4000

    def character_limit(self) -> int | None:
        """The most new characters that one run may send it, if it has a cap."""
        return None

    def destination(self) -> str | None:
        """Where it sends the sentences, as `--translator` names that place, if it sends them."""
        return None

    def model_name(self, source: str, target: str) -> str:
        """The provider or the model, as a paper would name it."""
        return self.kind

    def name(self, source: str, target: str) -> str:
        """`model_name` with the pair of languages, as tables print it."""
        return f"{self.model_name(source, target)} {source} to {dict(self).get('tag') or target}"

    @abstractmethod
    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        """Translations by sentence, a batch at a time. Each batch is kept before the next."""
