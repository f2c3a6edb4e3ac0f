"""Which of a language's models is kept. Only dev has a say."""

from statistics import fmean
from typing import NamedTuple

from didascalia.evaluation.bootstrap import paired_test
from didascalia.evaluation.report.entries import Entry

ENOUGH_RATINGS = 20
# CIDEr rewards an LSTM's stock phrases: a tuned model with half the score was right as often.
# So an LSTM must score this many times as much, which is a sign that the tuning failed.
TUNED_MARGIN = 2.5


class Choice(NamedTuple):
    """A model, and why, in words that follow "chosen"."""

    model: Entry
    reason: str


def choose(models: list[Entry]) -> Choice:
    """By ratings, if the favourite by CIDEr and a rival have enough on the same photographs."""
    favourite = _by_cider(models, models)
    rightness = {model.name: model.rightness("dev") for model in models}
    rated = {n: r for n, r in rightness.items() if r and len(r.marks) >= ENOUGH_RATINGS}
    if len(rated) < 2 or favourite.model.name not in rated:
        return favourite
    shared = list(set.intersection(*(set(r.marks) for r in rated.values())))
    if len(shared) < ENOUGH_RATINGS:
        return favourite
    counts = {name: r.among(shared).right for name, r in rated.items()}
    most_right = [model for model in models if counts.get(model.name) == max(counts.values())]
    best = _by_cider(most_right, models).model
    reason = f"by ratings of {len(shared):,} dev photographs ({rated[best.name].label()})"
    return Choice(best, reason)


def best_on_dev(models: list[Entry]) -> Entry:
    """The model that a language's folder in results/ holds."""
    return choose(models).model


def seeds_of(model: Entry, models: list[Entry]) -> list[Entry]:
    """The models that differ from `model` only in their seed, and itself."""
    return [other for other in models if other.cell | {"seed": 0} == model.cell | {"seed": 0}]


def _by_cider(candidates: list[Entry], models: list[Entry]) -> Choice:
    """The mean over seeds decides, so that no setting wins by one lucky seed. Then the seed."""
    cider = {model.name: model.figures("dev")["cider"] for model in models}
    mean = {m.name: fmean(cider[seed.name] for seed in seeds_of(m, models)) for m in candidates}
    ranked = sorted(candidates, key=lambda model: (-mean[model.name], -cider[model.name]))
    has_seeds = any(len(seeds_of(model, models)) > 1 for model in candidates)
    reason = "by its mean dev CIDEr over seeds" if has_seeds else "by dev CIDEr"
    tuned = next((model for model in ranked if model.vlm), None)
    lstm = next((model for model in ranked if not model.vlm), None)
    if not (tuned and lstm):
        return Choice(ranked[0], reason)
    if tuned.is_source_english:
        kept = lstm if mean[lstm.name] > TUNED_MARGIN * mean[tuned.name] else tuned
        rule = f"a tuned model is kept unless another scores {TUNED_MARGIN} times as much"
    else:  # it has learnt from translations, or a language that it may not know
        before, after = ([s.statistics("dev") for s in seeds_of(m, models)] for m in (lstm, tuned))
        kept = tuned if paired_test(before, after)["cider"].low > 0 else lstm
        rule = "a tuned model is kept only if it is clearly ahead, as the captions are not English"
    return Choice(kept, f"{reason}, where {rule}")
