"""Borrowed and added pairs, without any copy of a held-out photograph."""

from pathlib import Path

from didascalia.data.captions import ADDED, BORROWED, Caption, write_captions
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import Inventory, keep_apart, open_all
from didascalia.data.sources.added import Added
from didascalia.data.sources.base import Source
from didascalia.data.sources.borrowed import Borrowed
from didascalia.errors import DidascaliaError, some
from didascalia.progress import log

MOST_DAMAGED = 0.01


def borrow_pairs(output: Path, held_out: list[Path], source: Borrowed, seed: int) -> None:
    """Store the pairs and their inventory. `held_out` has the inventories of dev and test."""
    # In the order of the public set's own shards, so that cached features and translations serve.
    lent = shuffled(source.load()["train"], seed, lambda caption: caption.id.removeprefix(BORROWED))
    damaged = _store_usable(output, lent[: source.pairs], source, held_out)
    if len(damaged) > MOST_DAMAGED * source.pairs:
        raise DidascaliaError(
            f"{len(damaged):,} of the borrowed images cannot be used ({some(damaged)}). "
            f"Restore them in the mirror of {source.kind}, or remove the mirror."
        )


def add_pairs(output: Path, held_out: list[Path], source: Added) -> None:
    """Store a user's added pairs and their inventory, and warn of any that is left out."""
    _store_usable(output, source.load()["train"], source, held_out)
    if dropped := Inventory.load(output).dropped:
        reasons = some(f"{name.removeprefix(ADDED)}: {why}" for name, why in dropped.items())
        log.warning(f"{len(dropped):,} images of {source.captions} are left out ({reasons})")


def _store_usable(
    output: Path, captions: list[Caption], source: Source, held_out: list[Path]
) -> dict[str, str]:
    """Store the usable pairs, and return the damaged images, each with why."""
    inventory, prints = open_all(sorted({caption.image for caption in captions}), source, output)
    dropped = inventory.dropped | keep_apart(output, inventory, prints, held_out, source.duplicates)
    write_captions(output, (caption for caption in captions if caption.image not in dropped))
    return inventory.dropped
