"""One part's features on disk, and several parts' as one tensor."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from didascalia.errors import DidascaliaError
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.storage.files import read_json, write_json

FILE, FEATURES_INDEX = "features.safetensors", "features.json"


def save_features(folder: Path, names: list[str], features: Tensor, weights_digest: str) -> None:
    """Store a row of features for each name."""
    save_tensors(folder / FILE, {"features": features})
    write_json(folder / FEATURES_INDEX, {"encoder_weights": weights_digest, "images": names})


def encoded_names(folder: Path) -> list[str]:
    """The images that a part has features of, in their order."""
    return read_json(folder / FEATURES_INDEX)["images"]


def load_features(folders: Sequence[Path]) -> tuple[dict[str, int], Tensor]:
    """Each image's row, and the rows: images × tokens × channels, in half precision."""
    names, tensors = [], []
    for folder in folders:
        # A late shard may bring no image that an earlier one has not.
        if images := encoded_names(folder):
            names += images
            tensors.append(load_tensors(folder / FILE)["features"])
    return {name: row for row, name in enumerate(names)}, torch.cat(tensors)


def encoder_weights(folders: Sequence[Path]) -> str:
    """The digest of the weights that made these features, which must be the same for all."""
    made_by = {read_json(folder / FEATURES_INDEX)["encoder_weights"]: folder for folder in folders}
    made_by.pop("", None)  # a part without new images
    if len(made_by) > 1:
        raise DidascaliaError(
            f"{' and '.join(map(str, made_by.values()))} come from different revisions of the "
            "encoder. Run `snakemake -R features`."
        )
    return next(iter(made_by), "")
