"""CIDEr-D, by pycocoevalcap."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pycocoevalcap.cider.cider_scorer import CiderScorer, cook_refs, cook_test

from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample


class _Counted:
    """Each image's reference n-grams, counted when they are needed. All at once take gigabytes."""

    def __init__(self, references: list[list[str]]) -> None:
        self.references = references

    def __len__(self) -> int:
        return len(self.references)

    def __iter__(self) -> Iterator[Any]:
        return map(cook_refs, self.references)


class Cider(CorpusMetric):
    """The n-grams that a caption shares with its references, weighted by their idf in this set."""

    labels = {"cider": "CIDEr"}

    def measure(self, samples: list[Sample]) -> Measurement:
        references, scores = [s.tokenized_references for s in samples], np.zeros(len(samples))
        if any(map(any, references)):  # the scorer raises on nothing but punctuation
            scorer = CiderScorer()
            scorer.crefs = _Counted(references)
            scorer.ctest = (cook_test(sample.tokenized_caption) for sample in samples)
            scorer.compute_doc_freq()
            scores = np.array(scorer.compute_cider())
        return Measurement({"cider": 100 * float(scores.mean())}, {"cider": scores})
