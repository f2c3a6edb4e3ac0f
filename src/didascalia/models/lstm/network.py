"""A decoder together with its vocabulary, and the two as files."""

from dataclasses import dataclass
from pathlib import Path

import torch

from didascalia.data.text.vocabulary import Vocabulary
from didascalia.errors import DidascaliaError
from didascalia.models.lstm.decoders.base import Decoder
from didascalia.models.lstm.settings import DECODER, DECODERS, WEIGHTS, AnyDecoder, DecoderSettings
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.settings.plugins import load_class
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import check_format, damaged, read_json, write_json

FORMAT = 4


class StoredDecoder(Settings):
    """What `decoder.json` holds."""

    format: int
    decoder: AnyDecoder
    features: tuple[int, int]


@dataclass
class Network:
    """A decoder, and all that is needed to build it again."""

    decoder: Decoder
    vocabulary: Vocabulary
    settings: DecoderSettings
    shape: tuple[int, int]  # of an image's features: regions, channels

    @classmethod
    def new(
        cls, settings: DecoderSettings, vocabulary: Vocabulary, shape: tuple[int, int]
    ) -> "Network":
        """An untrained one."""
        network = load_class(DECODERS.get(settings.kind, settings.kind))
        return cls(network(settings, len(vocabulary), shape), vocabulary, settings, shape)

    def save(self, folder: Path) -> None:
        """Write the vocabulary, the weights and the decoder's shape."""
        self.vocabulary.save(folder)
        save_tensors(folder / WEIGHTS, self.decoder.state_dict())
        description = {"decoder": self.settings.model_dump(mode="json"), "features": self.shape}
        write_json(folder / DECODER, {"format": FORMAT} | description)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Network":
        """Open a saved one, ready to caption on `device`."""
        stored = read_json(path := folder / DECODER)
        check_format(path, stored, FORMAT)
        stored = validate(StoredDecoder, stored, path)
        settings = stored.decoder
        try:
            model = cls.new(settings, Vocabulary.load(folder), stored.features)
            model.decoder.load_state_dict(load_tensors(folder / WEIGHTS))
        except (RuntimeError, KeyError, TypeError, ValueError):
            if settings.is_plugin:
                raise DidascaliaError(
                    f"{folder / WEIGHTS} does not fit `{settings.kind}`. Restore that plug-in's "
                    "code as it was in training, or train again."
                ) from None
            raise damaged(folder / WEIGHTS, "it does not fit the files beside it") from None
        model.decoder.eval().to(device)
        return model
