"""Tell which caption each row of a file of translations belongs to."""

from collections import Counter, defaultdict

from didascalia.data.captions import Caption
from didascalia.data.readers.model import Pair


def paired(pairs: list[Pair], originals: list[Caption]) -> list[Caption]:
    """`pairs` as captions, each with the id of its original. One without gets an id of its own."""
    ids: dict[str, dict[str, str]] = defaultdict(dict)  # by image, then by number
    for caption in originals:
        ids[caption.image][caption.number or caption.id.removeprefix(caption.image)] = caption.id
    found = [ids[pair.image].get(pair.number) for pair in pairs]
    numbers, known = (
        {pair.number for pair in pairs},
        {n for by_number in ids.values() for n in by_number},
    )
    if all(number.startswith("#") for number in numbers | known):
        numbers_agree = ("#0" in numbers) == ("#0" in known)  # or one side counts from 1
    else:  # two files' row numbers may agree here and there by chance
        numbers_agree = len({*found} - {None}) > len(pairs) / 2
    if not numbers_agree:
        found = _in_order(pairs, ids)
    uses = Counter(found)
    return [
        Caption(name if name and uses[name] == 1 else f"unpaired-{n}", pair.image, pair.text)
        for n, (pair, name) in enumerate(zip(pairs, found, strict=True))
    ]


def _in_order(pairs: list[Pair], ids: dict[str, dict[str, str]]) -> list[str | None]:
    """Order is all there is to go by, and holds only for an image with no row missing."""
    rows = defaultdict(list)
    for n, pair in enumerate(pairs):
        rows[pair.image].append(n)
    found: list[str | None] = [None] * len(pairs)
    for image, indices in rows.items():
        # Only `numbered` ids tell the originals' order, and COCO's own do not.
        names = sorted((n for n in ids[image].values() if n.startswith(image)), key=_natural)
        if pairs[indices[0]].number.startswith("#"):
            indices.sort(key=lambda n: _natural(pairs[n].number))
        if len(indices) > len(names):  # the originals' repeats count once
            indices = sorted({pairs[n].text: n for n in reversed(indices)}.values())
        if len(indices) == len(names):
            for n, name in zip(indices, names, strict=True):
                found[n] = name
    return found


def _natural(name: str) -> tuple[int, str]:
    return len(name), name  # so that #10 comes after #9
