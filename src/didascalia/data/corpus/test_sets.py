"""Another set of captioned photographs, on which every model is scored as well."""

from pathlib import Path

from didascalia.data.captions import write_captions
from didascalia.data.corpus.parts import NEW_IMAGES, CorpusSettings, shuffled
from didascalia.data.corpus.photographs import Inventory, check_photographs
from didascalia.data.sources import AnySource
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import write_json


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
