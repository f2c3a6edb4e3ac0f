"""How far a caption can be trusted, from signals that need no reference."""

from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from didascalia.utils.files import check_format, read_json, write_json
from didascalia.utils.schema import Settings, validate

FILE, FORMAT = "confidence.json", 1
# A small dev set cannot show much, so the weights start at PRIOR, held there as by RIDGE images.
PRIOR, RIDGE = 0.03, 30
# Confidence fades to nothing among the least familiar tenth of dev; half of those are unfamiliar.
FADING, UNFAMILIAR = 0.1, 0.05


class Signals(NamedTuple):
    """What is known of a caption as it is written. More of each is better."""

    familiarity: float  # the image's similarity to its nearest training images
    log_prob: float  # for each token
    agreement: float  # with what consensus expects, if it is used
    word_similarity: float  # of its words to the image, if the decoder has word vectors


class Generated(NamedTuple):
    """A caption, and what its confidence is judged by."""

    text: str
    signals: Signals | None = None
    is_cut: bool = False  # it reached the length limit before its end


class Confidence(Settings):
    """A linear model of a caption's rank by CIDEr among the dev captions, from 0 to 1."""

    format: int = FORMAT
    mean: Signals
    std: Signals
    weights: Signals

    @classmethod
    def fit(cls, signals: list[Signals], ranks: np.ndarray) -> "Confidence":
        """Ridge regression from dev captions' signals to their ranks."""
        values = np.array(signals)
        mean, std = values.mean(0), np.maximum(values.std(0), 1e-6)
        inputs = (values - mean) / std
        gram = inputs.T @ inputs + RIDGE * np.eye(len(mean))
        weights = np.linalg.solve(gram, inputs.T @ (ranks - 0.5) + RIDGE * PRIOR)
        return cls(mean=Signals(*mean), std=Signals(*std), weights=Signals(*weights))

    def of(self, signals: Signals) -> float:
        """The confidence in one caption."""
        rank = 0.5 + float((np.array(signals) - self.mean) / self.std @ self.weights)
        fading = min(1, self._share_less_familiar(signals) / FADING)
        return round(min(1, max(0, rank)) * fading, 3)

    def is_unfamiliar(self, signals: Signals) -> bool:
        """Whether the image is less like the training images than nearly any dev image."""
        return self._share_less_familiar(signals) < UNFAMILIAR

    def save(self, folder: Path) -> None:
        """Write it into a model's folder."""
        stored = {name: getattr(self, name)._asdict() for name in ("mean", "std", "weights")}
        write_json(folder / FILE, {"format": FORMAT} | stored)

    @classmethod
    def load(cls, folder: Path) -> "Confidence | None":
        """Read it from a model's folder. Models of format 1 have none."""
        if not (path := folder / FILE).exists():
            return None
        check_format(path, stored := read_json(path), FORMAT)
        return validate(cls, stored, path)

    def _share_less_familiar(self, signals: Signals) -> float:
        return NormalDist(self.mean.familiarity, self.std.familiarity).cdf(signals.familiarity)
