"""What the pipeline needs from a metric."""

from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from didascalia.errors import DidascaliaError
from didascalia.settings.plugins import Component


class Sample(NamedTuple):
    """One photograph, with a system's caption of it and the references."""

    caption: str
    references: list[str]
    photograph: Path | None  # in a study, never None
    language: str
    # As BLEU and CIDEr see them: in lower case, without punctuation, with spaces between words.
    tokenized_caption: str
    tokenized_references: list[str]


class Measurement(NamedTuple):
    """A metric's scores and, where they can be resampled, its statistics for each image."""

    scores: dict[str, float]
    statistics: dict[str, Any] = {}


class CorpusMetric(Component):
    """A metric of a whole set of captions, as the built-in ones are."""

    labels: ClassVar[dict[str, str]] = {}  # how each of its scores is printed, by its name

    @abstractmethod
    def measure(self, samples: list[Sample]) -> Measurement:
        """Score the set."""


class Metric(CorpusMetric):
    """A metric that is the mean of a value for each photograph. Its fields are its settings."""

    # Its column, by default the class's name. The capital keeps it apart from our columns.
    name: str | None = Field(None, pattern=r"^[A-Z][A-Za-z0-9_-]{0,40}$")

    @abstractmethod
    def score(self, samples: list[Sample]) -> Iterable[float]:
        """A value for each sample, in order. More is better."""

    def column(self) -> str:
        """Its name in files and tables."""
        name = self.name or type(self).__name__
        return name[0].upper() + name[1:]

    def measure(self, samples: list[Sample]) -> Measurement:
        """The mean of `score`."""
        values = np.array([*map(float, self.score(samples))])
        if len(values) != len(samples) or not np.isfinite(values).all():
            raise DidascaliaError(
                f"`{self.kind}` gave {np.isfinite(values).sum():,} finite values for "
                f"{len(samples):,} samples. Have its `score` give one for each."
            )
        return Measurement({self.column(): float(values.mean())}, {self.column(): values})
