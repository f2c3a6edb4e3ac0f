"""Another system's captions of a study's images."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.readers.model import Layout
from didascalia.errors import DidascaliaError, some
from didascalia.evaluation.inputs import CaptionSet, one_each, read_candidates
from didascalia.progress import log
from didascalia.settings.schema import USER_PATH, LanguageCode, Settings


class OutsideSystem(Settings):
    """A file with one caption for each scored image."""

    language: LanguageCode
    file: Annotated[Path, *USER_PATH]
    layout: Layout = Layout()
    unkeyed: ClassVar[frozenset[str]] = frozenset({"file", "layout"})

    def read(self) -> CaptionSet:
        """Its captions, under the names that the file gives."""
        return read_candidates(self.file, self.layout, self.language)

    def fingerprint(self) -> Any:
        system = self.read()
        return system.captions, system.ids_by_name


def read_outside(output: Path, references: Path, system: OutsideSystem) -> None:
    """Store its caption of every image that has references. One that it lacks is empty."""
    side, images = system.read(), dict.fromkeys(c.image for c in read_captions(references))
    captions, _ = one_each(side, images)
    for note in side.notes:
        log.warning(note)
    if not captions:
        raise DidascaliaError(
            f"{system.file} has no caption of any scored image, such as {some(images, 1)}. "
            "Caption those, or correct the file under `systems` in params.yaml."
        )
    if missing := [image for image in images if not captions.get(image, "").strip()]:
        log.warning(f"{system.file} lacks {len(missing):,} images, which score 0: {some(missing)}")
    write_captions(output, (Caption(n, n, captions.get(n, ""), human=False) for n in images))
