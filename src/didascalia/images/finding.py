"""Find the photographs in a folder, and say what was passed over."""

import os
from collections import defaultdict, deque
from pathlib import Path

from didascalia.errors import some

SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .tif .tiff .avif .heic .heif .hif".split()
)
# Besides hidden ones: the thumbnails and bins of macOS, Synology, QNAP and Windows.
LITTER = (".", "__MACOSX", "@eaDir", "#recycle", "#snapshot", "@Recycle", "$RECYCLE.BIN")
# Apple's libraries keep previews beside a folder of originals. Lightroom's hold only previews.
LIBRARIES = (".photoslibrary", ".photolibrary", ".aplibrary", ".lrdata")
ORIGINALS = ("originals", "masters")
CAPTION_SUFFIXES = frozenset(".txt .caption .xmp .csv .tsv .json .jsonl .parquet .xlsx .gz".split())


def find_images(folder: Path) -> list[Path]:
    """The images in and below `folder`."""
    return [folder / name for name in scan_images(folder)[0]]


def scan_images(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the images in and below `folder`, and notes on what was passed over."""
    images: list[str] = []
    passed: dict[tuple[str, str], list[str]] = defaultdict(list)  # by kind and reason
    waiting = deque([""] if folder.is_dir() else [])
    seen = set(folder.resolve().parents)  # a link upwards leads round in a circle
    while waiting:
        home = waiting.popleft()
        if (real := (folder / home).resolve()) in seen:
            passed["linked folder", "already read"].append(home)
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except PermissionError:
            passed["folder", "no permission to read"].append(home or str(folder))
            continue
        is_library = real.name.endswith(LIBRARIES)
        for entry in entries:
            name, suffix = home + entry.name, os.path.splitext(entry.name)[1].lower()  # noqa: PTH122
            if entry.name.startswith(LITTER):
                inside = [f"{name}/…" for _, _, files in os.walk(entry) for _ in files]
                passed["file", "hidden, or a system's thumbnails"] += inside or [name]
            elif is_library and entry.name.lower() not in ORIGINALS:
                passed["item", "a photo library's previews and database"].append(name)
            elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                passed["link", "broken"].append(name)
            elif entry.is_dir():
                # Links wait until last, so that a folder is known by its real name.
                (waiting.append if entry.is_symlink() else waiting.appendleft)(f"{name}/")
            elif suffix in SUFFIXES and entry.is_file():
                images.append(name)
            elif suffix not in CAPTION_SUFFIXES:
                passed["file", "not a known kind of image"].append(name)
    notes = [
        f"passed over {len(names):,} {kind}{'s' * (len(names) > 1)} in {folder} ({reason}): "
        f"{some(dict.fromkeys(names))}"
        for (kind, reason), names in passed.items()
    ]
    return sorted(images, key=lambda name: name.split("/")), notes
