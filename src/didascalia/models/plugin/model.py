"""A user's `CaptionModel`, with its inputs as the manual promises them and its outputs checked."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from didascalia.errors import DidascaliaError
from didascalia.models.confidence import Generated
from didascalia.models.interface import CaptionModel, Dataset, TrainingSet
from didascalia.models.plugin.recipe import FILES, PluginRecipe
from didascalia.settings.plugins import load_class


class PluginModel(CaptionModel):
    """A user's model behind our interface."""

    def __init__(self, settings: PluginRecipe, language: str, device: torch.device) -> None:
        super().__init__(settings, language, device)
        self.plugin = load_class(settings.model.kind)(settings.model, language, device)

    def fit(self, train: TrainingSet, dev: Dataset) -> Sequence[Sequence[float]] | None:
        return self.plugin.fit([*train], [*dev])

    def save(self, folder: Path) -> None:
        (folder / FILES).mkdir()
        self.plugin.save(folder / FILES)

    def load(self, folder: Path) -> None:
        self.plugin.load(folder / FILES)

    def generate(self, images: list[Image.Image], *features: Tensor) -> list[Generated]:
        texts = list(self.plugin.generate(images, features[0].float()))
        if len(texts) != len(images) or not all(isinstance(text, str) for text in texts):
            raise DidascaliaError(
                f"`{self.settings.model.kind}` gave no list of {len(images)} strings for as many "
                "images. Have its `generate` give a caption for each."
            )
        return [Generated(" ".join(text.split())) for text in texts]
