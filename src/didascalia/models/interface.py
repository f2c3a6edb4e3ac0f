"""The one interface of a model, which the built-in kinds and plug-ins all implement."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from didascalia.data.captions import Caption, read_usable, texts_by_image
from didascalia.data.sources.base import Source
from didascalia.models.confidence import Confidence
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import encoded_names, load_features
from didascalia.models.spec import ModelSettings, ModelSpec
from didascalia.settings.plugins import load_class


class Example(NamedTuple):
    """A photograph to learn from."""

    photograph: Path
    features: Tensor  # the recipe's encoder's: regions × channels, on the CPU
    captions: list[str]


@dataclass
class Dataset:
    """Captioned photographs, read from jobs' folders when they are first needed."""

    captions: list[Path]
    features: list[Path]
    sources: Sequence[Source] = ()  # one for each folder of features, if the pictures are needed

    @cached_property
    def encoded(self) -> tuple[dict[str, int], Tensor]:
        """Each photograph's row, and the rows of features."""
        return load_features(self.features)

    @cached_property
    def pairs(self) -> list[Caption]:
        """The captions in the order of their shards, but for those of dropped photographs."""
        return [pair for pair in read_usable(self.captions) if pair.image in self.encoded[0]]

    def photographs(self, names: Iterable[str]) -> dict[str, Path]:
        """The named photographs' files."""
        wanted, paths = set(names), dict[str, Path]()
        for source, folder in zip(self.sources, self.features, strict=True):
            part = [name for name in encoded_names(folder) if name in wanted]
            paths |= zip(part, source.photographs(part), strict=True)
        return paths

    def __iter__(self) -> Iterator[Example]:
        (rows, table), texts = self.encoded, texts_by_image(self.pairs)
        for name, path in self.photographs(texts).items():
            yield Example(path, table[rows[name]].float(), texts[name])


@dataclass(kw_only=True)
class TrainingSet(Dataset):
    """The training pairs, with what else their job provides."""

    seed: int
    checkpoint: Path  # a file that survives a killed job
    # The folders that a recipe asks for by its `words`.
    vocabulary: Path | None = None
    skipgram_vectors: Path | None = None
    text_tower_vectors: Path | None = None


class CaptionModel(ABC):
    """A model that trains, stores itself and writes captions in its own way."""

    Settings: Any = ModelSettings
    batch_size = 32  # photographs for one call of `generate`
    encoders: Sequence[Encoder] = ()  # which the loader sets, to caption new photographs with

    def __init__(self, settings: Any, language: str, device: torch.device) -> None:
        self.settings, self.language, self.device = settings, language, device
        self.history: dict[str, Any] = {}  # what `fit` has to tell the report

    @abstractmethod
    def fit(self, train: TrainingSet, dev: Dataset) -> Sequence[Sequence[float]] | None:
        """Learn. The result may be each epoch's training and dev loss, for the report's curves."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs into a folder."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""

    @abstractmethod
    def generate(self, images: list[Image.Image], *features: Tensor) -> Sequence[Any]:
        """A `Generated` for each image. `features` has a tensor from each of its encoders."""

    def consult(self, train: Dataset, folder: Path) -> float | None:
        """Before the scored photographs, take what the search needs of the training pairs.

        That is stored in `folder`. The result is the accuracy of any `Check` on them.
        """
        return None

    def own_encoders(self) -> list[Encoder]:
        """The encoders inside its own network, which come after its recipe's `encoder`."""
        return []


class ReadyModel(CaptionModel):
    """A model that captions in English as it comes."""

    name: str
    confidence: Confidence | None = None

    def fit(self, train: TrainingSet, dev: Dataset) -> None:
        """It learns nothing."""

    def save(self, folder: Path) -> None:
        """It has no files."""

    def load(self, folder: Path) -> None:
        """It has no files."""


def build(spec: ModelSpec, language: str, device: torch.device) -> CaptionModel:
    """The model that `spec` describes, before any `fit` or `load`."""
    return load_class(spec.implementation)(spec, language, device)
