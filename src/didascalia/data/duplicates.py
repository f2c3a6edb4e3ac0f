"""Find the copies of one set's photographs in another, so that none is trained on and scored."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from didascalia.cache.store import remembered_digests
from didascalia.errors import DidascaliaError, some
from didascalia.images.perceptual_hash import file_hashes, twins

Duplicates = Literal["identical", "similar"]  # which files count as one photograph
MOST_COPIES = 0.1  # of a set; with more left out, it is no longer the set that the user meant


class Prints(NamedTuple):
    """What photographs are compared by: a row for each."""

    names: list[str]
    digests: np.ndarray  # of their files
    hashes: np.ndarray  # of their looks

    @classmethod
    def of(cls, paths: Mapping[str, Path]) -> "Prints":
        """The fingerprints of these files, by name."""
        digests = bytes.fromhex("".join(remembered_digests(paths.values())))
        rows = np.frombuffer(digests, np.uint8).reshape(-1, 32)
        return cls([*paths], rows, file_hashes([*paths.values()]))

    def without(self, names: Mapping[str, str]) -> "Prints":
        """The other rows."""
        rows = [row for row, name in enumerate(self.names) if name not in names]
        return Prints([self.names[row] for row in rows], self.digests[rows], self.hashes[rows])

    def copies_in(self, others: "Prints", duplicates: Duplicates) -> dict[str, str]:
        """Each of these photographs that is among the `others` too, with its name there."""
        by_digest = dict(zip(map(bytes, others.digests), others.names, strict=True))
        alike = twins(self.hashes, others.hashes) if duplicates == "similar" else {}
        found = {self.names[row]: others.names[twin] for row, twin in alike.items()}
        for name, digest in zip(self.names, map(bytes, self.digests), strict=True):
            if digest in by_digest:
                found[name] = by_digest[digest]
        return found


def examples(copies: Mapping[str, str]) -> str:
    """A few of them, for a message."""
    return some(f"{name} looks like {twin}" for name, twin in copies.items())


def refuse_many(copies: Mapping[str, str], total: int, place: str, others: str) -> None:
    """Raise if too many of the `total` images of `place` are copies of the `others`."""
    if len(copies) > MOST_COPIES * total:
        raise DidascaliaError(
            f"{len(copies):,} of the {total:,} images of {place} look like {others} images "
            f"({examples(copies)}), which is too many to leave out. If they are copies, keep each "
            "photograph in one place. If they only look alike, as with a fixed camera, add "
            "`duplicates: identical` to the study's `source` (for `init`: --duplicates identical)."
        )
