"""chrF and chrF++, by sacrebleu."""

from itertools import zip_longest

from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample
from didascalia.evaluation.tokenizers import as_read

CHUNK = 500
WORD_ORDERS = {"chrf": 0, "chrf_pp": 2}


class Chrf(CorpusMetric):
    """The F-score of the whole set's character n-grams. chrF++ adds words and pairs of words."""

    labels = {"chrf": "chrF", "chrf_pp": "chrF++"}

    def measure(self, samples: list[Sample]) -> Measurement:
        """Capitals and punctuation count."""
        return Measurement({name: _score(samples, order) for name, order in WORD_ORDERS.items()})


def _score(samples: list[Sample], word_order: int) -> float:
    """As `corpus_score`, but in chunks, so that not all references' n-grams are in memory."""
    from sacrebleu import CHRF  # not at the top, since the workflow only reads our settings

    metric, statistics = CHRF(word_order=word_order), []
    for start in range(0, len(samples), CHUNK):
        chunk = samples[start : start + CHUNK]
        captions = [as_read(sample.caption, sample.language) for sample in chunk]
        references = ([as_read(text, s.language) for text in s.references] for s in chunk)
        # sacrebleu takes references column by column, with None where an image has fewer.
        statistics += metric._extract_corpus_statistics(captions, [*zip_longest(*references)])
    return metric._aggregate_and_compute(statistics).score
