"""A folder of images, with Hugging Face's metadata files or a text file beside each image."""

import re
from pathlib import Path

from didascalia.data.readers.decoding import read_together
from didascalia.data.readers.model import SPLITS, Reading, setting
from didascalia.utils.images import find_images, scan_images

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def metadata_files(folder: Path) -> list[Path]:
    """The folder's own metadata file, or else those of the folders in it."""
    if own := sorted(folder.glob("metadata.*")):
        return own[:1]
    homes = {image.parent.relative_to(folder) for image in find_images(folder)}
    places = sorted({folder / each for home in homes for each in (home, *home.parents)})
    return [file for place in places for name in METADATA if (file := place / name).exists()]


def add_parts(reading: Reading, parts: list[Reading]) -> None:
    """Add the pairs of its metadata files, with splits if every image lies in a split's folder."""
    for part in parts:
        file = part.path.relative_to(reading.path)
        home, reading.description = file.as_posix().removesuffix(file.name), part.description
        for p in part.pairs:
            reading.pairs.append(p._replace(image=home + p.image, place=f"{file}, {p.place}"))
        reading.skipped += [f"{file}, {place}" for place in part.skipped]
        reading.notes += part.notes
    words = (re.findall("[a-z]+", pair.image.rpartition("/")[0]) for pair in reading.pairs)
    splits = [next((SPLITS[word] for word in each if word in SPLITS), None) for each in words]
    if "train" in splits and all(splits) and not any(pair.split for pair in reading.pairs):
        reading.pairs = [p._replace(split=s) for p, s in zip(reading.pairs, splits, strict=True)]


def read_sidecars(reading: Reading) -> None:
    """Add a caption for each line of each image's text file."""
    folder, layout, reading.description = reading.path, reading.layout, "a text beside each image"
    endings = ("caption",) if layout.caption_column == "caption" else ("txt", "TXT", "caption")
    files = {}
    for name in scan_images(folder)[0]:
        beside = [f"{stem}.{end}" for end in endings for stem in (name.rpartition(".")[0], name)]
        files[name] = [file for file in beside if (folder / file).exists()]
    if any({file.endswith("caption") for file in own} == {True, False} for own in files.values()):
        flag = setting("caption_column")
        reading.notes.append(f".txt is read before .caption, unless {flag} is `caption`.")
    texts = read_together([folder / own[0] for own in files.values() if own], reading)
    for name, own in files.items():
        lines = texts[folder / own[0]].split("\n") if own else []
        for line in [line for line in lines if line.strip()] or [""]:
            reading.add(name, line, own[0] if own else name)
