"""How far a caption can be trusted, from signals that need no reference."""

from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from didascalia.utils.files import check_format, read_json, write_json
from didascalia.utils.schema import Settings, validate

FILE, FORMAT = "confidence.json", 2
RIDGE = 30  # a small dev set cannot show much, so the prior counts as this many images
UNFAMILIAR = 0.05  # of dev's images
FADING = 0.1  # in format 1, confidence fades to nothing among this least familiar share


class Signals(NamedTuple):
    """What is known of a caption as it is written. More of each is better, and 0 is unknown."""

    familiarity: float = 0  # the image's similarity to its nearest training images
    log_prob: float = 0  # for each token
    agreement: float = 0  # with what consensus expects
    word_similarity: float = 0  # of its words to the image, by the decoder's word vectors
    similarity: float = 0  # of the whole sentence to the image, by SigLIP's text tower


# The weights before dev has a say. With `similarity`, they are from model-labelled dev captions.
PRIOR = Signals(0.03, 0.03, 0.03, 0.03, 0)
PRIOR_WITH_SIMILARITY = Signals(0.02, 0.06, 0.02, 0, 0.14)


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

    @classmethod
    def fit(
        cls,
        signals: list[Signals],
        cider_ranks: np.ndarray,
        is_right: dict[int, bool] | None = None,
    ) -> "Confidence":
        """Ridge regression on dev: to the ratings `is_right`, by place in `signals`, if any.

        CIDEr's ranks stand in for them only without `similarity`, which knows better than they.
        """
        values = np.array(signals)
        mean, std = values.mean(0), np.maximum(values.std(0), 1e-6)
        inputs, is_checked = (values - mean) / std, bool(Signals(*mean).similarity)
        if is_right:
            inputs, targets = inputs[[*is_right]], np.array([*is_right.values()], float)
            targets -= targets.mean()
        else:
            used = 0 if is_checked else len(inputs)
            inputs, targets = inputs[:used], cider_ranks[:used] - 0.5
        prior = np.array(PRIOR_WITH_SIMILARITY if is_checked else PRIOR)
        gram = inputs.T @ inputs + RIDGE * np.eye(len(mean))
        weights = np.linalg.solve(gram, inputs.T @ targets + RIDGE * prior)
        return cls(mean=Signals(*mean), std=Signals(*std), weights=Signals(*weights))

    def of(self, signals: Signals) -> float | None:
        """The confidence in one caption, or None if there is no telling.

        On an unfamiliar image, what a decoder thinks of its own caption is no better than chance.
        """
        standard = (np.array(signals) - self.mean) / np.maximum(self.std, 1e-6)
        rank = min(1, max(0, 0.5 + float(standard @ self.weights)))
        if self.format == 1:
            return round(rank * min(1, self._share_less_familiar(signals) / FADING), 3)
        if self.is_unfamiliar(signals) and not self.mean.similarity:
            return None
        return round(rank, 3)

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
