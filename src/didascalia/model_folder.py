"""The files of a trained model's folder, for those who write it and those who open it."""

from typing import Any

from didascalia.features.settings import EncoderSettings
from didascalia.schema import Settings
from didascalia.search.settings import SearchSettings

WEIGHTS, DECODER, HISTORY = "weights.safetensors", "decoder.json", "history.json"
EXAMPLES, CAPTIONER = "examples.safetensors", "captioner.json"
FORMAT = 1


class Description(Settings):
    """What makes a decoder a captioner."""

    format: int
    cell: dict[str, Any]
    encoder_weights: str
    encoder: EncoderSettings
    search: SearchSettings
