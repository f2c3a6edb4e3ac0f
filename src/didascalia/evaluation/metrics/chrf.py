"""chrF, by sacrebleu."""

from itertools import zip_longest

from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample
from didascalia.evaluation.tokenizers import as_read

CHUNK = 500


class Chrf(CorpusMetric):
    """The F-score of the whole set's character n-grams, with its capitals and punctuation."""

    labels = {"chrf": "chrF"}

    def measure(self, samples: list[Sample]) -> Measurement:
        """As `corpus_score`, but a few images at a time: that holds every reference's n-grams."""
        from sacrebleu import CHRF  # not at the top, since the workflow only reads our settings

        metric, statistics = CHRF(), []
        for start in range(0, len(samples), CHUNK):
            chunk = samples[start : start + CHUNK]
            captions = [as_read(sample.caption, sample.language) for sample in chunk]
            references = ([as_read(text, s.language) for text in s.references] for s in chunk)
            # sacrebleu takes references column by column, with None where an image has fewer.
            columns = [*zip_longest(*references)]
            statistics += metric._extract_corpus_statistics(captions, columns)
        return Measurement({"chrf": metric._aggregate_and_compute(statistics).score})
