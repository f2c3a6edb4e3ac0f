"""Borrowed and added pairs, without any copy of a held-out photograph."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from didascalia.data.corpus import ADDED, BORROWED
from didascalia.data.corpus.captions import Caption, write_captions
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import THUMBNAIL_SIZE, THUMBNAILS, Inventory
from didascalia.data.sources.added import Added
from didascalia.data.sources.base import Source
from didascalia.data.sources.borrowed import Borrowed
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.images import BadImageError, open_image
from didascalia.utils.progress import Progress, log

SIDE = 16
# The correlation of two sketches, above which they show one photograph. A user's added
# photographs may well resemble their others, and each has cost someone's work.
SAME_PICTURE, SAME_ADDED_PICTURE = 0.9, 0.98
MOST_DAMAGED = 0.01


def borrow_pairs(output: Path, held_out: list[Path], source: Borrowed, seed: int) -> None:
    """Store the pairs and their inventory. `held_out` has the thumbnails of dev and test."""
    # In the order of the public set's own shards, so that cached features and translations serve.
    lent = shuffled(source.load()["train"], seed, lambda each: each.id.removeprefix(BORROWED))
    damaged, _ = _screen(output, lent[: source.pairs], source, held_out, SAME_PICTURE)
    if len(damaged) > MOST_DAMAGED * source.pairs:
        raise DidascaliaError(
            f"{len(damaged):,} of the borrowed images cannot be used ({some(damaged)}). "
            f"Restore them in the mirror of {source.kind}, or remove the mirror."
        )


def add_pairs(output: Path, held_out: list[Path], source: Added) -> None:
    """Likewise for a user's added pairs, of which any that is left out is worth a warning."""
    damaged, copies = _screen(output, source.load()["train"], source, held_out, SAME_ADDED_PICTURE)
    if dropped := [
        f"{name.removeprefix(ADDED)}: {why}" for name, why in (damaged | copies).items()
    ]:
        log.warning(f"{len(dropped):,} images of {source.captions} are left out ({some(dropped)})")


def _screen(
    output: Path, captions: list[Caption], source: Source, held_out: list[Path], same: float
) -> tuple[dict[str, str], dict[str, str]]:
    """Store the usable pairs, and return the damaged images and the copies, each with why."""
    names = sorted({caption.image for caption in captions})
    held_out_names, held_out_sketches = _read_sketches(held_out)
    damaged, copies, progress = {}, {}, Progress("images checked", len(names))
    for name, path in zip(names, source.photographs(names), strict=True):
        try:
            correlations = held_out_sketches @ sketch(open_image(path, THUMBNAIL_SIZE))
        except BadImageError as error:
            damaged[name] = error.reason
        else:
            if correlations.max() > same:
                copies[name] = f"looks like the held-out {held_out_names[correlations.argmax()]}"
        progress.update()
    dropped = damaged | copies
    write_captions(output, (caption for caption in captions if caption.image not in dropped))
    Inventory([name for name in names if name not in dropped], dropped, 0).save(output)
    return damaged, copies


def sketch(image: Image.Image) -> np.ndarray:
    """A picture's coarse edges as a unit vector, which resizing or compressing hardly changes."""
    grey = np.asarray(image.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX), float)
    edges = np.concatenate([np.diff(grey, axis=0).ravel(), np.diff(grey, axis=1).ravel()])
    return edges / max(float(np.linalg.norm(edges)), 1e-9)


def _read_sketches(folders: list[Path]) -> tuple[list[str], np.ndarray]:
    names, sketches = [], []
    for folder in folders:
        with zipfile.ZipFile(folder / THUMBNAILS) as album:
            for name in album.namelist():
                names.append(name)
                sketches.append(sketch(Image.open(album.open(name))))
    return names, np.stack(sketches)
