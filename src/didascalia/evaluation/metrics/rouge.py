"""ROUGE-L, by pycocoevalcap."""

import numpy as np
from pycocoevalcap.rouge.rouge import Rouge

from didascalia.evaluation.metrics import Measurement

LABELS = {"rouge_l": "ROUGE-L"}


def measure(references: list[list[str]], candidates: list[str]) -> Measurement:
    """Score each candidate by its longest common subsequence with a reference."""
    pairs = zip(references, candidates, strict=True)
    scores = np.array([Rouge().calc_score([candidate], own) for own, candidate in pairs])
    return Measurement({"rouge_l": 100 * float(scores.mean())}, {"rouge_l": scores})
