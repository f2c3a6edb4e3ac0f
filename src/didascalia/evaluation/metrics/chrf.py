"""chrF and chrF++, by sacrebleu."""

from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample
from didascalia.evaluation.tokenizers import as_read

WORD_ORDERS = {"chrf": 0, "chrf_pp": 2}


class Chrf(CorpusMetric):
    """The F-score of the whole set's character n-grams. chrF++ adds words and pairs of words."""

    labels = {"chrf": "chrF", "chrf_pp": "chrF++"}

    def measure(self, samples: list[Sample]) -> Measurement:
        """Capitals and punctuation count."""
        from sacrebleu import CHRF  # not at the top, since the workflow only reads our settings

        metrics = {name: CHRF(word_order=order) for name, order in WORD_ORDERS.items()}
        counts: dict[str, list[list[int]]] = {name: [] for name in metrics}
        # As `corpus_score`, but with one image's n-grams in memory. chrF's are the first of chrF++.
        for sample in samples:
            caption = as_read(sample.caption, sample.language)
            references = [as_read(text, sample.language) for text in sample.references]
            ngrams = metrics["chrf_pp"]._extract_reference_info(references)
            for name, metric in metrics.items():
                counts[name].append(metric._compute_segment_statistics(caption, ngrams))
        return Measurement(
            {n: m._aggregate_and_compute(counts[n]).score for n, m in metrics.items()}
        )
