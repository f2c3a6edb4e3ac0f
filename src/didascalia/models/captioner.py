"""A trained captioner, opened from its folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from didascalia.models.decoders.model import Model
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import DECODE_SIZE, Encoder
from didascalia.models.folder import CAPTIONER, FORMAT, Description
from didascalia.models.search.consensus import Examples
from didascalia.models.search.decode import CaptionGenerator
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import check_format, read_json
from didascalia.utils.images import open_image, to_rgb
from didascalia.utils.schema import validate

Picture = str | os.PathLike[str] | Image.Image


class Captioner:
    """`Captioner.load("results/demo/models/it").caption(["dog.jpg"])` gives one sentence."""

    def __init__(self, encoder: Encoder, generator: CaptionGenerator) -> None:
        self._encoder, self._generator = encoder, generator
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
        examples = Examples.load(folder) if description.search.consensus else None
        return cls(encoder, CaptionGenerator(model, description.search, examples))

    def caption(self, images: Iterable[Picture]) -> list[str]:
        """A sentence for each path or PIL image. A bad file raises a DidascaliaError."""
        if isinstance(images, str | os.PathLike | Image.Image):
            images = [images]
        waiting, captions, size = list(images), [], self._encoder.batch_size
        for start in range(0, len(waiting), size):
            pictures = [
                to_rgb(each)
                if isinstance(each, Image.Image)
                else open_image(Path(each), DECODE_SIZE)
                for each in waiting[start : start + size]
            ]
            captions += self._generator(self._encoder.encode(pictures))
        return captions
