"""How many of a system's captions were rated right, and whether two systems differ in that."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from didascalia.data.readers.model import clean

FEWEST = 10  # with fewer ratings than this, no figure is given
LEAST_COVERAGE = 0.9  # the share that must be rated, since a rater may skip a few
RATERS = {"person": "rated by people", "model": "model-labelled"}
# image -> caption -> (whether it is right, the rater). The images are in the order of rating.
Verdicts = Mapping[str, Mapping[str, Sequence]]


class Tally(NamedTuple):
    """How many of some captions are right, with Wilson's 95% interval of the percentage."""

    right: int
    total: int
    low: float
    high: float
    raters: str
    surer: tuple[int, int] | None = None  # `right` and `total` in the more confident half

    @property
    def percent(self) -> float:
        """The share that is right."""
        return 100 * self.right / self.total


@dataclass
class Rightness:
    """One system's ratings."""

    marks: dict[str, bool]  # by image
    raters: set[str]

    @classmethod
    def of(cls, captions: Mapping[str, str], verdicts: Verdicts) -> "Rightness | None":
        """Count ratings down the rating order while nearly every caption has one. None if too few.

        Beyond that, a caption has a rating only because another system said the same, and such
        captions are easier than the rest.
        """
        found = [*_as_rated(captions, verdicts)]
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

    def tally(self, confidences: Mapping[str, float | None] = {}) -> Tally:
        """Its figures. On unfamiliar photographs, a model may have no `confidences` at all."""
        from scipy.stats import binomtest  # it takes a second to load

        right, total = sum(self.marks.values()), len(self.marks)
        low, high = binomtest(right, total).proportion_ci(method="wilson")
        labels = [label for rater, label in RATERS.items() if rater in self.raters]
        raters = " and ".join(f"partly {label}" if labels[1:] else label for label in labels)
        half = sorted(self.marks, key=lambda image: -(confidences.get(image) or 0))[: total // 2]
        right_in_half = sum(self.marks[image] for image in half)
        surer = (right_in_half, len(half)) if any(confidences.values()) else None
        return Tally(right, total, 100 * float(low), 100 * float(high), raters, surer)

    def among(self, images: Sequence[str]) -> "Rightness":
        """The ratings of only these."""
        return Rightness({image: self.marks[image] for image in images}, self.raters)


def _as_rated(captions: Mapping[str, str], verdicts: Verdicts) -> Iterator[tuple[str, Any]]:
    """Each image that the rater met, with the verdict on its caption, if there is one.

    A blank caption is wrong. Nobody is asked about it, so it counts if the caption before it does.
    """
    texts = {image: clean(captions[image]) for image in verdicts if image in captions}
    is_met = next((bool(verdicts[image]) for image in texts if texts[image]), False)
    for image, text in texts.items():
        is_met = bool(verdicts[image]) or (is_met and not text)
        if is_met:
            verdict = verdicts[image].get(text) or verdicts[image].get(withheld(text))
            yield image, verdict if text else (False, "")


def withheld(text: str) -> str:
    """What stands for a caption in ratings that may not quote it, such as a data set's own."""
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def sign_test(first: Rightness, second: Rightness) -> tuple[int, int, float]:
    """McNemar's exact test: the images that only each has right, and the two-sided p-value."""
    from scipy.stats import binomtest

    pairs = [(mark, second.marks[n]) for n, mark in first.marks.items() if n in second.marks]
    only_first, only_second = pairs.count((True, False)), pairs.count((False, True))
    total = only_first + only_second
    return only_first, only_second, float(binomtest(only_first, total).pvalue) if total else 1.0
