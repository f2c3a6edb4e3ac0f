"""Which differences between cells are real."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import pandas as pd

from didascalia.evaluation.bootstrap import paired_test
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import GROUP, Results
from didascalia.evaluation.report.tables import labels, system_label

LEVEL = 0.05
NOTE = (
    "A difference's interval and `p, images` come from a paired bootstrap, which "
    "covers the choice of images and takes the trained models as they are. `p, seeds` is Welch's "
    "test over the seeds' CIDEr, which covers the luck of training, and needs two seeds a side. "
    "A difference is called real when both are under 0.05. Neither covers the choice of training "
    "pairs or of references, and of many rows about one in twenty passes a test by chance."
)


def difference(
    first: Results, before: pd.DataFrame, second: Results, after: pd.DataFrame
) -> dict[str, str]:
    """The columns that compare two groups of seeds, scored against the same references."""
    gaps = paired_test(first.runs(before), second.runs(after))
    row = {
        label: "{:+.1f} [{:+.1f}, {:+.1f}]".format(*gaps[metric]).replace("-", "−")
        for metric, label in (("bleu4", "BLEU-4"), ("cider", "CIDEr"))
    }
    images, seeds = gaps["cider"].p, None
    if min(len(before), len(after)) > 1 and min(before["cider"].std(), after["cider"].std()) > 1e-6:
        from scipy.stats import ttest_ind  # it takes a second to load

        seeds = ttest_ind(before["cider"], after["cider"], equal_var=False).pvalue
    if images >= LEVEL or (seeds or 0) >= LEVEL:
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
    groups = results.groups()
    for axis, question in questions.items():
        rows = [
            {name.title(): a if a == b else f"{a}, then {b}" for name, a, b in _sides(*pair)}
            | difference(results, groups[pair[0]], results, groups[pair[1]])
            for pair in _pairs([*groups], GROUP.index(axis))
            if len({groups[side]["references"].iloc[0] for side in pair}) == 1
        ]
        if rows:
            yield Table(f"effect-of-{axis}", question, rows, "The second minus the first.")


def outside_differences(results: Results, others: Results) -> Iterator[Table]:
    """Each of our groups of seeds against each outside system of its language, if there are any."""
    outside = others.scores[others.scores["system"] == "outside"]
    rows = []
    for place, system in enumerate(outside.to_dict("records")):
        for key, ours in results.groups().items():
            if key[0] == system["language"]:
                theirs = outside.iloc[[place]]
                names = {"System": system_label(system)} | labels(key)
                rows.append(names | difference(others, theirs, results, ours))
    if rows:
        yield Table("outside", "Ours against other systems", rows, "Our cell minus that system.")


def _sides(first: tuple[Any, ...], second: tuple[Any, ...]) -> Iterator[tuple[str, str, str]]:
    return zip(GROUP, map(str, first), map(str, second), strict=True)


def _pairs(keys: list[tuple[Any, ...]], axis: int) -> Iterator[tuple[Any, Any]]:
    """Groups that differ along `axis` alone. Shard counts are compared with the next only."""
    lines: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
    for key in keys:
        lines.setdefault(key[:axis] + key[axis + 1 :], []).append(key)
    for line in lines.values():
        if GROUP[axis] == "shards":
            yield from pairwise(line)
        else:  # the paper's recipe is what others are measured against
            yield from combinations(sorted(line, key=lambda key: key[axis] != "paper"), 2)
