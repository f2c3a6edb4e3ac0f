"""The metrics. METEOR stands apart, because all of a study's systems share one start of it."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

from didascalia.evaluation.metrics.base import CorpusMetric, Metric
from didascalia.evaluation.metrics.bleu import Bleu
from didascalia.evaluation.metrics.chrf import Chrf
from didascalia.evaluation.metrics.cider import Cider
from didascalia.evaluation.metrics.language import InLanguage
from didascalia.evaluation.metrics.rouge import Rouge
from didascalia.settings.plugins import by_kind
from didascalia.settings.schema import ByKind

BUILT_IN = {"bleu": Bleu, "rouge": Rouge, "cider": Cider, "chrf": Chrf, "language": InLanguage}
# Models are chosen and compared by these, so they are always taken.
REQUIRED = (Bleu(kind="bleu"), Rouge(kind="rouge"), Cider(kind="cider"))
DEFAULT: list[CorpusMetric] = [Chrf(kind="chrf"), InLanguage(kind="language")]


def plugin_columns(metrics: Sequence[CorpusMetric]) -> list[str]:
    """The names of the scores that plug-ins add."""
    return [metric.column() for metric in metrics if isinstance(metric, Metric)]


def labels() -> dict[str, str]:
    """How each built-in score is printed, by its name."""
    return {name: label for metric in BUILT_IN.values() for name, label in metric.labels.items()}


def _with_distinct_names(metrics: Sequence[CorpusMetric]) -> Sequence[CorpusMetric]:
    columns = plugin_columns(metrics)
    for column in columns:
        if columns.count(column) > 1:
            raise ValueError(f"two metrics are called `{column}`. Give one of them a `name`")
    return metrics


AnyMetric = Annotated[CorpusMetric, *by_kind(Metric, BUILT_IN), ByKind]
Metrics = Annotated[list[AnyMetric], AfterValidator(_with_distinct_names)]
