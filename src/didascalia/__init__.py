"""An image captioner in any language, from little data and little compute.

The names exported here are the whole Python API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from didascalia.utils.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.evaluation.api import score
    from didascalia.models.captioner import Captioner

__all__ = ["Captioner", "DidascaliaError", "score"]

# Loaded on first use, so that scoring does not wait for torch nor `--help` for either.
_HOMES = {"Captioner": "models.captioner", "score": "evaluation.api"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"didascalia.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'didascalia' has no attribute {name!r}")
