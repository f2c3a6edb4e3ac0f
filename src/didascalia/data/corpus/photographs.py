"""Get one part's photographs, and list those that cannot be used."""

import io
import statistics
import zipfile
from pathlib import Path
from typing import NamedTuple

from didascalia.data.captions import read_captions
from didascalia.data.corpus.parts import NEW_IMAGES, CorpusSettings
from didascalia.data.sources import AnySource
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.files import read_json, write_json
from didascalia.utils.images import BadImageError, open_image
from didascalia.utils.progress import Progress, log

THUMBNAIL_SIZE = 320
FILE, THUMBNAILS = "images.json", "thumbnails.zip"


class Inventory(NamedTuple):
    """A part's usable and dropped images."""

    kept: list[str]
    dropped: dict[str, str]  # name: reason
    long_side: int  # the median as decoded, which tells originals from small copies

    def save(self, folder: Path) -> None:
        """Write it into a job's folder."""
        write_json(folder / FILE, self._asdict())

    @classmethod
    def load(cls, folder: Path) -> "Inventory":
        """Read it from a job's folder."""
        return cls(**read_json(folder / FILE))


def check_photographs(
    output: Path, captions: Path, source: AnySource, settings: CorpusSettings, thumbnails: bool
) -> None:
    """Open each image that is new in the part. Too many damaged ones are an error."""
    names = read_json(captions / NEW_IMAGES)
    kept, dropped, sides = [], {}, []
    paths, progress = source.photographs(names), Progress("images checked", len(names))
    with zipfile.ZipFile(output / THUMBNAILS, "w") as archive:
        for name, path in zip(names, paths, strict=True):
            try:
                image = open_image(path, THUMBNAIL_SIZE)
            except BadImageError as error:
                dropped[name] = error.reason
                log.warning(f"dropped {name}: {error.reason}")
            else:
                kept.append(name)
                sides.append(max(image.size))
                if thumbnails:
                    image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
                    image.save(small := io.BytesIO(), "JPEG", quality=70, comment=b"")
                    archive.writestr(zipfile.ZipInfo(name), small.getvalue())
            progress.update()
    total = len({caption.image for caption in read_captions(captions)})
    if len(dropped) > settings.max_dropped * total:
        raise DidascaliaError(
            f"{len(dropped):,} of the {total:,} images of {captions.stem} cannot be used "
            f"({some(f'{name}: {reason}' for name, reason in dropped.items())}). Restore them, or "
            f"raise the study's `corpus.max_dropped` from {settings.max_dropped:g} in params.yaml."
        )
    Inventory(kept, dropped, statistics.median_low(sides or [0])).save(output)
