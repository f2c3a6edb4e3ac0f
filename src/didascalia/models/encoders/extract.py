"""Encode one part's photographs, or take their features from the user's file."""

import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.errors import DidascaliaError, some
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import save_features
from didascalia.models.encoders.settings import FeatureFile, FeatureSettings


def extract(output: Path, images: Path, source: Source, encoder: FeatureSettings) -> None:
    """Store the features of the usable images in the folder `images`."""
    if not (names := Inventory.load(images).kept):
        save_features(output, [], torch.empty(0), "")
    elif isinstance(encoder, FeatureFile):
        features = read_features(encoder.file, [encoder.prefix + name for name in names])
        save_features(output, names, features, "")
    else:
        network = Encoder(encoder, choose_device())
        features = network.encode_files(source.photographs(names))
        save_features(output, names, features, network.weights_digest)


def read_features(file: Path, names: list[str]) -> Tensor:
    """Images × regions × channels, from a .safetensors or .npz file with an array for each name."""
    try:
        if file.suffix == ".npz":
            with np.load(file, allow_pickle=False) as arrays:
                found = {name: torch.tensor(arrays[name]) for name in names if name in arrays}
        else:
            with safe_open(file, "pt") as tensors:
                found = {name: tensors.get_tensor(name) for name in {*names} & {*tensors.keys()}}
    except (SafetensorError, zipfile.BadZipFile, ValueError, TypeError, EOFError) as error:
        raise DidascaliaError(
            f"{file} cannot be read ({error}). Save the features as .safetensors or .npz."
        ) from None
    if missing := [name for name in names if name not in found]:
        raise DidascaliaError(
            f"{file} lacks the features of {len(missing):,} images. "
            f"Store them under these names: {some(missing)}."
        )
    rows = [torch.atleast_2d(found[name]).half() for name in names]
    for name, row in zip(names, rows, strict=True):
        if row.shape != rows[0].shape or row.dim() > 2 or not row.isfinite().all():
            raise DidascaliaError(
                f"{file}: {name} has features of shape {[*found[name].shape]}. Give every image "
                "the same shape, channels or regions × channels, and values that float16 can hold."
            )
    return torch.stack(rows)
