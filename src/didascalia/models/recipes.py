"""A recipe is an encoder, a decoder or a vision-language model, and the way to train and search."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from didascalia.models.settings import (
    DECODERS,
    AnyDecoder,
    AnyEncoder,
    AnyModel,
    DecoderSettings,
    EncoderSettings,
    SearchSettings,
    TrainingSettings,
    VlmSettings,
    VocabularySettings,
)
from didascalia.settings.schema import Settings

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
# It learnt from images with their text, so its features and its words share a space.
SIGLIP_ENCODER = FRUGAL["encoder"] | {"name": SIGLIP, "bfloat16": "auto", "int8": True}
# The settings' own defaults are the paper's, so a preset holds only what it changes.
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "paper": {},
    "frugal": FRUGAL,
    "aligned": FRUGAL
    | {
        "encoder": SIGLIP_ENCODER,
        "decoder": FRUGAL["decoder"] | {"kind": "aligned"},
        # A more modest consensus costs a point of CIDEr, and adds fewer false clauses.
        "search": FRUGAL["search"] | {"constrained": True, "steering": 0.25, "fluency": 0.02},
    },
    "tuned": {
        "vlm": {"int8_language": True},
        "encoder": SIGLIP_ENCODER,  # it finds the neighbours, and checks each candidate caption
        "training": {
            "optimizer": "adamw",
            "learning_rate": 8e-4,
            "schedule": "cycle",
            "epochs": 1,
            "batch_size": 4,  # photographs, each with all of its captions
            "clip": 1.0,
            "dev_pairs": 16,
        },
        "search": {"beam": 8, "max_length": 48, "check": True},
    },
}
# Of the sections that it shares with the others, the settings that the tuned recipe reads.
TUNED_READS: dict[str, Sequence[str]] = {
    "vocabulary": (),
    "decoder": (),
    "training": "learning_rate epochs batch_size clip weight_decay dev_pairs".split(),
    "search": ("beam", "max_length"),
}


class Recipe(Settings):
    """A preset, with the user's own values laid over it."""

    base: Literal["paper", "frugal", "aligned", "tuned"]
    vlm: VlmSettings | None = None  # takes the place of the vocabulary and the decoder
    # A plug-in that takes the place of all but the encoder.
    model: AnyModel | None = Field(None, exclude_if=lambda model: model is None)
    encoder: AnyEncoder = EncoderSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    decoder: AnyDecoder = DecoderSettings()
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()
    added_later: ClassVar[dict[str, Any]] = {"vlm": None, "model": None}

    @model_validator(mode="after")
    def _has_what_its_base_takes(self) -> "Recipe":
        if (self.base == "tuned") != (self.vlm is not None):
            raise ValueError("the section `vlm` goes with `base: tuned`, and only with that")
        if self.vlm and self.model:
            raise ValueError("a `model` does not go with `base: tuned`. Choose another base")
        user = "a whole `model`" if self.model else "the tuned recipe"
        for section, read in TUNED_READS.items() if self.vlm or self.model else ():
            defaults = type(self).model_fields[section].default
            preset = type(defaults)(**PRESETS[self.base].get(section, {}))
            for name, value in getattr(self, section):
                if (self.model or name not in read) and value != getattr(preset, name):
                    raise ValueError(f"{user} has no use for `{section}.{name}`. Remove it")
        needs_text_tower = self.decoder.needs_word_vectors() or self.search.check
        if needs_text_tower and not self.model and not isinstance(self.encoder, EncoderSettings):
            raise ValueError(
                f"this recipe needs a SigLIP encoder, and {self.encoder.label()} is none. "
                "Use `base: frugal`, without `search.check`"
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return cls.overlay(PRESETS.get(str(value.get("base")), {}), value)

    @classmethod
    def overlay(cls, lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
        """Two recipes as they are written, merged section by section. `upper` prevails."""
        merged = {**lower, **upper}
        for section in lower.keys() & upper.keys() & cls.model_fields.keys() - {"base"}:
            if _share_settings(lower[section], upper[section]):
                rename = (cls.model_fields[section].default or VlmSettings()).with_current_names
                merged[section] = rename(lower[section]) | rename(upper[section])
        return merged


def _share_settings(lower: Any, upper: Any) -> bool:
    """A section of another `kind` starts from its own defaults. Our decoders are of one class."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return False
    kinds = [str(section.get("kind", "")) for section in (lower, upper)]
    return kinds[1] in ("", kinds[0]) or all(kind in ("", *DECODERS) for kind in kinds)


def similarity_encoder(name: str = SIGLIP) -> EncoderSettings:
    """The encoder of the score without references. It shares the aligned recipe's features."""
    return EncoderSettings.model_validate(SIGLIP_ENCODER | {"name": name})
