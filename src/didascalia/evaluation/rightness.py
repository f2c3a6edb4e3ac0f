"""How many of a system's captions were rated right, and whether two systems differ in that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb, sqrt

from didascalia.data.readers.model import clean

Z = 1.959964  # of a 95% interval
FEWEST = 10  # ratings that give a figure
LEAST_COVERAGE = 0.9  # a rater may pass over a few
FIGURE = "{:.0f}% [{:.0f}, {:.0f}]"
RATERS = {"person": "rated by people", "model": "model-labelled"}
# For each image that has any, in the order of rating: by text, whether it is right, and the rater.
Verdicts = Mapping[str, Mapping[str, Sequence]]


@dataclass
class Rightness:
    """One system's ratings."""

    marks: dict[str, bool]  # by image
    raters: set[str]

    @classmethod
    def of(cls, captions: Mapping[str, str], verdicts: Verdicts) -> "Rightness | None":
        """Its ratings as far down the order as nearly all of its captions have one, if enough.

        Beyond that, a caption has a rating only because another system said the same, and such
        captions are easier than the rest. A missing caption is wrong.
        """
        found = [
            (image, rated.get(clean(captions[image])) if captions[image].strip() else (False, ""))
            for image, rated in verdicts.items()
            if image in captions
        ]
        count = end = 0
        for place, (_, verdict) in enumerate(found, 1):
            count += verdict is not None
            if verdict and count >= LEAST_COVERAGE * place:
                end = place
        kept = {image: verdict for image, verdict in found[:end] if verdict}
        if len(kept) < FEWEST:
            return None
        marks = {image: right for image, (right, _) in kept.items()}
        return cls(marks, {rater for _, rater in kept.values() if rater})

    @property
    def right(self) -> int:
        """How many are."""
        return sum(self.marks.values())

    @property
    def percent(self) -> float:
        """The share that is right."""
        return 100 * self.right / len(self.marks)

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of that percentage."""
        count, share = len(self.marks), self.percent / 100
        middle = share + Z**2 / (2 * count)
        half = Z * sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
        scale = 100 / (1 + Z**2 / count)
        return max(0, scale * (middle - half)), scale * (middle + half)

    def figure(self) -> str:
        """Such as `72% [63, 80]`."""
        return FIGURE.format(self.percent, *self.interval())

    def label(self) -> str:
        """Who rated."""
        labels = [label for rater, label in RATERS.items() if rater in self.raters]
        return " and ".join(f"partly {label}" if len(labels) > 1 else label for label in labels)

    def surer_half(self, confidences: Mapping[str, float]) -> "Rightness":
        """The ratings of the half whose captions have the most confidence."""
        ranked = sorted(self.marks, key=lambda image: -confidences.get(image, -1))
        return self.among(ranked[: len(ranked) // 2])

    def among(self, images: Sequence[str]) -> "Rightness":
        """The ratings of only these."""
        return Rightness({image: self.marks[image] for image in images}, self.raters)


def sign_test(first: Rightness, second: Rightness) -> tuple[int, int, float]:
    """McNemar's exact test: the images that only each has right, and the two-sided p-value."""
    pairs = [(mark, second.marks[n]) for n, mark in first.marks.items() if n in second.marks]
    only_first, only_second = pairs.count((True, False)), pairs.count((False, True))
    total = only_first + only_second
    tail = sum(comb(total, k) for k in range(min(only_first, only_second) + 1)) / 2**total
    return only_first, only_second, min(1.0, 2 * tail)
