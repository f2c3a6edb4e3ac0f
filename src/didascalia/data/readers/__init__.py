"""Read a user's captions, in any usual format and as people really save it."""

from pathlib import Path

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import read_delimited
from didascalia.data.readers.folder import read_folder
from didascalia.data.readers.json_files import read_json_captions
from didascalia.data.readers.model import Layout, Reading
from didascalia.data.readers.workbook import is_workbook, read_workbook
from didascalia.utils.errors import DidascaliaError


def read_pairs(path: Path, layout: Layout | None = None) -> Reading:
    """The image-caption pairs in `path`, whose format is told from its content."""
    layout = layout or Layout()
    if not path.exists():
        raise DidascaliaError(f"{path} does not exist. Check its name.")
    if path.is_dir():
        metadata = next(iter(sorted(path.glob("metadata.*"))), None)
        reading = read_pairs(metadata, layout) if metadata else read_folder(path, layout)
    elif is_workbook(path):
        reading = read_workbook(path, layout)
    else:
        text, encoding = read_text(path, layout.encoding)
        is_json = text.lstrip()[:1] in ("{", "[") or ".json" in "".join(path.suffixes).lower()
        reading = (read_json_captions if is_json else read_delimited)(path, text, layout)
        reading.description += f", {encoding}"
    if not reading.pairs:
        raise DidascaliaError(f"{path} holds no captions. Each row needs an image and a caption.")
    return reading
