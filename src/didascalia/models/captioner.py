"""A trained captioner, opened from its folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from didascalia.models.confidence import Confidence
from didascalia.models.decoders.model import Model
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import DECODE_SIZE, Encoder
from didascalia.models.folder import CAPTIONER, FORMAT, Description
from didascalia.models.search.consensus import Examples
from didascalia.models.search.decode import CaptionGenerator, Generated
from didascalia.models.search.familiarity import Familiarity
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import check_format, read_json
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
        self._encoder, self._generator, self._confidence = encoder, generator, confidence
        self.language = generator.vocabulary.language

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None) -> "Captioner":
        """`device` is auto, cpu, cuda or cuda:N. By default it is this machine's setting."""
        folder, chosen = Path(folder), choose_device(device)
        if not (path := folder / CAPTIONER).is_file():
            raise DidascaliaError(
                f"{folder} has no {CAPTIONER}. Name a folder such as results/STUDY/models/LANGUAGE."
            )
        check_format(path, stored := read_json(path), FORMAT)
        description = validate(Description, stored, path)
        model, encoder = Model.load(folder, chosen), Encoder(description.encoder, chosen)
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
        return cls(encoder, generator, confidence)

    def caption(self, images: Iterable[Picture]) -> list[str]:
        """A sentence for each path or PIL image. A bad file raises a DidascaliaError."""
        return [each.caption for each in self.caption_with_confidence(images)]

    def caption_with_confidence(self, images: Iterable[Picture]) -> list[RatedCaption]:
        """As `caption`, but each result has a `caption` and a `confidence`."""
        if isinstance(images, str | os.PathLike | Image.Image):
            images = [images]
        waiting, size = list(images), self._encoder.batch_size
        captions: list[RatedCaption] = []
        for start in range(0, len(waiting), size):
            pictures = [
                to_rgb(each)
                if isinstance(each, Image.Image)
                else open_image(Path(each), DECODE_SIZE)
                for each in waiting[start : start + size]
            ]
            captions += map(self._rate, self._generator(self._encoder.encode(pictures)))
        return captions

    def _rate(self, generated: Generated) -> RatedCaption:
        text, signals, is_cut = generated
        if not self._confidence:
            return RatedCaption(text, None, is_cut=is_cut)
        confidence = round(self._confidence.of(signals), 3)
        return RatedCaption(text, confidence, self._confidence.is_unfamiliar(signals), is_cut)
