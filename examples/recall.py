"""A metric, as a plug-in: `score: {metrics: [chrf, recall:Recall]}`."""

from collections import Counter

from pydantic import PositiveInt

from didascalia import Metric


class Recall(Metric):
    """Of the words that several references agree on, the percentage that a caption has."""

    min_references: PositiveInt = 2  # or all of them, where a photograph has fewer
    min_letters: PositiveInt = 4  # which leaves out most articles and prepositions

    def score(self, samples):
        for sample in samples:
            references = [set(text.split()) for text in sample.tokenized_references]
            counts = Counter(word for words in references for word in words)
            least = min(self.min_references, len(references))
            agreed = {w for w, n in counts.items() if n >= least and len(w) >= self.min_letters}
            yield 100 * len(agreed & set(sample.tokenized_caption.split())) / max(1, len(agreed))
