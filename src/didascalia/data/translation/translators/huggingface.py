"""Sequence-to-sequence models from Hugging Face: Opus-MT, NLLB, M2M100 and T5."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from didascalia.data.translation.languages import NLLB, NLLB_TERMS, check_nllb, default_model
from didascalia.data.translation.translators.base import Translator
from didascalia.net import hub
from didascalia.settings.lock import Lock
from didascalia.settings.machine import arithmetic

if TYPE_CHECKING:
    from didascalia.data.translation.seq2seq import Seq2Seq

BATCH = 512
CAREFUL_BEAM = 4  # T5 and NLLB come with a greedy search, which loses right captions
NLLB_MEMORY_MB = 8000  # converting NLLB-600M peaks at 4,800, and a batch is translated on top


class HuggingFace(Translator):
    """A model from the hub or from a folder, run on this machine."""

    kind: Literal["huggingface"]
    model: str | None = None  # a name or a folder; by default Opus-MT, or else NLLB
    revision: str | None = None
    tag: str | None = None  # the model's own code for the language, where we cannot tell it
    unkeyed: ClassVar[frozenset[str]] = frozenset({"model"})
    version: ClassVar[int] = 3
    adaptation_file = "translator.safetensors"
    _default_beam: int = 1

    def careful(self) -> Self:
        copy = self.model_copy()
        copy._default_beam = CAREFUL_BEAM
        return copy

    def model_for(self, source: str, target: str) -> str:
        """The given model, or the default for these languages."""
        return self.model or default_model(source, target, self.tag)

    def fingerprint(self) -> Any:
        return self.model and hub.identity(self.model)

    def resolved_for(self, lock: Lock, source: str, target: str) -> Self:
        entry = f"translator {source} to {target}"
        model = self.model or lock.settle(entry, lambda: self.model_for(source, target))
        revision = hub.locked(lock, model, self.revision)
        return self.model_copy(update={"model": model, "revision": revision})

    def languages(self, source: str, target: str) -> tuple[str, str]:
        """The codes stay whole, since the model's own tags say which scripts it tells apart."""
        return source, target

    def cache_key(self, source: str, target: str) -> list[str]:
        """The precision counts, since rounding can change a word."""
        beam = [f"beam {self._default_beam}"] * (self._default_beam > 1)
        return [*super().cache_key(source, target), *arithmetic("ctranslate2"), *beam]

    def terms(self, source: str, target: str) -> str:
        return NLLB_TERMS if "nllb" in self.model_for(source, target).lower() else ""

    def download_models(self) -> None:
        hub.download(str(self.model), self.revision)

    def memory_mb(self, source: str, target: str) -> int:
        """The peak comes once, while the weights are converted."""
        is_small = "opus-mt" in self.model_for(source, target)
        return super().memory_mb(source, target) if is_small else NLLB_MEMORY_MB

    def model_name(self, source: str, target: str) -> str:
        revision = f"@{hub.COMMIT.sub(lambda m: m[0][:7], self.revision)}" if self.revision else ""
        return f"{self.model_for(source, target)}{revision}"

    def adapt(self, pairs: Sequence[tuple[str, str]], source: str, target: str, file: Path) -> None:
        """Tune an adapter."""
        from didascalia.data.translation.tuning import tune

        tune(self._open(source, target), pairs, file)

    def weaken(self, file: Path) -> bool:
        from didascalia.data.translation.tuning import halve

        halve(file)
        return True

    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        """Sort the sentences, so that a batch holds many with the same number of tokens."""
        model, ordered = self._open(source, target), sorted(sentences, key=len)
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            yield dict(zip(batch, model.translate(batch, self._default_beam), strict=True))

    def _open(self, source: str, target: str) -> "Seq2Seq":
        from didascalia.data.translation.seq2seq import Seq2Seq

        if self.model == NLLB:
            check_nllb(source, target, self.tag)
        name = self.model_for(source, target)
        return Seq2Seq(name, self.revision, source, target, self.tag, self._adaptation)
