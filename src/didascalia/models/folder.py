"""The files of a trained model's folder, for those who write it and those who open it."""

from typing import Any

from pydantic import Field

from didascalia.data.text import vocabulary
from didascalia.data.translation.translators import AnyTranslator
from didascalia.models.settings import AnyEncoder, AnyModel, SearchSettings, VlmSettings
from didascalia.settings.schema import Settings

WEIGHTS, DECODER, HISTORY = "weights.safetensors", "decoder.json", "history.json"
EXAMPLES, FAMILIAR, CAPTIONER = "examples.safetensors", "familiar.safetensors", "captioner.json"
FEATURES_INDEX = "features.json"  # in a part's features: the images, and the encoder's digest
WORD_VECTORS, SIGNALS = "words.safetensors", "signals.json"  # in two other jobs' outputs
ADAPTER, ADAPTER_CONFIG = "adapter_model.safetensors", "adapter_config.json"  # peft's names
NEIGHBOURS, NEIGHBOUR_CAPTIONS = "neighbours.safetensors", "neighbours.json"
PLUGIN_FILES = "model"  # the folder that a `CaptionModel` fills
CONSTRAINTS = "constraints.safetensors"  # in a shared model, in place of its examples
CARD = "README.md"
MODEL_FILES = [WEIGHTS, DECODER, vocabulary.FILE]  # what training leaves of an LSTM
MODEL_FILES += [ADAPTER, ADAPTER_CONFIG, NEIGHBOURS, NEIGHBOUR_CAPTIONS]  # and of a tuned model
FORMAT = 4


class Description(Settings):
    """What makes a decoder, or an adapter, a captioner."""

    format: int
    cell: dict[str, Any]
    encoder_weights: str
    encoder: AnyEncoder
    search: SearchSettings
    vlm: VlmSettings | None = None  # what the adapter fits
    model: AnyModel | None = Field(None, exclude_if=lambda model: model is None)  # a plug-in
    translator: AnyTranslator | None = None  # from the model's English to the cell's language
