"""BLEU-1 to BLEU-4, as pycocoevalcap counts them."""

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test

from didascalia.evaluation.metrics import Measurement

ORDERS = range(1, 5)
LABELS = {f"bleu{n}": f"BLEU-{n}" for n in ORDERS}
COLUMNS = ("reference_length", *(f"ngrams{n}" for n in ORDERS), *(f"matches{n}" for n in ORDERS))


def measure(references: list[list[str]], candidates: list[str]) -> Measurement:
    """Count each candidate's n-grams, and those that its references have too."""
    rows = []
    for own, candidate in zip(references, candidates, strict=True):
        counted = cook_test(candidate, cook_refs(own), eff="closest")
        rows.append([counted["reflen"], *counted["guess"], *counted["correct"]])
    counts = np.array(rows)
    scores = {name: float(value) for name, value in totals(counts.sum(0)).items()}
    return Measurement(scores, dict(zip(COLUMNS, counts.T, strict=True)))


def totals(sums: np.ndarray) -> dict[str, np.ndarray]:
    """Scores × 100 from the sums of `COLUMNS`, which lie along the last axis."""
    reference_length, ngrams, matches = sums[..., 0], sums[..., 1:5], sums[..., 5:9]
    tiny, small = 1e-15, 1e-9  # pycocoevalcap's own guards against zero
    precision = np.cumprod((matches + tiny) / (ngrams + small), axis=-1) ** (1 / np.array(ORDERS))
    brevity = np.exp(np.minimum(0, 1 - (reference_length + small) / (ngrams[..., 0] + tiny)))
    return {name: 100 * precision[..., n] * brevity for n, name in enumerate(LABELS)}
