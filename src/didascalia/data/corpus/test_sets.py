"""Another set of captioned photographs, on which every model is scored as well."""

from pathlib import Path

from didascalia.data.captions import write_captions
from didascalia.data.corpus.parts import NEW_IMAGES, CorpusSettings, shuffled
from didascalia.data.corpus.photographs import (
    Inventory,
    check_photographs,
    keep_apart,
    load_prints,
)
from didascalia.data.duplicates import Duplicates, examples, refuse_many
from didascalia.data.sources import AnySource
from didascalia.errors import DidascaliaError
from didascalia.progress import log
from didascalia.storage.files import write_json


def read_test_set(output: Path, name: str, source: AnySource, settings: CorpusSettings) -> None:
    """Store its references, and the inventory of its photographs."""
    captions = source.test_captions()
    images = set(shuffled({c.image for c in captions}, settings.seed)[: settings.test_images])
    write_captions(output, (caption for caption in captions if caption.image in images))
    write_json(output / NEW_IMAGES, sorted(images))
    check_photographs(output, output, source, settings, thumbnails=False)
    if (usable := len(Inventory.load(output).kept)) < 2:
        raise DidascaliaError(
            f"The test set {name} has {usable} usable images, and needs at least 2. "
            f"Add some, or remove `test_sets.{name}` from params.yaml."
        )


def look_up_test_set(output: Path, images: Path, source: AnySource) -> None:
    """Store the references that a set has in another of its languages."""
    usable = set(Inventory.load(images).kept)
    write_captions(output, (c for c in source.test_captions() if c.image in usable))


def screen_test_set(
    output: Path, images: Path, seen: list[Path], name: str, duplicates: Duplicates
) -> None:
    """Store its inventory without the photographs that any model learns from, or is chosen on.

    They leave the set, and not the training, so that adding a set trains nothing again.
    """
    inventory = Inventory.load(images)
    copies = keep_apart(output, inventory, load_prints([images]), seen, duplicates)
    refuse_many(copies, len(inventory.kept), f"the test set {name}", "training or dev")
    if copies:
        log.warning(
            f"{len(copies):,} images are not scored, as models saw them: {examples(copies)}"
        )
