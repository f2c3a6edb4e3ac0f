"""What was understood of a user's data, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from didascalia.data.readers.collection import Collection
from didascalia.data.readers.model import Reading
from didascalia.errors import some
from didascalia.images.opening import damage
from didascalia.images.perceptual_hash import twins

SHOWN = 10


def describe(reading: Reading) -> str:
    """What was read, and how, in a few lines."""
    images, first = {pair.image for pair in reading.pairs}, reading.pairs[0]
    splits = Counter(pair.split for pair in reading.pairs if pair.split)
    counts = "".join(f"; {count:,} in {split}" for split, count in splits.items())
    notes = "".join(f"\nnote: {note}" for note in reading.notes)
    return (
        f"{reading.path}: {reading.description}\n"
        f"{len(reading.pairs):,} captions of {len(images):,} images{counts}\n"
        f"The first: {first.image} -> {first.text}{notes}"
    )


def remarks(reading: Reading, collection: Collection | None) -> Iterator[str]:
    """What is left out without harm."""
    if reading.skipped:
        yield f"no caption at {some(reading.skipped, SHOWN)}"
    if unchecked := sum(not pair.human for pair in reading.pairs):
        yield f"{unchecked:,} captions are not marked as checked"
    first: dict[tuple[str, str], int] = {}
    numbered = enumerate(reading.pairs)
    if again := [pair.place for n, pair in numbered if first.setdefault(pair[:2], n) != n]:
        yield f"duplicate captions, which count once, at {some(again, SHOWN)}"
    if collection:
        if unused := sorted(set(collection.files) - set(collection.present())):
            yield f"images without a caption: {some(unused, SHOWN)}"
        for copies in collection.copies()[:SHOWN]:
            yield f"duplicate files of one photograph, which are kept in one split: {some(copies)}"
        identical = {name for copies in collection.copies() for name in copies[1:]}
        names, _, hashes = collection.prints(set(collection.present()) - identical)
        if alike := twins(hashes):
            pairs = dict.fromkeys(f"{names[min(p)]} and {names[max(p)]}" for p in alike.items())
            yield (
                f"{len(alike):,} images have a near duplicate: {some(pairs, SHOWN)}. "
                "A study keeps them out of different splits."
            )


def faults(reading: Reading, collection: Collection | None) -> Iterator[str]:
    """What the user should mend."""
    pairs = collection.pairs if collection else reading.pairs
    copies = collection.copies() if collection else []
    alias, splits = {name: group[0] for group in copies for name in group}, defaultdict(set)
    for pair in (pair for pair in pairs if pair.split):
        splits[alias.get(pair.image, pair.image)].add(pair.split)
    leaks = [image for image, named in splits.items() if len(named) > 1]
    if collection:
        split_of = {image: min(map(str, named)) for image, named in splits.items()}
        leaks += [f"{n} (as {twin})" for n, twin in collection.leaks(split_of, "similar").items()]
    if leaks:
        yield f"one photograph in two splits: {some(leaks, SHOWN)}. Give each one split."
    if collection:
        present, places = collection.present(), {pair.image: pair.place for pair in reversed(pairs)}
        if missing := [f"{name} ({places[name]})" for name in sorted(places.keys() - present)]:
            yield f"missing from {collection.folder}: {some(missing, SHOWN)}. Add or unlist them."
        with ThreadPoolExecutor() as pool:
            yield from filter(None, pool.map(damage, map(collection.folder.joinpath, present)))
