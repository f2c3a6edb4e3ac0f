"""Which differences between cells are real."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from didascalia.evaluation.bootstrap import paired_test
from didascalia.evaluation.report.entries import unswept
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import GROUP, Results
from didascalia.evaluation.report.tables import system_label

LEVEL = 0.05
NOTE = (
    "A difference's interval and `p, images` come from a paired bootstrap, which "
    "covers the choice of images and takes the trained models as they are. `p, seeds` is Welch's "
    "test over the seeds' CIDEr, which covers the luck of training, and needs two seeds a side. "
    "A difference is called real when both are under 0.05. Neither covers the choice of training "
    "pairs or of references, and of many rows about one in twenty passes a test by chance."
)


def difference(
    first: Results, before: pd.DataFrame, second: Results, after: pd.DataFrame, prefix: str = ""
) -> dict[str, str]:
    """The columns that compare two groups of seeds, scored against the same references."""
    extra = [name for name in first.extra if name in second.extra]
    old, new = first.runs(before, extra), second.runs(after, extra)
    gaps, row = paired_test(old, new, extra=extra), {}
    for metric, label in ({"bleu4": "BLEU-4", "cider": "CIDEr"} | {n: n for n in extra}).items():
        value, low, high = (f"{gap:+.{first.decimals(metric)}f}" for gap in gaps[metric][:3])
        row[prefix + label] = f"{value} [{low}, {high}]".replace("-", "−")
    images, seeds = gaps["cider"].p, None
    if min(len(before), len(after)) > 1 and min(before["cider"].std(), after["cider"].std()) > 1e-6:
        from scipy.stats import ttest_ind  # it takes a second to load

        seeds = ttest_ind(before["cider"], after["cider"], equal_var=False).pvalue
    if len(old) == len(new) and all(map(np.array_equal, old, new)):
        verdict = "identical"
    elif images >= LEVEL or (seeds or 0) >= LEVEL:
        verdict = "not shown"
    else:
        verdict = "for these seeds" if seeds is None else "real"
    ps = {"p, images": f"{images:.3f}", "p, seeds": "–" if seeds is None else f"{seeds:.3f}"}
    return row | ps | {"Difference": verdict}


def differences(results: Results) -> Iterator[Table]:
    """A table of paired tests for each axis along which the grid varies."""
    questions = {
        "embedding": "Does the embedding help?",
        "recipe": "Does one recipe beat another?",
        "shards": "Do more shards help?",
        "language": "Does it matter who translated?",
    }
    for axis, question in questions.items():
        rows = [
            _labels(results, before, after) | difference(results, before, results, after)
            for before, after in _pairs(results, axis)
            if before["references"].iloc[0] == after["references"].iloc[0]
        ]
        if rows:
            yield Table(f"effect-of-{axis}", question, rows, "The second minus the first.")


def outside_differences(results: Results, others: Results) -> Iterator[Table]:
    """Each of our groups of seeds against each outside system of its language, if there are any."""
    outside, results = others.scores[others.scores["system"] == "outside"], results.on_own_split()
    rows = []
    for place, system in enumerate(outside.to_dict("records")):
        for ours in results.groups().values():
            if ours["language"].iloc[0] == system["language"]:
                theirs = outside.iloc[[place]]
                names = {"System": system_label(system)} | results.labels(ours)
                rows.append(names | difference(others, theirs, results, ours))
    if rows:
        yield Table("outside", "Ours against other systems", rows, "Our cell minus that system.")


def _labels(results: Results, before: pd.DataFrame, after: pd.DataFrame) -> dict[str, str]:
    first, second = results.labels(before), results.labels(after)
    return {
        name: a if a == second[name] else f"{a}, then {second[name]}" for name, a in first.items()
    }


def _pairs(results: Results, axis: str) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Groups that differ along `axis` alone. Shard counts are compared with the next only."""
    for _, rows in results.scores.groupby([name for name in GROUP if name != axis], sort=False):
        line = {value: group for value, group in rows.groupby(axis, sort=False)}  # noqa: C416
        if axis == "shards":
            yield from pairwise(line.values())
        elif axis == "recipe":
            yield from ((line[before], line[after]) for before, after in _recipe_pairs(line))
        else:
            yield from combinations(line.values(), 2)


def _recipe_pairs(line: dict[Any, pd.DataFrame]) -> Iterator[tuple[str, str]]:
    """Each value of a sweep against its best on dev, and then the recipes at their best."""
    sweeps: dict[str, list[str]] = {}
    for name in sorted(line, key=lambda name: unswept(name) != "paper"):  # the usual yardstick
        sweeps.setdefault(unswept(name), []).append(name)
    winners = []
    for names in sweeps.values():
        winners.append(best := max(names, key=lambda name: line[name]["dev_cider"].mean()))
        yield from ((name, best) for name in names if name != best)
    yield from combinations(winners, 2)
