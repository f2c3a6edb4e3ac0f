"""chrF, by sacrebleu."""

from itertools import zip_longest

from sacrebleu import CHRF

from didascalia.evaluation.metrics import Measurement

LABELS = {"chrf": "chrF"}
CHUNK = 500


def measure(references: list[list[str]], candidates: list[str]) -> Measurement:
    """Score the whole set by its character n-grams."""
    metric, statistics = CHRF(), []
    # As `corpus_score` does, but a few images at a time: it holds every reference's n-grams.
    for start in range(0, len(candidates), CHUNK):
        # sacrebleu takes references column by column, with None where an image has fewer.
        columns = [*zip_longest(*references[start : start + CHUNK])]
        statistics += metric._extract_corpus_statistics(candidates[start : start + CHUNK], columns)
    return Measurement({"chrf": metric._aggregate_and_compute(statistics).score})
