"""A whole model of the user's own: its base class, and how it is trained and asked."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from didascalia.data.captions import BORROWED, read_usable, texts_by_image
from didascalia.data.sources.base import Source
from didascalia.errors import DidascaliaError
from didascalia.images.opening import open_image
from didascalia.models.confidence import Generated
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import DECODE_SIZE, Encoder
from didascalia.models.encoders.features import load_features
from didascalia.models.folder import FEATURES_INDEX, HISTORY, PLUGIN_FILES
from didascalia.models.search.decode import save_generated
from didascalia.models.settings import ModelSettings
from didascalia.progress import Progress
from didascalia.settings.plugins import load_class
from didascalia.storage.files import read_json, write_json

BATCH = 32


class Example(NamedTuple):
    """A photograph to learn from."""

    photograph: Path
    features: Tensor  # the recipe's encoder's: regions × channels, on the CPU
    captions: list[str]


class CaptionModel(ABC):
    """A model that trains, stores itself and writes captions in its own way."""

    Settings: Any = ModelSettings

    def __init__(self, settings: Any, language: str, device: torch.device) -> None:
        self.settings, self.language, self.device = settings, language, device

    @abstractmethod
    def fit(self, train: list[Example], dev: list[Example]) -> Sequence[Sequence[float]] | None:
        """Learn. The result may be each epoch's training and dev loss, for the report's curves."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs into an empty folder."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""

    @abstractmethod
    def generate(self, images: list[Image.Image], features: Tensor) -> list[str]:
        """A caption for each image. `features` are images × regions × channels, on the CPU."""


class PluginGenerator:
    """A saved `CaptionModel`, as both parts of a `Captioner`."""

    batch_size = BATCH

    def __init__(self, model: CaptionModel, folder: Path, encoder: Encoder | None = None) -> None:
        self.model, self.encoder = model, encoder
        model.load(folder / PLUGIN_FILES)

    def preprocess(self, image: Image.Image) -> Image.Image:
        """The model gets the picture itself."""
        return image

    def run(self, images: list[Image.Image]) -> tuple[list[Image.Image], Tensor]:
        """The pictures, and their features."""
        assert self.encoder
        return images, self.encoder.encode(images)

    @torch.no_grad()
    def __call__(self, batch: tuple[list[Image.Image], Tensor]) -> list[Generated]:
        """A caption for each picture."""
        images, features = batch
        texts = list(self.model.generate(images, features.float()))
        if len(texts) != len(images) or not all(isinstance(text, str) for text in texts):
            raise DidascaliaError(
                f"`{self.model.settings.kind}` gave no list of {len(images)} strings for as many "
                "images. Have its `generate` give a caption for each."
            )
        return [Generated(" ".join(text.split())) for text in texts]


def build(settings: ModelSettings, language: str, device: torch.device) -> CaptionModel:
    """The untrained model that `settings` name."""
    return load_class(settings.kind)(settings, language, device)


def train_model(
    output: Path,
    captions: list[Path],
    features: list[Path],
    dev_captions: Path,
    dev_features: Path,
    sources: list[Source],
    model: ModelSettings,
    language: str,
    seed: int,
) -> None:
    """Fit a new model, and store it with its history. `sources` go with `features`."""
    train = _examples(captions, features, sources)
    dev = _examples([dev_captions], [dev_features], sources[:1])
    _seed(seed)
    fitted = build(model, language, choose_device())
    losses = [[float(a), float(b)] for a, b in fitted.fit([*train.values()], [*dev.values()]) or ()]
    (output / PLUGIN_FILES).mkdir()
    fitted.save(output / PLUGIN_FILES)
    pairs = [name for name, example in train.items() for _ in example.captions]
    borrowed = sum(name.startswith(BORROWED) for name in pairs)
    history = {"pairs": len(pairs) - borrowed, "borrowed": borrowed, "kept_epoch": len(losses)}
    write_json(output / HISTORY, history | {"losses": losses})


def decode_model(
    output: Path,
    trained: Path,
    images: list[Path],
    sources: list[Source],
    model: ModelSettings,
    language: str,
    seed: int,
) -> None:
    """Store a caption for each of `images`, whose photographs `sources` have."""
    _seed(seed)
    generator = PluginGenerator(build(model, language, choose_device()), trained)
    paths, (names, table) = _photographs(images, sources), load_features(images)
    captions, progress = [], Progress("images captioned", len(names))
    for start in range(0, len(paths), BATCH):
        pictures = [open_image(path, DECODE_SIZE) for path in paths[start : start + BATCH]]
        captions += generator((pictures, table[start : start + BATCH]))
        progress.update(len(pictures))
    save_generated(output, dict(zip(names, captions, strict=True)), None)


def _photographs(features: list[Path], sources: list[Source]) -> list[Path]:
    """The path of each row of the parts' features."""
    names = (read_json(folder / FEATURES_INDEX)["images"] for folder in features)
    parts = zip(sources, names, strict=True)
    return [path for source, part in parts for path in source.photographs(part)]


def _examples(
    captions: list[Path], features: list[Path], sources: list[Source]
) -> dict[str, Example]:
    paths, (rows, table) = _photographs(features, sources), load_features(features)
    texts = texts_by_image(read_usable(captions))
    return {
        name: Example(paths[row], table[row].float(), texts[name])
        for name, row in rows.items()
        if name in texts
    }


def _seed(seed: int) -> None:
    for seeder in (random.seed, np.random.seed, torch.manual_seed):
        seeder(seed)
