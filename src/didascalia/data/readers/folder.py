"""A folder of images, with Hugging Face's metadata files, or with a caption beside or in each."""

import re
from pathlib import Path

from didascalia.data.readers.decoding import read_text, read_together
from didascalia.data.readers.json_files import parse_json
from didascalia.data.readers.model import SPLITS, Reading, setting
from didascalia.data.readers.xmp import Neighbours, read_caption
from didascalia.errors import some
from didascalia.images.finding import SUFFIXES, find_images, scan_images

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
# Google Takeout's `a.jpg.supplemental-metadata.json`, cut to any length. `a(1).jpg`'s ends in (1).
_TAKEOUT = re.compile(r"(.+?)(\.\w+)(?:\.(?:s|su|sup[\w-]*)?)?(\(\d+\))?\.json")


def metadata_files(folder: Path) -> list[Path]:
    """The folder's own metadata file, or else those of the folders in it."""
    found = sorted(
        p for p in folder.glob("metadata.*") if p.suffix.lower() not in (*SUFFIXES, ".xmp")
    )
    if found and not (found[0].suffix == ".json" and _takeout_files(folder)):  # an album's title
        return found[:1]
    homes = {image.parent.relative_to(folder) for image in find_images(folder)}
    places = sorted({folder / above for home in homes for above in (home, *home.parents)})
    return [file for place in places for name in METADATA if (file := place / name).exists()]


def add_parts(reading: Reading, parts: list[Reading]) -> None:
    """Add the pairs of its metadata files, with splits if every image lies in a split's folder."""
    for part in parts:
        file = part.path.relative_to(reading.path)
        home, reading.description = file.as_posix().removesuffix(file.name), part.description
        for p in part.pairs:
            reading.pairs.append(p._replace(image=home + p.image, place=f"{file}, {p.place}"))
        reading.skipped += [f"{file}, {place}" for place in part.skipped]
        reading.blank += [home + image for image in part.blank]
        reading.sources |= {f"{file}, {place}": text for place, text in part.sources.items()}
        reading.notes += part.notes
    paths = (re.findall("[a-z]+", pair.image.rpartition("/")[0]) for pair in reading.pairs)
    splits = [next((SPLITS[word] for word in words if word in SPLITS), None) for words in paths]
    if "train" in splits and all(splits) and not any(pair.split for pair in reading.pairs):
        reading.pairs = [p._replace(split=s) for p, s in zip(reading.pairs, splits, strict=True)]


def read_sidecars(reading: Reading) -> None:
    """Add a caption for each line of each image's text file or, without such files, its own."""
    folder, column, neighbours = reading.path, reading.layout.caption_column, Neighbours()
    endings = {"caption": ("caption",), "xmp": ()}.get(str(column), ("txt", "TXT", "caption"))
    files = {name: neighbours.existing(folder / name, endings) for name in scan_images(folder)[0]}
    described = _descriptions(reading, [name for name in files if not files[name]], neighbours)
    if not any(files.values()):
        reading.description = "the photographs' own metadata"
        for name, (text, human) in described.items():
            reading.add(name, text, name, human=human)
        return
    reading.description, flag = "a text beside each image", setting("caption_column")
    if any(len({path.suffix == ".caption" for path in paths}) > 1 for paths in files.values()):
        reading.notes.append(f".txt is read before .caption, unless {flag} is `caption`.")
    if unread := [name for name, (text, _) in described.items() if text]:
        reading.notes.append(
            f"{some(unread)}: no text file, but a caption in the metadata. Those are read, "
            f"instead of the text files, if {flag} is `xmp`."
        )
    texts = read_together([paths[0] for paths in files.values() if paths], reading)
    for name, paths in files.items():
        lines = texts[paths[0]].split("\n") if paths else []
        for line in [line for line in lines if line.strip()] or [""]:
            reading.add(name, line, paths[0].relative_to(folder).as_posix() if paths else name)


def _descriptions(
    reading: Reading, names: list[str], neighbours: Neighbours
) -> dict[str, tuple[str, bool]]:
    """Each photograph's caption in Takeout's JSON or its metadata, and whether a person's."""
    homes = {(reading.path / name).parent for name in names}
    takeout = {image: file for home in homes for image, file in _takeout_files(home).items()}
    found = {}
    for name in names:
        text, file = "", takeout.get(reading.path / name)
        for _, record in parse_json(file, read_text(file)[0]) if file else ():
            text = str(record.get("description") or "") if isinstance(record, dict) else ""
        how = neighbours, reading.language or "", reading.layout.encoding
        found[name] = (text, True) if text else read_caption(reading.path / name, *how)
    return found


def _takeout_files(folder: Path) -> dict[Path, Path]:
    """Takeout's JSON files in `folder`, by photograph."""
    matches = filter(None, (_TAKEOUT.fullmatch(path.name) for path in folder.glob("*.json")))
    return {
        folder / f"{match[1]}{match[3] or ''}{match[2]}": folder / match[0]
        for match in matches
        if match[2].lower() in SUFFIXES
    }
