"""A model's confidence, fitted on dev: for its folder, and to find its least sure captions."""

from typing import Any

import pandas as pd

from didascalia.evaluation.report.choice import ENOUGH_RATINGS
from didascalia.evaluation.report.entries import Entry
from didascalia.models.confidence import LSTM_PRIOR, TUNED_PRIOR, Confidence, Signals


class Calibration:
    """A model's `confidence`, and its `values` for each image that the model captioned."""

    def __init__(self, model: Entry) -> None:
        stored = model.signals()
        signals = _signals(stored)
        dev, rated = _cider_ranks(model, "dev"), model.rightness("dev")
        marks = rated.marks if rated and len(rated.marks) >= ENOUGH_RATINGS else {}
        # CIDEr says something of which LSTM captions are right, and too little of a tuned model's.
        quality = marks or ({} if model.vlm else dev.to_dict())
        self.model, self.ratings = model, len(marks)
        self.confidence = Confidence.fit(
            [signals[image] for image in dev.index],
            {place: quality[image] for place, image in enumerate(dev.index) if image in quality},
            TUNED_PRIOR if model.vlm else LSTM_PRIOR,
            stored["check_accuracy"],
        )
        self.values = self._values(signals)

    def values_of(self, entry: Entry) -> dict[str, float | None]:
        """For each image of the model's entry on any test set."""
        return self._values(_signals(entry.signals()))

    def summary(self, split: str) -> str:
        """What it was fitted to, and how well it ranks the captions of `split`."""
        basis = "set on dev, without ratings"
        if self.ratings:
            basis = f"fitted to {self.ratings:,} dev ratings"
        scored = _cider_ranks(self.model, split)
        found = pd.Series({image: self.values[image] or 0 for image in scored.index}).rank()
        if rated := self.model.rightness(split):
            surer = rated.surer_half(found.to_dict())
            return (
                f"{basis}; on {split}, {surer.right:,} of the surer {len(surer.marks):,} captions "
                f"are right, and {rated.right - surer.right:,} of the others ({rated.label()})"
            )
        if min(found.nunique(), scored.nunique()) < 2:
            return f"{basis}, and not checked"
        return f"{basis}; rank correlation {found.corr(scored):.2f} with CIDEr on {split}"

    def _values(self, signals: dict[str, Signals]) -> dict[str, float | None]:
        return {image: self.confidence.of(own) for image, own in signals.items()}


def _signals(stored: dict[str, Any]) -> dict[str, Signals]:
    return {image: Signals(*values) for image, values in stored["signals"].items()}


def _cider_ranks(model: Entry, split: str) -> pd.Series:
    cider = pd.Series(model.image_ciders(split))
    return (cider.rank() - 0.5) / len(cider)
