"""A text file beside each image, with one caption on each line."""

from pathlib import Path

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.model import Layout, Reading
from didascalia.utils.images import find_images


def read_folder(folder: Path, layout: Layout) -> Reading:
    """The pairs of each image's text file."""
    reading = Reading(folder, "a text file beside each image")
    for image in find_images(folder):
        name = image.relative_to(folder).as_posix()
        beside = (image.with_suffix(".txt"), image.with_suffix(".TXT"), Path(f"{image}.txt"))
        file = next((path for path in beside if path.exists()), None)
        lines = read_text(file, layout.encoding)[0].split("\n") if file else []
        for line in [line for line in lines if line.strip()] or [""]:
            reading.add(name, line, str(file.relative_to(folder)) if file else name)
    return reading
