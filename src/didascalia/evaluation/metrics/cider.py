"""CIDEr-D, by pycocoevalcap."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pycocoevalcap.cider.cider_scorer import CiderScorer, cook_refs, cook_test

from didascalia.evaluation.metrics import Measurement

LABELS = {"cider": "CIDEr"}


class _Counted:
    """Each image's reference n-grams, counted when they are needed. All at once take gigabytes."""

    def __init__(self, references: list[list[str]]) -> None:
        self.references = references

    def __len__(self) -> int:
        return len(self.references)

    def __iter__(self) -> Iterator[Any]:
        return map(cook_refs, self.references)


def measure(references: list[list[str]], candidates: list[str]) -> Measurement:
    """Score each candidate by the n-grams that it shares, weighted by their idf in this set."""
    scores = np.zeros(len(candidates))
    if any(map(any, references)):  # the scorer raises on nothing but punctuation
        scorer = CiderScorer()
        scorer.crefs, scorer.ctest = _Counted(references), map(cook_test, candidates)
        scorer.compute_doc_freq()
        scores = np.array(scorer.compute_cider())
    return Measurement({"cider": 100 * float(scores.mean())}, {"cider": scores})
