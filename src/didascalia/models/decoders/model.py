"""A decoder together with its vocabulary, and the two as files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from didascalia.data.text.vocabulary import Vocabulary
from didascalia.models.decoders.aligned import Aligned
from didascalia.models.decoders.attentive import Attentive
from didascalia.models.decoders.base import Decoder
from didascalia.models.decoders.show_and_tell import ShowAndTell
from didascalia.models.folder import DECODER, FORMAT, WEIGHTS
from didascalia.models.settings import DecoderSettings
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.utils.files import check_format, damaged, read_json, write_json
from didascalia.utils.schema import validate

KINDS: dict[str, Callable[..., Decoder]] = {
    "show-and-tell": ShowAndTell,
    "attentive": Attentive,
    "aligned": Aligned,
}


@dataclass
class Model:
    """A decoder, and all that is needed to build it again."""

    decoder: Decoder
    vocabulary: Vocabulary
    settings: DecoderSettings
    shape: tuple[int, int]  # of an image's features: tokens, channels

    @classmethod
    def new(
        cls, settings: DecoderSettings, vocabulary: Vocabulary, shape: tuple[int, int]
    ) -> "Model":
        """An untrained one."""
        decoder = KINDS[settings.kind](settings, len(vocabulary), shape)
        return cls(decoder, vocabulary, settings, shape)

    def save(self, folder: Path) -> None:
        """Write the vocabulary, the weights and the decoder's shape."""
        self.vocabulary.save(folder)
        save_tensors(folder / WEIGHTS, self.decoder.state_dict())
        description = {"decoder": self.settings.model_dump(), "features": self.shape}
        write_json(folder / DECODER, {"format": FORMAT} | description)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Model":
        """Open a saved one, ready to caption on `device`."""
        stored = read_json(path := folder / DECODER)
        check_format(path, stored, FORMAT)
        settings = validate(DecoderSettings, stored.get("decoder"), path, "decoder")
        try:
            with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours
                model = cls.new(settings, Vocabulary.load(folder), tuple(stored["features"]))
            model.decoder.load_state_dict(load_tensors(folder / WEIGHTS))
        except (RuntimeError, KeyError, TypeError, ValueError):
            raise damaged(folder / WEIGHTS, "it does not fit the files beside it") from None
        model.decoder.eval().to(device)
        return model
