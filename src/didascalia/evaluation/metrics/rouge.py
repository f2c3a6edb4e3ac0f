"""ROUGE-L, by pycocoevalcap."""

import numpy as np
from pycocoevalcap.rouge.rouge import Rouge as Scorer

from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample


class Rouge(CorpusMetric):
    """A caption's longest common subsequence with a reference."""

    labels = {"rouge_l": "ROUGE-L"}

    def measure(self, samples: list[Sample]) -> Measurement:
        score = Scorer().calc_score
        scores = np.array([score([s.tokenized_caption], s.tokenized_references) for s in samples])
        return Measurement({"rouge_l": 100 * float(scores.mean())}, {"rouge_l": scores})
