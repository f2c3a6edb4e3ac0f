"""Which differences between cells are real."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from didascalia.evaluation.bootstrap import Difference, paired_test
from didascalia.report.findings.choice import ranked
from didascalia.report.findings.entries import unswept
from didascalia.report.findings.results import GROUP, Results

LEVEL = 0.05
AXES = ("embedding", "recipe", "shards", "language")


class PairedTest(BaseModel):
    """The second group of seeds minus the first. Each is named by its first system."""

    first: str
    second: str
    gaps: dict[str, Difference]  # by metric
    p_seeds: float | None
    outcome: Literal["identical", "not shown", "for these seeds", "real"]


def difference(
    first: Results, before: pd.DataFrame, second: Results, after: pd.DataFrame
) -> PairedTest:
    """Compare two groups of seeds that were scored against the same references."""
    extra = [name for name in first.extra if name in second.extra]
    old, new = first.runs(before, extra), second.runs(after, extra)
    gaps, seeds = paired_test(old, new, extra=extra), None
    if min(len(before), len(after)) > 1 and min(before["cider"].std(), after["cider"].std()) > 1e-6:
        from scipy.stats import ttest_ind  # it takes a second to load

        seeds = ttest_ind(before["cider"], after["cider"], equal_var=False).pvalue
    outcome: Any = "for these seeds" if seeds is None else "real"
    if len(old) == len(new) and all(map(np.array_equal, old, new)):
        outcome = "identical"
    elif gaps["cider"].p >= LEVEL or (seeds or 0) >= LEVEL:
        outcome = "not shown"
    names = {"first": before["name"].iloc[0], "second": after["name"].iloc[0]}
    return PairedTest(**names, gaps=gaps, p_seeds=seeds, outcome=outcome)


def along(results: Results, axis: str) -> list[PairedTest]:
    """The tests between groups that differ along one of `AXES` alone."""
    return [
        difference(results, before, results, after)
        for before, after in _pairs(results, axis)
        if before["references"].iloc[0] == after["references"].iloc[0]
    ]


def against_outside(results: Results, baselines: Results) -> list[PairedTest]:
    """Each of our groups of seeds against each outside system of its language."""
    outside = baselines.scores[baselines.scores["system"] == "outside"]
    return [
        difference(baselines, outside.iloc[[place]], results, ours)
        for place, language in enumerate(outside["language"])
        for ours in results.on_own_split().groups()
        if ours["language"].iloc[0] == language
    ]


def _pairs(results: Results, axis: str) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The groups to compare along `axis`. A shard count is compared only with the next one."""
    for _, rows in results.scores.groupby([name for name in GROUP if name != axis], sort=False):
        line = dict(iter(rows.groupby(axis, sort=False)))
        if axis == "shards":
            yield from pairwise(line.values())
        elif axis == "recipe":
            yield from ((line[before], line[after]) for before, after in _recipe_pairs(rows))
        else:
            yield from combinations(line.values(), 2)


def _recipe_pairs(rows: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Each value of a sweep against its best on dev, and then the recipes at their best."""
    best = {unswept(c["recipe"]): c["recipe"] for c in ranked(rows.to_dict("records"))[::-1]}
    # The paper's recipe comes first, as the yardstick.
    names = sorted(rows["recipe"].unique(), key=lambda name: unswept(name) != "paper")
    yield from ((name, best[unswept(name)]) for name in names if name not in best.values())
    yield from combinations(dict.fromkeys(best[unswept(name)] for name in names), 2)
