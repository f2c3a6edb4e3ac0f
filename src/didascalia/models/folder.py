"""The files of a trained model's folder, for those who write it and those who open it."""

from typing import Any

from didascalia.models.settings import EncoderSettings, SearchSettings
from didascalia.utils.schema import Settings

WEIGHTS, DECODER, HISTORY = "weights.safetensors", "decoder.json", "history.json"
EXAMPLES, CAPTIONER = "examples.safetensors", "captioner.json"
FEATURES_INDEX = "features.json"  # in a part's features: the images, and the encoder's digest
FORMAT = 1


class Description(Settings):
    """What makes a decoder a captioner."""

    format: int
    cell: dict[str, Any]
    encoder_weights: str
    encoder: EncoderSettings
    search: SearchSettings
