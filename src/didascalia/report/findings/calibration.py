"""A model's confidence, fitted on dev: for its folder, and to find its least sure captions."""

import pandas as pd

from didascalia.models.confidence import Confidence, Signals
from didascalia.report.findings.choice import ENOUGH_RATINGS
from didascalia.report.findings.entries import ModelEntry


class Calibration:
    """The `confidence` of a model whose recipe has a `prior`, and its number of `ratings`."""

    def __init__(self, model: ModelEntry) -> None:
        assert model.recipe.prior
        stored, dev, rated = model.signals(), _cider_ranks(model, "dev"), model.rightness("dev")
        marks = rated.marks if rated and len(rated.marks) >= ENOUGH_RATINGS else {}
        # Where CIDEr underrates a model, it is also a poor guide to which captions are right.
        quality = marks or (dev.to_dict() if model.recipe.cider_margin == 1 else {})
        self.model, self.ratings = model, len(marks)
        self.confidence = Confidence.fit(
            [Signals(*stored["signals"][image]) for image in dev.index],
            {place: quality[image] for place, image in enumerate(dev.index) if image in quality},
            model.recipe.prior,
            stored["check_accuracy"],
        )

    def values(self, entry: ModelEntry | None = None) -> dict[str, float | None]:
        """The confidence in each caption of the model, or of its `entry` on another test set."""
        signals = (entry or self.model).signals()["signals"]
        return {image: self.confidence.of(Signals(*own)) for image, own in signals.items()}

    def correlation(self, split: str) -> float | None:
        """The rank correlation of the confidence with CIDEr, if both vary."""
        scored, values = _cider_ranks(self.model, split), self.values()
        found = pd.Series({image: values[image] or 0 for image in scored.index}).rank()
        return found.corr(scored) if min(found.nunique(), scored.nunique()) > 1 else None


def _cider_ranks(model: ModelEntry, split: str) -> pd.Series:
    cider = pd.Series(model.image_ciders(split))
    return (cider.rank() - 0.5) / len(cider)
