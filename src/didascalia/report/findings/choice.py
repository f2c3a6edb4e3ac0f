"""Which of a language's models is kept. The choice uses the dev split only."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, Literal, NamedTuple

from didascalia.data.text.letters import base_language
from didascalia.evaluation.rightness import Tally
from didascalia.report.findings.entries import CELL, ModelEntry

ENOUGH_RATINGS = 18  # the 20 that the manual asks for, less a few that were skipped


class Reason(NamedTuple):
    """Why a model was chosen."""

    by: Literal["cider", "mean_cider", "ratings"]
    # Where CIDEr underrates a recipe: its base, and the factor by which a rival had to lead.
    underrated: tuple[str, float] | None = None
    ratings: Tally | None = None  # of the dev photographs that all rivals have ratings of
    is_tied: bool = False  # with a rival in those ratings, so that CIDEr decided


def ranked(cells: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The cells, best first: by the mean `dev_cider` of their seeds, and then by their own.

    The mean keeps a setting from winning by one lucky seed.
    """
    seeds: dict[tuple[Any, ...], list[Mapping[str, Any]]] = defaultdict(list)
    for cell in cells:
        seeds[tuple(cell.get(axis) for axis in CELL if axis != "seed")].append(cell)
    groups = sorted(seeds.values(), key=lambda group: -fmean(c["dev_cider"] for c in group))
    return [cell for group in groups for cell in sorted(group, key=lambda c: -c["dev_cider"])]


def choose(models: list[ModelEntry]) -> tuple[ModelEntry, Reason]:
    """Choose by CIDEr, or by ratings if its favourite and a rival share enough rated images."""
    cells = ranked(m.cell | {"dev_cider": m.figures("dev")["cider"], "entry": m} for m in models)
    in_order = [cell["entry"] for cell in cells]
    favourite, reason = _by_cider(in_order, models)
    rightness = {model.name: model.rightness("dev") for model in models}
    rated = {n: r for n, r in rightness.items() if r and len(r.marks) >= ENOUGH_RATINGS}
    if len(rated) < 2 or favourite.name not in rated:
        return favourite, reason
    shared = list(set.intersection(*(set(r.marks) for r in rated.values())))
    if len(shared) < ENOUGH_RATINGS:
        return favourite, reason
    tallies = {name: r.among(shared).tally() for name, r in rated.items()}
    most = max(tally.right for tally in tallies.values())
    leaders = [m for m in in_order if m.name in tallies and tallies[m.name].right == most]
    best, among_leaders = _by_cider(leaders, models)
    return best, Reason("ratings", among_leaders.underrated, tallies[best.name], len(leaders) > 1)


def seeds_of(model: ModelEntry, models: list[ModelEntry]) -> list[ModelEntry]:
    """The models that differ from `model` only in their seed, and itself."""
    return [other for other in models if other.cell | {"seed": 0} == model.cell | {"seed": 0}]


def _by_cider(in_order: list[ModelEntry], models: list[ModelEntry]) -> tuple[ModelEntry, Reason]:
    reason = Reason("mean_cider" if any(seeds_of(m, models)[1:] for m in in_order) else "cider")
    underrated = next((model for model in in_order if _margin(model) > 1), None)
    other = next((model for model in in_order if _margin(model) == 1), None)
    if not (underrated and other):
        return in_order[0], reason
    sides, margin = (seeds_of(other, models), seeds_of(underrated, models)), _margin(underrated)
    theirs, its = (fmean(seed.figures("dev")["cider"] for seed in side) for side in sides)
    reason = reason._replace(underrated=(underrated.recipe.base, margin))
    return underrated if theirs <= margin * its else other, reason


def _margin(model: ModelEntry) -> float:
    """The recipe's `cider_margin`, which holds only where the model itself writes English."""
    writes_english = model.translator or base_language(model.cell["language"]) == "en"
    return model.recipe.cider_margin if writes_english else 1
