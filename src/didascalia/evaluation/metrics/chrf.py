"""chrF, by sacrebleu."""

from itertools import zip_longest

from sacrebleu import CHRF

from didascalia.evaluation.metrics import Measurement

LABELS = {"chrf": "chrF"}


def measure(references: list[list[str]], candidates: list[str]) -> Measurement:
    """Score the whole set by its character n-grams."""
    # sacrebleu takes references column by column, with None where an image has fewer.
    return Measurement({"chrf": CHRF().corpus_score(candidates, [*zip_longest(*references)]).score})
