"""Match the image names in a captions file to the images that there are."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from didascalia.data.readers.model import Reading, address_path, clean
from didascalia.errors import some
from didascalia.images.fingerprint import fingerprints, renewed_fingerprints


def match_images(reading: Reading, available: Iterable[str]) -> dict[str, str]:
    """Each written name's image. Only what is `available` comes out, never `../../secret`."""
    homes, by_ending, by_path = {}, _Index(), _Index()
    for image in available:
        homes[image], file = _split(image)
        for key in {file, file.rpartition(".")[0]}:
            by_path.add(homes[image] + key, image)
            for ending in _endings(homes[image]):
                by_ending.add(ending + key, image)
    folders = set(homes.values())

    def find(name: str) -> tuple[list[str], str]:
        home, file = _split(name)
        if name in homes:
            return [name], home
        # One path must end with the other: C:/photos/a.jpg is a.jpg, cats/1.jpg is not dogs/1.jpg.
        # Where a folder `cats` exists, cats/1.jpg is not 1.jpg either.
        known = next((ending for ending in _endings(home) if ending in folders), "/")
        return by_ending.get(home + file) or by_path.get(known + file), home

    matched, written_homes, claims = {}, {}, _Index()
    for name, place in {pair.image: pair.place for pair in reversed(reading.pairs)}.items():
        found, home = find(name)
        if not found:
            found, home = find(address_path(name))
        if len(found) > 1:
            raise reading.error(place, f"{name} could be {some(found)}. Write its whole path.")
        if found:
            matched[name], written_homes[name] = found[0], home
            claims.add(found[0], home)
    # If names from several folders lead to one file, only the name in its own folder matches.
    return {
        name: image
        for name, image in matched.items()
        if written_homes[name] == homes[image] or image not in claims.others
    }


class _Index:
    """Values by key. Most keys have one, and a list for each would keep the collector busy."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}
        self.others: dict[str, list[str]] = defaultdict(list)

    def add(self, key: str, value: str) -> None:
        if self.first.setdefault(key, value) != value:
            self.others[key].append(value)

    def get(self, key: str) -> list[str]:
        return [self.first[key], *self.others.get(key, ())] if key in self.first else []


def follow_paths(reading: Reading, folder: Path) -> dict[str, str]:
    """Each name's image in `folder`, where names are paths from the captions file's own folder.

    Only the folders on the way are listed, so `folder` may be a whole disk.
    """
    listing = cache(lambda home: {clean(p.name).casefold(): p for p in home.glob("*")})
    found = {}
    for name in {pair.image for pair in reading.pairs}:
        path = folder
        for part in Path(os.path.relpath(reading.path.parent / name, folder)).parts:
            if part != ".." and os.path.exists(path / part):  # noqa: PTH110
                path /= part
            else:
                path = listing(path).get(part.casefold(), folder / ".missing")
        if path.is_file():
            found[name] = path.relative_to(folder).as_posix()
    return found


def follow_pictures(reading: Reading, folder: Path, files: Sequence[str]) -> dict[str, str]:
    """For each name that has a fingerprint, the one of `files` that shows that picture."""
    wanted, names = set(reading.pictures.values()), {_split(name)[1] for name in reading.pictures}
    # Reading the namesakes is enough, unless a photograph was renamed.
    for chosen in ([file for file in files if _split(file)[1] in names], files) if wanted else ():
        paths, copies = [folder / file for file in chosen], defaultdict(list)
        for file, picture in zip(chosen, fingerprints(paths), strict=True):
            copies[picture].append(file)
        if wanted - copies.keys():
            copies.update({old: copies[new] for old, new in renewed_fingerprints(paths).items()})
        if wanted <= copies.keys() or chosen is files:
            found = ((name, copies[picture]) for name, picture in reading.pictures.items())
            return {name: max(same, key=partial(likeness, name)) for name, same in found if same}
    return {}


def likeness(name: str, other: str) -> int:
    """How many letters two paths have in common at their ends."""
    return len(os.path.commonprefix(["".join(_split(n))[::-1] for n in (name, other)]))  # noqa: RUF071


def _split(name: str) -> tuple[str, str]:
    """The folder between slashes, and the file's name, without case."""
    home, _, file = f"/{clean(name).casefold()}".rpartition("/")
    return f"{home}/", file


def _endings(home: str) -> list[str]:
    """`/a/b/`, `/b/` and `/` for `/a/b/`."""
    return [home[place:] for place, character in enumerate(home) if character == "/"]
