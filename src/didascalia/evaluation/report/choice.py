"""Which of a language's models is kept. Only dev has a say."""

from typing import NamedTuple

from didascalia.evaluation.bootstrap import paired_test
from didascalia.evaluation.report.entries import Entry

ENOUGH_RATINGS = 20
# CIDEr rewards an LSTM's stock phrases: at the same score, far more of a tuned model's captions
# are right. So an LSTM must score this many times as much.
TUNED_MARGIN = 1.25


class Choice(NamedTuple):
    """A model, and why, in words that follow "chosen"."""

    model: Entry
    reason: str


def choose(models: list[Entry]) -> Choice:
    """By ratings, if the favourite by CIDEr and a rival have enough on the same photographs."""
    favourite = _by_cider(models)
    rightness = {model.name: model.rightness("dev") for model in models}
    rated = {n: r for n, r in rightness.items() if r and len(r.marks) >= ENOUGH_RATINGS}
    if len(rated) < 2 or favourite.model.name not in rated:
        return favourite
    shared = list(set.intersection(*(set(r.marks) for r in rated.values())))
    if len(shared) < ENOUGH_RATINGS:
        return favourite
    counts = {name: r.among(shared).right for name, r in rated.items()}
    best = _by_cider([m for m in models if counts.get(m.name) == max(counts.values())]).model
    reason = f"by ratings of {len(shared):,} dev photographs ({rated[best.name].label()})"
    return Choice(best, reason)


def best_on_dev(models: list[Entry]) -> Entry:
    """The model that a language's folder in results/ holds."""
    return choose(models).model


def _by_cider(models: list[Entry]) -> Choice:
    best = max(models, key=_cider)
    tuned = max((model for model in models if model.vlm), key=_cider, default=None)
    lstm = max((model for model in models if not model.vlm), key=_cider, default=None)
    if not (tuned and lstm):
        return Choice(best, "by dev CIDEr")
    if tuned.is_source_english:
        kept = lstm if _cider(lstm) > TUNED_MARGIN * _cider(tuned) else tuned
        rule = "a tuned model is kept unless another scores a quarter more, as CIDEr undersells it"
    else:  # it has learnt from translations, or a language that it may not know
        gap = paired_test([lstm.statistics("dev")], [tuned.statistics("dev")])["cider"]
        kept = tuned if gap.low > 0 else lstm
        rule = "a tuned model is kept only if it is clearly ahead, as the captions are not English"
    return Choice(kept, f"by dev CIDEr, where {rule}")


def _cider(model: Entry) -> float:
    return float(model.figures("dev")["cider"])
