"""A recipe is an encoder, a decoder, and the way to train and search."""

from typing import Any, Literal

from pydantic import model_validator

from didascalia.models.settings import (
    DecoderSettings,
    EncoderSettings,
    SearchSettings,
    TrainingSettings,
    VocabularySettings,
)
from didascalia.utils.schema import Settings

SIGLIP = "google/siglip2-base-patch16-224"
FRUGAL: dict[str, dict[str, Any]] = {
    # Self-supervised features tell more than ImageNet's classes, and a crop loses the edges.
    "encoder": {"name": "facebook/dinov2-small", "regions": 4, "crop": False},
    # A word seen once cannot be learnt.
    "vocabulary": {"scope": "shards", "min_count": 2},
    "decoder": {"kind": "attentive", "width": 256, "dropout": 0.4},
    "training": {
        "optimizer": "adamw",
        "learning_rate": 2e-3,
        "schedule": "cycle",
        "epochs": 14,
        "min_updates": 400,
        "max_updates": 6000,
        "weight_decay": 0.05,
        "label_smoothing": 0.1,
        "dev_pairs": 256,  # only for the curve: a cycle does not stop on dev
    },
    "search": {"beam": 8, "max_length": 40, "allow_unknown": False, "consensus": True},
}
# The settings' own defaults are the paper's, so a preset holds only what it changes.
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "paper": {},
    "frugal": FRUGAL,
    "aligned": FRUGAL
    | {
        # It learnt from images with their text, so its features and its words share a space.
        "encoder": FRUGAL["encoder"] | {"name": SIGLIP, "bfloat16": "auto"},
        "decoder": FRUGAL["decoder"] | {"kind": "aligned"},
        # A more modest consensus costs a point of CIDEr, and adds fewer false clauses.
        "search": FRUGAL["search"] | {"constrained": True, "steering": 0.25, "fluency": 0.02},
    },
}


class Recipe(Settings):
    """A preset, with the user's own values laid over it."""

    base: Literal["paper", "frugal", "aligned"]
    encoder: EncoderSettings = EncoderSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    decoder: DecoderSettings = DecoderSettings()
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        merged = dict(given)
        for section, preset in PRESETS.get(str(given.get("base")), {}).items():
            if isinstance(own := given.get(section, {}), dict):
                merged[section] = preset | cls.model_fields[section].default.with_current_names(own)
        return merged


def similarity_encoder(name: str = SIGLIP) -> EncoderSettings:
    """The encoder of the score without references. It shares the aligned recipe's features."""
    return EncoderSettings.model_validate(PRESETS["aligned"]["encoder"] | {"name": name})
