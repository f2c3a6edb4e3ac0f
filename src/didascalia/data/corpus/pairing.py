"""Tell which caption each row of a file of translations belongs to."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from didascalia.data.captions import Caption
from didascalia.data.readers.model import Pair
from didascalia.data.text.language import is_sentence


def ids_by_source(
    pairs: list[Pair], sources: Mapping[str, str], originals: list[Caption]
) -> list[str] | None:
    """The id of the caption that each pair says it translates, or "" if there is no such caption.

    None if there are no `sources`, or they are something else, such as the photographs' credits.
    """
    ids = {(caption.image, caption.text): caption.id for caption in originals}
    said = [sources.get(pair.place, "") for pair in pairs]
    found = [ids.get((pair.image, text), "") for pair, text in zip(pairs, said, strict=True)]
    if not (any(found) or 2 * sum(map(is_sentence, {*said})) > len(said)):
        return None
    by_number = ids_by_number(pairs, originals)  # for rows that leave `source` empty
    return [new if text else old for text, new, old in zip(said, found, by_number, strict=True)]


def ids_by_number(pairs: list[Pair], originals: list[Caption]) -> list[str]:
    """The id of each pair's original. One without gets an id of its own."""
    ids: dict[str, dict[str, str]] = defaultdict(dict)  # by image, then by number
    for caption in originals:
        ids[caption.image][caption.number or caption.id.removeprefix(caption.image)] = caption.id
    found = [ids[pair.image].get(pair.number) for pair in pairs]
    numbers = {pair.number for pair in pairs}
    known = {number for by_number in ids.values() for number in by_number}
    if all(number.startswith("#") for number in numbers | known):
        numbers_agree = ("#0" in numbers) == ("#0" in known)  # or one side counts from 1
    else:  # two files' row numbers may agree here and there by chance
        numbers_agree = len({*found} - {None}) > len(pairs) / 2
    if not numbers_agree:
        found = _in_order(pairs, ids)
    uses = Counter(found)
    return [name if name and uses[name] == 1 else f"unpaired-{n}" for n, name in enumerate(found)]


def _in_order(pairs: list[Pair], ids: dict[str, dict[str, str]]) -> list[str | None]:
    """Pair rows with captions by their order, for each image that has no row missing."""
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
