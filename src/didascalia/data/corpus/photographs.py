"""Get a part's photographs, and list those that are damaged or that a model must not see."""

import io
import statistics
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from didascalia.data.captions import read_captions
from didascalia.data.corpus.parts import NEW_IMAGES, CorpusSettings
from didascalia.data.duplicates import Duplicates, Prints, refuse_many
from didascalia.data.sources.base import Source
from didascalia.errors import DidascaliaError, some
from didascalia.images.opening import BadImageError, open_image
from didascalia.progress import Progress, log
from didascalia.storage.files import read_json, write_json

THUMBNAIL_SIZE = 320
FILE, THUMBNAILS, PRINTS = "images.json", "thumbnails.zip", "prints.safetensors"


class Inventory(NamedTuple):
    """A part's usable and dropped images."""

    kept: list[str]
    dropped: dict[str, str]  # name: reason
    long_side: int  # the median as decoded, which tells originals from small copies
    overlap: Sequence[str] = ()  # kept by `duplicates: identical`, though like another part's

    def save(self, folder: Path) -> None:
        """Write it into a job's folder."""
        write_json(folder / FILE, self._asdict())

    @classmethod
    def load(cls, folder: Path) -> "Inventory":
        """Read it from a job's folder."""
        return cls(**read_json(folder / FILE))


def check_photographs(
    output: Path,
    captions: Path,
    source: Source,
    settings: CorpusSettings,
    thumbnails: bool,
    held_out: Sequence[Path] = (),
) -> None:
    """List the usable images that are new in the part. None is in a part that is `held_out`."""
    total = len({caption.image for caption in read_captions(captions)})
    inventory, prints = open_all(read_json(captions / NEW_IMAGES), source, output, thumbnails)
    for name, reason in inventory.dropped.items():
        log.warning(f"dropped {name}: {reason}")
    if len(inventory.dropped) > settings.max_dropped * total:
        reasons = some(f"{name}: {reason}" for name, reason in inventory.dropped.items())
        raise DidascaliaError(
            f"{len(inventory.dropped):,} of the {total:,} images of {captions.stem} cannot be used "
            f"({reasons}). Restore them, or raise the study's `corpus.max_dropped` from "
            f"{settings.max_dropped:g} in params.yaml."
        )
    copies = keep_apart(output, inventory, prints, held_out, source.duplicates)
    refuse_many(copies, total, captions.stem, "dev or test")


def open_all(
    names: list[str], source: Source, output: Path, thumbnails: bool = False
) -> tuple[Inventory, Prints]:
    """Sort these images into usable and damaged ones, and store any thumbnails in `output`."""
    usable, dropped, sides = {}, {}, []
    paths, progress = source.photographs(names), Progress("images checked", len(names))
    with zipfile.ZipFile(output / THUMBNAILS, "w") as archive:
        for name, path in zip(names, paths, strict=True):
            try:
                image = open_image(path, THUMBNAIL_SIZE)
            except BadImageError as error:
                dropped[name] = error.reason
            else:
                usable[name] = path
                sides.append(max(image.size))
                if thumbnails:
                    image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
                    image.save(small := io.BytesIO(), "JPEG", quality=70, comment=b"")
                    archive.writestr(zipfile.ZipInfo(name), small.getvalue())
            progress.update()
    inventory = Inventory([*usable], dropped, statistics.median_low(sides or [0]))
    return inventory, source.prints(usable)


def keep_apart(
    output: Path,
    inventory: Inventory,
    prints: Prints,
    others: Sequence[Path],
    duplicates: Duplicates,
) -> dict[str, str]:
    """Store a part without its copies of the `others` parts' photographs, and return those.

    Every training photograph meets every scored one here.
    """
    theirs = load_prints(others) if others else Prints.of({})
    alike = prints.copies_in(theirs, "similar")
    copies = alike if duplicates == "similar" else prints.copies_in(theirs, duplicates)
    kept = prints.without(copies)
    dropped = inventory.dropped | {name: f"looks like {twin}" for name, twin in copies.items()}
    overlap = [name for name in alike if name not in copies]
    Inventory(kept.names, dropped, inventory.long_side, overlap).save(output)
    save_file({"digests": kept.digests, "hashes": kept.hashes}, output / PRINTS)
    return copies


def load_prints(folders: Sequence[Path]) -> Prints:
    """The fingerprints of the usable images of one part or more."""
    stored = [load_file(folder / PRINTS) for folder in folders]
    names = [name for folder in folders for name in Inventory.load(folder).kept]
    return Prints(names, *(np.concatenate([s[k] for s in stored]) for k in ("digests", "hashes")))
