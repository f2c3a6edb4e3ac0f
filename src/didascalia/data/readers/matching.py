"""Match the image names in a captions file to the images that there are."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from didascalia.data.readers.model import Reading, clean
from didascalia.utils.errors import some


def match_images(reading: Reading, available: Iterable[str]) -> dict[str, str]:
    """Each written name's image. Only what is `available` comes out, never `../../secret`."""
    homes, by_name = {}, defaultdict(list)
    for image in available:
        homes[image], file = _split(image)
        for key in {file, file.rpartition(".")[0]}:
            by_name[key].append(image)
    folders, matched, claims = set(homes.values()), {}, defaultdict(set)
    for name, place in {pair.image: pair.place for pair in reversed(reading.pairs)}.items():
        home, file = _split(name)
        # One path must end with the other: C:/photos/a.jpg is a.jpg, cats/1.jpg is not dogs/1.jpg.
        # Where a folder `cats` exists, cats/1.jpg is not 1.jpg either.
        known = next((home[n:] for n in range(len(home)) if home[n:] in folders), "/")
        alike = [name] if name in homes else by_name.get(file, [])
        found = [image for image in alike if homes[image].endswith(home)]
        found = found or [image for image in alike if homes[image] == known]
        if len(found) > 1:
            raise reading.error(place, f"{name} could be {some(found)}. Write its whole path.")
        if found:
            matched[name] = found[0], home
            claims[found[0]].add(home)
    # A file that names in several folders lead to belongs only to the one that is its own.
    return {n: i for n, (i, home) in matched.items() if home == homes[i] or len(claims[i]) == 1}


def follow_paths(reading: Reading, folder: Path) -> dict[str, str]:
    """Each name's image in `folder`, where names are paths from the captions file's own folder.

    Only the folders on the way are listed, so `folder` may be a whole disk.
    """
    listing = cache(lambda home: {clean(p.name).casefold(): p for p in home.glob("*")})
    found = {}
    for name in {pair.image for pair in reading.pairs}:
        path = folder
        for part in Path(os.path.relpath(reading.path.parent / name, folder)).parts:
            is_there = part != ".." and os.path.exists(path / part)  # noqa: PTH110
            path = (
                path / part if is_there else listing(path).get(part.casefold(), folder / ".missing")
            )
        if path.is_file():
            found[name] = path.relative_to(folder).as_posix()
    return found


def _split(name: str) -> tuple[str, str]:
    """The folder between slashes, and the file's name, without case."""
    home, _, file = f"/{clean(name).casefold()}".rpartition("/")
    return f"{home}/", file
