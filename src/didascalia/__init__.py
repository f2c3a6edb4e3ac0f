"""An image captioner in any language, from little data and little compute.

The names exported here are the whole Python API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from didascalia.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.data.captions import Caption
    from didascalia.data.sources.base import Source
    from didascalia.data.translation.translators.base import Translator
    from didascalia.evaluation.api import score
    from didascalia.evaluation.metrics.base import Metric, Sample
    from didascalia.models.captioner import Captioner
    from didascalia.models.encoders.base import ImageEncoder
    from didascalia.models.interface import CaptionModel, Example
    from didascalia.models.kernels import accelerate
    from didascalia.models.lstm.decoders.base import Decoder

__all__ = ["Captioner", "DidascaliaError", "score"]
# For plug-ins.
__all__ += ["CaptionModel", "Decoder", "ImageEncoder", "Metric", "Source", "Translator"]
__all__ += ["Caption", "Example", "Sample", "accelerate"]

# Loaded on first use, so that scoring does not wait for torch nor `--help` for either.
_HOMES = {
    "Captioner": "models.captioner",
    "score": "evaluation.api",
    "CaptionModel": "models.interface",
    "Decoder": "models.lstm.decoders.base",
    "ImageEncoder": "models.encoders.base",
    "Metric": "evaluation.metrics.base",
    "Source": "data.sources.base",
    "Translator": "data.translation.translators.base",
    "Caption": "data.captions",
    "Example": "models.interface",
    "Sample": "evaluation.metrics.base",
    "accelerate": "models.kernels",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"didascalia.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'didascalia' has no attribute {name!r}")
