"""Choose the caption that agrees most with what people wrote about similar images.

CIDEr is close to a dot product of n-gram vectors. So a ridge regression from an image's nearest
training images to their captions' vectors tells what CIDEr a candidate can expect.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from didascalia.data.text.vocabulary import START, UNKNOWN, Vocabulary
from didascalia.models.lstm.ngrams import Ngrams
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.settings import EXAMPLES, SearchSettings
from didascalia.models.search import Hypothesis
from didascalia.models.tensors import load_tensors, save_tensors

NEIGHBOURS = 256
RIDGE = 1.0
BIAS_FLOOR = 0.01
LENGTH_STD = 6.0  # CIDEr-D's own
DEFAULTS = SearchSettings()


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

    def words(self, is_kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tokens whose word `is_kept`, and the number of each one's caption."""
        tokens = self.tokens.numpy()
        kept = is_kept[tokens]
        return tokens[kept], np.cumsum(tokens == START)[kept] - 1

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
        self.counted = np.array([word[0].isalnum() for word in vocabulary.words])
        self.counted[UNKNOWN] = True
        words, captions = examples.words(self.counted)
        found, count = Ngrams.of(words, captions), len(self.vectors)
        self.codes, self.length = found.codes, len(words) / len(examples.images)
        self.amounts = torch.bincount(examples.images).float()
        images, columns = examples.images.numpy()[found.captions], found.grams + 1  # 0: never seen
        once_each = np.unique_counts(columns * count + images).values
        seen_in = np.bincount(once_each // count, minlength=1).clip(min=1)
        self.idf = np.log((count + 1) / seen_in)
        weights = self.idf[columns] * found.counts
        weights /= found.norms(weights) * self.amounts.numpy()[images]
        # Each image's average caption, as the rows of a sparse matrix.
        order = np.argsort(images, kind="stable")
        self.starts = np.searchsorted(images[order], np.arange(count + 1))
        self.row_columns, self.row_weights = columns[order], weights[order]
        each_word = np.arange(len(vocabulary))
        self.word_columns = self._columns(Ngrams.of(each_word, each_word))
        self.usual = self._mixed(range(count), np.full(count, 1 / count))[self.word_columns]

    def logit_bias(self, expected: np.ndarray) -> Tensor:
        """What to add to each word's logit, so that the search proposes what is expected."""
        ratio = (expected[self.word_columns].clip(min=0) + BIAS_FLOOR) / (self.usual + BIAS_FLOOR)
        return self.steering * torch.from_numpy(ratio).log()

    def choose(self, expected: np.ndarray, candidates: Sequence[Hypothesis]) -> Hypothesis:
        """The candidate that agrees most with what is expected."""
        agreements = self.agreements(expected, [candidate.words for candidate in candidates])
        fluencies = self.fluency * np.array([candidate.score for candidate in candidates])
        return candidates[(agreements + fluencies).argmax()]

    def expect(self, vector: Tensor) -> np.ndarray:
        """The average n-gram vector of the captions that this image would be given."""
        similarity = self.vectors @ normalize(vector.float().cpu() - self.mean, dim=0)
        similarity, nearest = similarity.topk(min(NEIGHBOURS, len(similarity)))
        near = self.vectors[nearest]
        # An image with more captions is a surer example.
        kernel = (near @ near.T - 1).exp() + torch.diag(RIDGE / self.amounts[nearest])
        weights = torch.linalg.solve(kernel, (similarity - 1).exp()).numpy()
        return self._mixed(nearest.tolist(), weights)

    def agreements(self, expected: np.ndarray, captions: Sequence[Sequence[int]]) -> np.ndarray:
        """About the CIDEr that each caption can expect."""
        words = np.array([word for caption in captions for word in caption], dtype=int)
        owners = np.arange(len(captions)).repeat([*map(len, captions)])[self.counted[words]]
        found = Ngrams.of(words[self.counted[words]], owners)
        columns = self._columns(found)
        once = self.idf[columns]  # CIDEr-D gives nothing for saying an n-gram again
        products = expected[columns] * once / found.norms(once * found.counts)
        gaps = np.bincount(owners, minlength=len(captions)) - self.length
        totals = np.bincount(found.captions, products, len(captions))
        return totals * np.exp(-(gaps**2) / (4 * LENGTH_STD**2))

    def _columns(self, found: Ngrams) -> np.ndarray:
        """The column of each row's n-gram."""
        before, after = (self.codes.searchsorted(found.codes, side) for side in ("left", "right"))
        return np.where(after > before, after, 0)[found.grams]

    def _mixed(self, images: Sequence[int], weights: np.ndarray) -> np.ndarray:
        rows = [slice(self.starts[image], self.starts[image + 1]) for image in images]
        columns = np.concatenate([self.row_columns[row] for row in rows])
        values = np.concatenate([self.row_weights[row] for row in rows])
        values *= weights.repeat([row.stop - row.start for row in rows])
        return np.bincount(columns, values, len(self.idf)).astype(np.float32)
