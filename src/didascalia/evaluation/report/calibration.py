"""A model's confidence, fitted on dev: for its folder, and to find its least sure captions."""

import pandas as pd

from didascalia.evaluation.report.choice import ENOUGH_RATINGS
from didascalia.evaluation.report.entries import Entry
from didascalia.models.confidence import LSTM_PRIOR, TUNED_PRIOR, Confidence, Signals


class Calibration:
    """A model's `confidence`, and its `values` for each image that the model captioned."""

    def __init__(self, model: Entry) -> None:
        signals = _signals(model)
        dev, rated = _cider_ranks(model, "dev"), model.rightness("dev")
        marks = rated.marks if rated and len(rated.marks) >= ENOUGH_RATINGS else {}
        # CIDEr says something of which LSTM captions are right, and too little of a tuned model's.
        quality = marks or ({} if model.vlm else dev.to_dict())
        self.model, self.ratings = model, len(marks)
        self.confidence = Confidence.fit(
            [signals[image] for image in dev.index],
            {place: quality[image] for place, image in enumerate(dev.index) if image in quality},
            TUNED_PRIOR if model.vlm else LSTM_PRIOR,
            model.signals()["check_accuracy"],
        )
        self.values = self.values_of(model)

    def values_of(self, entry: Entry) -> dict[str, float | None]:
        """For each image of the model's entry on any test set."""
        return {image: self.confidence.of(own) for image, own in _signals(entry).items()}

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


def _signals(model: Entry) -> dict[str, Signals]:
    return {image: Signals(*values) for image, values in model.signals()["signals"].items()}


def _cider_ranks(model: Entry, split: str) -> pd.Series:
    cider = pd.Series(model.image_ciders(split))
    return (cider.rank() - 0.5) / len(cider)
