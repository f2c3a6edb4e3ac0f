"""Count the n-grams of many captions at once."""

from typing import NamedTuple

import numpy as np

LONGEST = 4
# An n-gram's code has its words as digits. In a larger vocabulary two might, rarely, be equal.
BASE = 65_535


class Ngrams(NamedTuple):
    """The distinct n-grams of some captions, and a row for each caption that has one of them."""

    codes: np.ndarray  # of the distinct n-grams, in order
    sizes: np.ndarray  # their numbers of words
    captions: np.ndarray  # for each row, in order
    grams: np.ndarray  # for each row: a place in `codes`
    counts: np.ndarray  # for each row

    @classmethod
    def of(cls, words: np.ndarray, captions: np.ndarray) -> "Ngrams":
        """`words` are all captions' token ids in a line, and `captions` says whose each is."""
        digits = words.astype(np.uint64) + 1
        running, codes, owners = np.zeros_like(digits), [], []
        for size in range(1, LONGEST + 1):
            last = digits[size - 1 :]
            running = running[: len(last)] * BASE + last
            is_whole = captions[: len(last)] == captions[size - 1 :]
            codes.append(running[is_whole])
            owners.append(captions[size - 1 :][is_whole])
        distinct, grams = np.unique(np.concatenate(codes), return_inverse=True)
        sizes = np.zeros(len(distinct), dtype=int)
        sizes[grams] = np.arange(1, LONGEST + 1).repeat([*map(len, codes)])
        width = len(distinct) + 1
        rows, counts = np.unique(np.concatenate(owners) * width + grams, return_counts=True)
        return cls(distinct, sizes, rows // width, rows % width, counts)

    def norms(self, weights: np.ndarray) -> np.ndarray:
        """For each row, the length of its caption's `weights` among the n-grams of its size."""
        groups = self.captions * LONGEST + self.sizes[self.grams]
        return np.sqrt(np.bincount(groups, weights**2))[groups]
