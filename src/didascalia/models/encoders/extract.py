"""Encode one part's photographs."""

from pathlib import Path

import torch

from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import save_features
from didascalia.models.settings import EncoderSettings


def extract(output: Path, images: Path, source: Source, encoder: EncoderSettings) -> None:
    """Store the features of the usable images in the folder `images`."""
    names = Inventory.load(images).kept
    if names:
        network = Encoder(encoder, choose_device())
        features = network.encode_files(source.photographs(names))
        save_features(output, names, features, network.weights_digest)
    else:
        save_features(output, [], torch.empty(0), "")
