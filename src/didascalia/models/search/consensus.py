"""Choose the caption that agrees most with what people wrote about similar images.

CIDEr is close to a dot product of n-gram vectors. So a ridge regression from an image's nearest
training images to their captions' vectors tells what CIDEr a candidate can expect.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from didascalia.data.text.vocabulary import END, UNKNOWN, Vocabulary
from didascalia.models.folder import EXAMPLES
from didascalia.models.search.beam import Hypothesis
from didascalia.models.settings import SearchSettings
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.models.training.pairs import Pairs

NEIGHBOURS = 256
RIDGE = 1.0
BIAS_FLOOR = 0.01
LENGTH_STD = 6.0  # CIDEr-D's own
DEFAULTS = SearchSettings()
Gram = tuple[int, ...]


class Examples(NamedTuple):
    """The training pairs, as far as the search needs them."""

    vectors: Tensor  # one for each image
    images: Tensor  # each caption's row in `vectors`
    tokens: Tensor  # all captions, each between its start and end marks

    @classmethod
    def of(cls, pairs: Pairs) -> "Examples":
        """Take them from the training pairs."""
        rows, images = torch.from_numpy(pairs.images).unique(return_inverse=True)
        return cls(pairs.features[:, 0].cpu()[rows], images, torch.from_numpy(pairs.tokens))

    def captions(self) -> list[list[int]]:
        """Each caption's word numbers, between its marks."""
        tokens = self.tokens.numpy()
        return [
            piece.tolist() for piece in np.split(tokens, np.flatnonzero(tokens == END)[:-1] + 1)
        ]

    def save(self, folder: Path) -> None:
        """Write them into a job's folder."""
        save_tensors(folder / EXAMPLES, self._asdict())

    @classmethod
    def load(cls, folder: Path) -> "Examples":
        """Read them from a model's folder."""
        return cls(**load_tensors(folder / EXAMPLES))


class Consensus:
    """Predicts an image's n-grams from its neighbours', to steer and rerank the search."""

    def __init__(
        self, examples: Examples, vocabulary: Vocabulary, settings: SearchSettings = DEFAULTS
    ) -> None:
        self.steering, self.fluency = settings.steering, settings.fluency
        self.mean = examples.vectors.float().mean(0)
        self.vectors = normalize(examples.vectors.float() - self.mean)
        # Metrics drop punctuation and the marks.
        self.counted = [word[0].isalnum() for word in vocabulary.words]
        self.counted[UNKNOWN] = True
        tokens = examples.tokens.numpy()
        captions: list[list[list[int]]] = [[] for _ in self.vectors]
        pieces = examples.captions()
        for image, piece in zip(examples.images.tolist(), pieces, strict=True):
            captions[image].append(piece)
        seen_in = Counter(
            g for own in captions for g in {g: 0 for c in own for g in self._grams(c)}
        )
        self.columns = {gram: column for column, gram in enumerate(seen_in, 1)}  # 0: never seen
        self.idf = np.log((len(captions) + 1) / np.array([1, *seen_in.values()]))
        self.rows = [self._average(own) for own in captions]
        self.amounts = torch.tensor([float(len(own)) for own in captions])
        self.length = sum(map(self.counted.__getitem__, tokens)) / len(pieces)
        self.word_columns = [self.columns.get((word,), 0) for word in range(len(vocabulary))]
        evenly = np.full(len(captions), 1 / len(captions))
        self.usual = self._mixed(range(len(captions)), evenly)[self.word_columns]

    def logit_bias(self, expected: np.ndarray) -> Tensor:
        """What to add to each word's logit, so that the search proposes what is expected."""
        ratio = (expected[self.word_columns].clip(min=0) + BIAS_FLOOR) / (self.usual + BIAS_FLOOR)
        return self.steering * torch.from_numpy(ratio).log()

    def choose(self, expected: np.ndarray, candidates: Sequence[Hypothesis]) -> Hypothesis:
        """The candidate that agrees most with what is expected."""
        return max(
            candidates, key=lambda c: self.agreement(expected, c.words) + self.fluency * c.score
        )

    def expect(self, vector: Tensor) -> np.ndarray:
        """The average n-gram vector of the captions that this image would be given."""
        similarity = self.vectors @ normalize(vector.float().cpu() - self.mean, dim=0)
        similarity, nearest = similarity.topk(min(NEIGHBOURS, len(similarity)))
        near = self.vectors[nearest]
        # An image with more captions is a surer example.
        kernel = (near @ near.T - 1).exp() + torch.diag(RIDGE / self.amounts[nearest])
        weights = torch.linalg.solve(kernel, (similarity - 1).exp()).numpy()
        return self._mixed(nearest.tolist(), weights)

    def _mixed(self, images: Sequence[int], weights: np.ndarray) -> np.ndarray:
        columns, values = zip(*(self.rows[image] for image in images), strict=True)
        weighted = np.concatenate(values) * weights.repeat([len(each) for each in values])
        return np.bincount(np.concatenate(columns), weighted, len(self.idf)).astype(np.float32)

    def agreement(self, expected: np.ndarray, words: Sequence[int]) -> float:
        """About the CIDEr that a caption can expect."""
        columns, values = self._vector(words, clip=True)
        gap = sum(self.counted[word] for word in words) - self.length
        return float(expected[columns] @ values * np.exp(-(gap**2) / (4 * LENGTH_STD**2)))

    def _grams(self, words: Sequence[int]) -> Counter[Gram]:
        kept = [word for word in words if self.counted[word]]
        return Counter(
            g for n in range(1, 5) for g in zip(*(kept[i:] for i in range(n)), strict=False)
        )

    def _vector(self, words: Sequence[int], clip: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """A caption's tf-idf weights, of unit length for each size of n-gram."""
        grams = self._grams(words)
        columns = np.array([self.columns.get(gram, 0) for gram in grams], dtype=int)
        sizes = np.array([len(gram) for gram in grams], dtype=int)
        once = self.idf[columns]
        weights = once * [*grams.values()]
        lengths = np.sqrt(np.bincount(sizes, weights**2))
        return columns, (once if clip else weights) / lengths[sizes]

    def _average(self, captions: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
        columns, values = zip(*map(self._vector, captions), strict=True)
        return np.concatenate(columns), np.concatenate(values) / len(captions)
