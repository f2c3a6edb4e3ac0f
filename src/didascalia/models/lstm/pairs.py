"""Pairs of features and numbered captions, served as packed batches."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from didascalia.data.captions import BORROWED
from didascalia.data.text.vocabulary import END, START, Vocabulary
from didascalia.models.interface import Dataset
from didascalia.models.lstm.decoders.base import IGNORED, Batch


class Pairs:
    """A training or dev set, held in memory."""

    def __init__(
        self,
        features: Tensor,
        images: Sequence[int],
        captions: Sequence[Sequence[int]],
        borrowed: int = 0,
    ) -> None:
        """`images[i]` is the row of `features` that `captions[i]` describes.

        The last `borrowed` pairs come from a public set, and the others are the study's own.
        """
        self.features, self.images, self.borrowed = features, np.asarray(images), borrowed
        # Flat, so that one long caption does not widen the rest.
        self.tokens = np.array([n for caption in captions for n in (START, *caption, END)])
        self.steps = np.array([len(caption) + 1 for caption in captions])
        self.starts = np.cumsum(self.steps + 1) - (self.steps + 1)

    @classmethod
    def of(cls, data: Dataset, vocabulary: Vocabulary, device: torch.device) -> "Pairs":
        """The pairs of `data`, with their captions as token ids."""
        rows, table = data.encoded
        token_ids = [vocabulary.encode(pair.text) for pair in data.pairs]
        borrowed = sum(pair.image.startswith(BORROWED) for pair in data.pairs)
        return cls(table.to(device), [rows[pair.image] for pair in data.pairs], token_ids, borrowed)

    def __len__(self) -> int:
        return len(self.images)

    def words(self, pair: int) -> np.ndarray:
        """One caption's token ids, without the start and end tokens."""
        return self.tokens[self.starts[pair] + 1 : self.starts[pair] + self.steps[pair]]

    def epoch(self, random: np.random.Generator, own_share: float) -> np.ndarray:
        """One epoch's order. Own pairs fill their share, repeated in place of borrowed ones."""
        own_count = len(self) - self.borrowed
        if not self.borrowed or own_count >= own_share * len(self):
            return random.permutation(len(self))
        repeated = np.resize(random.permutation(own_count), round(own_share * len(self)))
        others = own_count + random.permutation(self.borrowed)[: len(self) - len(repeated)]
        return random.permutation(np.concatenate([repeated, others]))

    def batches(self, order: np.ndarray, size: int, padded: bool = False) -> Iterator[Batch]:
        """The pairs in `order`, `size` at a time."""
        for start in range(0, len(order), size):
            yield self.batch(order[start : start + size], padded)

    def batch(self, chosen: np.ndarray, padded: bool = False) -> Batch:
        """`padded` fills the batch up to a multiple of 8 steps, so that few shapes occur."""
        chosen = chosen[np.argsort(-self.steps[chosen], kind="stable")]
        steps = self.steps[chosen]
        real = np.arange(-(-steps[0] // 8) * 8 if padded else steps[0])[:, None] < steps
        kept = np.ones_like(real) if padded else real
        step, column = kept.nonzero()
        at = self.starts[chosen][column] + np.minimum(step, steps[column] - 1)
        targets = np.where(real[kept], self.tokens[at + 1], IGNORED)
        indices = [self.images[chosen], self.tokens[at], targets, np.flatnonzero(kept)]
        # One copy to the device, for which the host does not wait.
        packed = torch.from_numpy(np.concatenate(indices))
        if self.features.is_cuda:
            packed = packed.pin_memory().to(self.features.device, non_blocking=True)
        images, words, target_words, places = packed.split([len(part) for part in indices])
        return Batch(
            self.features[images].float(), words, target_words, places, kept.sum(1).tolist()
        )
