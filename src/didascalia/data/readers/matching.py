"""Match the image names in a captions file to the images that there are."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from didascalia.data.readers.model import Reading, clean
from didascalia.utils.errors import some


def match_images(reading: Reading, available: Iterable[str]) -> dict[str, str]:
    """Each written name's image among `available`; names without one are left out.

    Only what is available can come out, so a name such as `../../secret` reaches nothing.
    """
    exact, by_name = set(), defaultdict(list)
    for image in available:
        exact.add(image)
        parts = _parts(image)
        by_name[parts[-1]].append((parts, image))
        stem = PurePosixPath(parts[-1]).stem
        by_name[stem].append(((*parts[:-1], stem), image))
    matched = {}
    for name, place in {pair.image: pair.place for pair in reversed(reading.pairs)}.items():
        written = _parts(name)
        # One path must end with the other: C:/photos/a.jpg is a.jpg, cats/1.jpg is not dogs/1.jpg.
        fits = (
            []
            if name in exact
            else [
                (min(len(parts), len(written)), image)
                for parts, image in by_name.get(written[-1], ())
                if parts[-len(written) :] == written[-len(parts) :]
            ]
        )
        deepest = max((depth for depth, _ in fits), default=0)
        found = [name] if name in exact else [image for depth, image in fits if depth == deepest]
        if len(found) > 1:
            raise reading.error(place, f"{name} could be {some(found)}. Write its whole path.")
        if found:
            matched[name] = found[0]
    return matched


def _parts(name: str) -> tuple[str, ...]:
    return tuple(clean(name).casefold().split("/"))
