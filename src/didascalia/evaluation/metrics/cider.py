"""CIDEr-D, by pycocoevalcap."""

import numpy as np
from pycocoevalcap.cider.cider import Cider

from didascalia.evaluation.metrics import Measurement

LABELS = {"cider": "CIDEr"}


def measure(references: list[list[str]], candidates: list[str]) -> Measurement:
    """Score each candidate by the n-grams that it shares, weighted by their idf in this set."""
    scores = np.zeros(len(candidates))
    if any(map(any, references)):  # the scorer raises on nothing but punctuation
        wrapped = {number: [text] for number, text in enumerate(candidates)}
        _, scores = Cider().compute_score(dict(enumerate(references)), wrapped)
    return Measurement({"cider": 100 * float(scores.mean())}, {"cider": scores})
