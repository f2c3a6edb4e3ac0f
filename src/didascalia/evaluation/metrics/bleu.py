"""BLEU-1 to BLEU-4, as pycocoevalcap counts them."""

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test

from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample

ORDERS = range(1, 5)
LABELS = {f"bleu{n}": f"BLEU-{n}" for n in ORDERS}
COLUMNS = ("reference_length", *(f"ngrams{n}" for n in ORDERS), *(f"matches{n}" for n in ORDERS))


class Bleu(CorpusMetric):
    """The precision of the whole set's n-grams, with a penalty for brevity."""

    labels = LABELS

    def measure(self, samples: list[Sample]) -> Measurement:
        """Count each caption's n-grams, and those that its references have too."""
        rows = []
        for sample in samples:
            references = cook_refs(sample.tokenized_references)
            counted = cook_test(sample.tokenized_caption, references, eff="closest")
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
