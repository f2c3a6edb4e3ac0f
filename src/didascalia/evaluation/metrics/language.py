"""Whether captions are in the language that they should be in."""

from didascalia.data.text.language import detected, taken_for
from didascalia.evaluation.metrics.base import CorpusMetric, Measurement, Sample


class InLanguage(CorpusMetric):
    """The percentage of captions in the right language, where CLD2 knows that language."""

    labels = {"in_language": "In language"}

    def measure(self, samples: list[Sample]) -> Measurement:
        """A close relative counts too, since one sentence does not tell the two apart."""
        if not (codes := taken_for(samples[0].language)):
            return Measurement({})
        right = sum(detected(sample.caption, is_sure=False) in codes for sample in samples)
        return Measurement({"in_language": 100 * right / len(samples)})
