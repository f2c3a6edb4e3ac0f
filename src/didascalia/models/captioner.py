"""A trained captioner, opened from its folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image

from didascalia.models.confidence import Confidence
from didascalia.models.decoders.model import Model
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import DECODE_SIZE, Encoder
from didascalia.models.folder import CAPTIONER, FORMAT, WEIGHTS, Description
from didascalia.models.search.consensus import Examples
from didascalia.models.search.decode import CaptionGenerator, Generated
from didascalia.models.search.familiarity import Familiarity
from didascalia.models.settings import EncoderSettings
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import check_format, file_digest, read_json
from didascalia.utils.images import open_image, to_rgb
from didascalia.utils.schema import validate

Picture = str | os.PathLike[str] | Image.Image


class RatedCaption(NamedTuple):
    """A caption, and how far to trust it."""

    caption: str
    confidence: float | None  # from 0 to 1; None from a model that has no way to tell
    is_unfamiliar: bool = False  # the photograph is unlike those that the model learnt from
    is_cut: bool = False  # the caption reached the length limit


class Captioner:
    """`Captioner.load("results/demo/models/it").caption(["dog.jpg"])` gives one sentence."""

    def __init__(
        self, encoder: Encoder, generator: CaptionGenerator, confidence: Confidence | None = None
    ) -> None:
        self.encoder, self._generator, self._confidence = encoder, generator, confidence
        self.language, self.has_confidence = generator.vocabulary.language, confidence is not None
        self.name = ""

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None) -> "Captioner":
        """`device` is auto, cpu, cuda or cuda:N. By default it is this machine's setting."""
        return cls._load(Path(folder), choose_device(device), {})

    @classmethod
    def load_all(
        cls, folders: Iterable[str | os.PathLike[str]], device: str | None = None
    ) -> list["Captioner"]:
        """As `load`, but models that have the same encoder share one copy of it."""
        chosen = choose_device(device)
        encoders: dict[EncoderSettings, Encoder] = {}
        return [cls._load(Path(folder), chosen, encoders) for folder in folders]

    @classmethod
    def _load(
        cls, folder: Path, device: torch.device, encoders: dict[EncoderSettings, Encoder]
    ) -> "Captioner":
        if not (path := folder / CAPTIONER).is_file():
            raise DidascaliaError(
                f"{folder} has no {CAPTIONER}. Name a folder such as results/STUDY/models/LANGUAGE."
            )
        check_format(path, stored := read_json(path), FORMAT)
        description = validate(Description, stored, path)
        model = Model.load(folder, device)
        if description.encoder not in encoders:
            encoders[description.encoder] = Encoder(description.encoder, device)
        encoder = encoders[description.encoder]
        if encoder.weights_digest != description.encoder_weights:
            raise DidascaliaError(
                f"{path}: {description.encoder.name} no longer has the weights that this model "
                "was trained with. Set `encoder.revision` there to the one in the study's "
                "provenance.json."
            )
        examples = Examples.load(folder) if description.search.needs_examples() else None
        confidence = Confidence.load(folder)
        familiarity = Familiarity.load(folder) if confidence else None
        generator = CaptionGenerator(model, description.search, examples, familiarity)
        captioner = cls(encoder, generator, confidence)
        captioner.name = f"{description.cell['recipe']} {file_digest(folder / WEIGHTS)[:8]}"
        return captioner

    def caption(self, images: Iterable[Picture]) -> list[str]:
        """A sentence for each path or PIL image. A bad file raises a DidascaliaError."""
        return [each.caption for each in self.caption_with_confidence(images)]

    def caption_with_confidence(self, images: Iterable[Picture]) -> list[RatedCaption]:
        """As `caption`, but each result has a `caption` and a `confidence`."""
        if isinstance(images, str | os.PathLike | Image.Image):
            images = [images]
        waiting, size = list(images), self.encoder.batch_size
        captions: list[RatedCaption] = []
        for start in range(0, len(waiting), size):
            pictures = [
                to_rgb(each)
                if isinstance(each, Image.Image)
                else open_image(Path(each), DECODE_SIZE)
                for each in waiting[start : start + size]
            ]
            captions += self.describe(self.encoder.encode(pictures))
        return captions

    def describe(self, features: torch.Tensor) -> list[RatedCaption]:
        """The captions for what its encoder made of some pictures."""
        return [self._rate(each) for each in self._generator(features)]

    def _rate(self, generated: Generated) -> RatedCaption:
        text, signals, is_cut = generated
        if not self._confidence:
            return RatedCaption(text, None, is_cut=is_cut)
        confidence = round(self._confidence.of(signals), 3)
        return RatedCaption(text, confidence, self._confidence.is_unfamiliar(signals), is_cut)
