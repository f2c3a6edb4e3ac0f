"""Borrowed and added pairs, without any copy of a held-out photograph."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from didascalia.data.captions import ADDED, BORROWED, Caption, write_captions
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import THUMBNAIL_SIZE, THUMBNAILS, Inventory
from didascalia.data.sources.added import Added
from didascalia.data.sources.base import Source
from didascalia.data.sources.borrowed import Borrowed
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.images import BadImageError, open_image
from didascalia.utils.perceptual_hash import SHAPE, image_hash, matches
from didascalia.utils.progress import Progress, log

MOST_DAMAGED = 0.01


def borrow_pairs(output: Path, held_out: list[Path], source: Borrowed, seed: int) -> None:
    """Store the pairs and their inventory. `held_out` has the thumbnails of dev and test."""
    # In the order of the public set's own shards, so that cached features and translations serve.
    lent = shuffled(source.load()["train"], seed, lambda caption: caption.id.removeprefix(BORROWED))
    damaged, _ = _screen(output, lent[: source.pairs], source, held_out)
    if len(damaged) > MOST_DAMAGED * source.pairs:
        raise DidascaliaError(
            f"{len(damaged):,} of the borrowed images cannot be used ({some(damaged)}). "
            f"Restore them in the mirror of {source.kind}, or remove the mirror."
        )


def add_pairs(output: Path, held_out: list[Path], source: Added) -> None:
    """Likewise for a user's added pairs, of which any that is left out is worth a warning."""
    damaged, copies = _screen(output, source.load()["train"], source, held_out)
    if dropped := [
        f"{name.removeprefix(ADDED)}: {why}" for name, why in (damaged | copies).items()
    ]:
        log.warning(f"{len(dropped):,} images of {source.captions} are left out ({some(dropped)})")


def _screen(
    output: Path, captions: list[Caption], source: Source, held_out: list[Path]
) -> tuple[dict[str, str], dict[str, str]]:
    """Store the usable pairs, and return the damaged images and the copies, each with why."""
    names = sorted({caption.image for caption in captions})
    damaged, hashes, progress = {}, {}, Progress("images checked", len(names))
    for name, path in zip(names, source.photographs(names), strict=True):
        try:
            hashes[name] = image_hash(open_image(path, THUMBNAIL_SIZE))
        except BadImageError as error:
            damaged[name] = error.reason
        progress.update()
    held_out_names, held_out_hashes = _hash_thumbnails(held_out)
    found = matches(np.reshape([*hashes.values()], (-1, *SHAPE)), held_out_hashes)
    copies = {
        name: f"looks like the held-out {held_out_names[twins[0]]}"
        for name, twins in zip(hashes, found, strict=True)
        if twins
    }
    dropped = damaged | copies
    write_captions(output, (caption for caption in captions if caption.image not in dropped))
    Inventory([name for name in names if name not in dropped], dropped, 0).save(output)
    return damaged, copies


def _hash_thumbnails(folders: list[Path]) -> tuple[list[str], np.ndarray]:
    names, hashes = [], []
    for folder in folders:
        with zipfile.ZipFile(folder / THUMBNAILS) as archive:
            for name in archive.namelist():
                names.append(name)
                hashes.append(image_hash(Image.open(archive.open(name))))
    return names, np.stack(hashes)
