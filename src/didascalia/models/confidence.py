"""How far a caption can be trusted, from signals that need no reference."""

from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from didascalia.models.migrations import upgraded_confidence
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import check_format, read_json, write_json

FILE, FORMAT = "confidence.json", 3
RIDGE = 30  # a small dev set cannot show much, so the prior counts as this many images
UNFAMILIAR = 0.05  # the share of dev's images that count as unfamiliar


class Signals(NamedTuple):
    """What is known of a caption as it is written. More of each is better, and 0 is unknown."""

    familiarity: float = 0  # the image's similarity to its nearest training images
    log_prob: float = 0  # the mean for a token; for a tuned model, that of the whole caption
    agreement: float = 0  # with consensus; for a tuned model, its base model's log-odds of Yes
    word_similarity: float = 0  # of its words to the image, by the decoder's word vectors
    similarity: float = 0  # of the whole sentence to the image, by SigLIP's text tower


# Below this accuracy, as on aerial photographs, SigLIP's similarity finds no wrong captions.
LEAST_ACCURACY = 0.75


class Generated(NamedTuple):
    """A caption, and what its confidence is judged by."""

    text: str
    signals: Signals | None = None
    is_cut: bool = False  # it reached the length limit before its end


class Confidence(Settings):
    """A linear model of where a caption would rank among the dev captions, from 0 to 1."""

    format: int = FORMAT
    mean: Signals
    std: Signals
    weights: Signals
    is_checked: bool = False  # whether SigLIP's similarity proved accurate on the training pairs
    # If set, the confidence is never None, and falls to 0 over this least familiar share of images.
    fading: float = 0

    @classmethod
    def fit(
        cls,
        signals: list[Signals],
        targets: Mapping[int, float],
        prior: Signals,
        check_accuracy: float | None = None,
    ) -> "Confidence":
        """Ridge regression on dev. `targets` rate some of the captions from 0 to 1, by index."""
        values = np.array(signals)
        mean, std = values.mean(0), np.maximum(values.std(0), 1e-6)
        inputs, wanted = ((values - mean) / std)[[*targets]], np.array([*targets.values()], float)
        if not (is_checked := (check_accuracy or 0) >= LEAST_ACCURACY):
            prior = prior._replace(similarity=0)
        gram = inputs.T @ inputs + RIDGE * np.eye(len(mean))
        centred = wanted - wanted.mean() if targets else wanted
        weights = np.linalg.solve(gram, inputs.T @ centred + RIDGE * np.array(prior))
        fitted = {"mean": Signals(*mean), "std": Signals(*std), "weights": Signals(*weights)}
        return cls(**fitted, is_checked=is_checked)

    def of(self, signals: Signals) -> float | None:
        """The confidence in one caption, or None if there is no telling.

        On an unfamiliar image, a model's opinion of its own caption is no better than chance.
        """
        standard = (np.array(signals) - self.mean) / np.maximum(self.std, 1e-6)
        rank = min(1, max(0, 0.5 + float(standard @ self.weights)))
        if self.fading:
            return round(rank * min(1, self._share_less_familiar(signals) / self.fading), 3)
        if self.is_unfamiliar(signals) and not self.is_checked:
            return None
        return round(rank, 3)

    def is_unfamiliar(self, signals: Signals) -> bool:
        """Whether the image is less like the training images than nearly any dev image."""
        return self._share_less_familiar(signals) < UNFAMILIAR

    def save(self, folder: Path) -> None:
        """Write it into a model's folder."""
        stored = {name: getattr(self, name)._asdict() for name in ("mean", "std", "weights")}
        write_json(folder / FILE, dict(self) | stored)

    @classmethod
    def load(cls, folder: Path) -> "Confidence | None":
        """Read it from a model's folder, if the model has one."""
        if not (path := folder / FILE).exists():
            return None
        check_format(path, stored := read_json(path), FORMAT)
        return validate(cls, upgraded_confidence(stored) | {"format": FORMAT}, path)

    def _share_less_familiar(self, signals: Signals) -> float:
        return NormalDist(self.mean.familiarity, self.std.familiarity).cdf(signals.familiarity)
