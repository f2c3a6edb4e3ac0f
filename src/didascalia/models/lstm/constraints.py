"""Bar, inside the search, what the training captions hardly ever do. No word list is needed."""

from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from didascalia.data.text.vocabulary import END, Vocabulary
from didascalia.models.lstm.consensus import Examples
from didascalia.models.lstm.settings import CONSTRAINTS
from didascalia.models.tensors import save_tensors

# A word may be repeated if it is repeated in this share of the training captions that use it. The
# share is low for the commonest words, such as "a", and high for the likes of "toilet" and "bed".
REPEATABLE, REPEATABLE_IF_COMMONEST, COMMONEST = 0.2, 0.05, 15
# A word may not end a caption if this many captions use it and under 1% of them end with it.
COMMON = 10


class Constraints(NamedTuple):
    """No second use of a content word, and no ending on a word such as "with"."""

    # Each is a mask of the vocabulary.
    single: Tensor
    dangling: Tensor
    closing: Tensor

    @classmethod
    def of(cls, examples: Examples, vocabulary: Vocabulary) -> "Constraints":
        """The constraints that the training captions show."""
        is_word, size = np.array([word[0].isalnum() for word in vocabulary.words]), len(vocabulary)
        words, captions = examples.words(is_word)
        said, counts = np.unique(captions * size + words, return_counts=True)
        is_last = np.diff(captions, append=-1) != 0
        uses, repeats, endings = (
            np.bincount(token_ids, minlength=size)
            for token_ids in (said % size, said[counts > 1] % size, words[is_last])
        )
        share = np.full(len(vocabulary), REPEATABLE)
        share[np.argsort(-uses, kind="stable")[:COMMONEST]] = REPEATABLE_IF_COMMONEST
        # One caption that repeats a rare word shows nothing.
        single = is_word & (repeats < np.maximum(share * uses, 3))
        dangling = (uses >= COMMON) & (endings < uses / 100)
        closing = np.array([word in ".!?。！？" for word in vocabulary.words])
        closing[END] = True
        return cls(*map(torch.from_numpy, (single, dangling, closing)))

    def save(self, folder: Path) -> None:
        """Write them into a shared model's folder, which has no captions to work them out from."""
        save_tensors(folder / CONSTRAINTS, self._asdict())

    def to(self, device: torch.device) -> "Constraints":
        """A copy on the device of the search."""
        return Constraints(*(mask.to(device) for mask in self))

    def apply(self, log_probs: Tensor, words: Tensor) -> None:
        """Rule out what may not follow `words`, of shape images × hypotheses × steps."""
        said = log_probs.gather(-1, words).masked_fill_(self.single[words], -inf)
        log_probs.scatter_(-1, words, said)
        log_probs.masked_fill_(self.dangling[words[..., -1:]] & self.closing, -inf)
