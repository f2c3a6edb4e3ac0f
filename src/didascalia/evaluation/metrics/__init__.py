"""The metrics, by name. A new one is one file here, and its name in `METRICS`.

That file has `LABELS`, which names its scores and says how each is printed, and
`measure(references, candidates)`, which takes tokenised captions and gives a `Measurement`.
METEOR stands apart, because all of a study's systems share one start of it.
"""

from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

METRICS = ["bleu", "rouge", "cider", "chrf"]


class Measurement(NamedTuple):
    """A metric's scores × 100 and, where they can be resampled, its statistics for each image."""

    scores: dict[str, float]
    statistics: dict[str, Any] = {}


def metrics() -> list[ModuleType]:
    """Each metric's module. They load on first use, since the workflow needs only their names."""
    return [import_module(f"{__name__}.{name}") for name in METRICS]


def labels() -> dict[str, str]:
    """How each score is printed, by its name."""
    return {name: label for metric in metrics() for name, label in metric.LABELS.items()}
