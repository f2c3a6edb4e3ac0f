"""Two sets of results side by side."""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from didascalia.evaluation.report.differences import NOTE, difference
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import SETTINGS, Results
from didascalia.evaluation.report.tables import labels
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.schema import read_yaml

FEWEST_SHARED = 5
CIDER_DEPENDS_ON = ("tok", "pycocoevalcap")  # fields of a signature, besides the references


def open_results(side: str, study: str | None) -> Results:
    """The results in a folder, or those of `study` at a git revision."""
    if (folder := Path(side)).is_dir():
        if not (folder / SETTINGS).exists():
            raise DidascaliaError(f"{side} has no {SETTINGS}. Name a folder such as results/demo.")
        return Results.load(lambda name: (folder / name).read_bytes(), side)
    place = f"{side}:./results/{study or read_yaml(Path('params.yaml')).get('study')}"

    def read(name: str) -> bytes:
        command = ["git", "cat-file", "blob", "--end-of-options", f"{place}/{name}"]
        done = subprocess.run(command, capture_output=True)
        if done.returncode:
            raise DidascaliaError(
                f"{side} is not a folder, and git has no {place}/{name}. Check the name, commit "
                "the results, or choose the study with --study."
            )
        return done.stdout

    return Results.load(read, place)


def compare(first: Results, second: Results) -> str:
    """A text that tests the cells which both sides have, and lists the settings that differ."""
    before, after = _groups(first), _groups(second)
    if not before.keys() & after.keys():  # only one side's grid says `all`
        before, after = first.groups(), second.groups()
    rows, apart, partly, rescored = [], [], {}, {}
    for key in (key for key in before if key in after):
        a, b, of_a, of_b, is_tested = before[key], after[key], first, second, True
        if scoring := _signature_changes(a, b, CIDER_DEPENDS_ON):
            rescored[key[0]] = scoring
        elif a["references"].iloc[0] != b["references"].iloc[0]:
            own, other = (r.keys.get(s["name"].iloc[0], []) for r, s in ((first, a), (second, b)))
            shared = sorted(set(own) & set(other))
            if is_tested := len(shared) >= FEWEST_SHARED:
                of_a, of_b = first.on_images(a, shared), second.on_images(b, shared)
                a, b = of_a.scores, of_b.scores
                partly[key[0]] = (
                    f"{len(shared):,} images, of A's {len(own):,} and B's {len(other):,}"
                )
        row = labels(key)
        row |= {"CIDEr A": f"{a['cider'].mean():.1f}", "CIDEr B": f"{b['cider'].mean():.1f}"}
        if scoring:
            rows.append(row | {"Difference": "scoring differs"})
        elif is_tested:
            rows.append(row | difference(of_a, a, of_b, b))
        else:
            rows.append(row | {"Difference": "references differ"})
            apart.append(key[0])
    parts = [
        Table("", "B minus A", rows, NOTE).text() if rows else "A and B have no cell in common.\n"
    ]
    for language, counts in partly.items():
        parts.append(
            f"In {language}, the scores and the test are on what both sides share: {counts}. "
            "CIDEr's word weights are still each side's own.\n"
        )
    for language, scoring in rescored.items():
        parts.append(
            f"In {language}, the sides were scored differently ({scoring}): those scores do not "
            "compare, and are not tested. Run both with the same Java and libraries.\n"
        )
    if apart:
        parts.append(
            f"The references differ in {some(dict.fromkeys(apart))}: those scores do not compare, "
            "and are not tested.\n"
        )
    for label, here, there in (("A", before, after), ("B", after, before)):
        if alone := ["-".join(map(str, key)) for key in here if key not in there]:
            parts.append(f"Only in {label}: {some(alone, 12)}\n")
    if releases := _signature_changes(first.scores, second.scores, ["didascalia"]):
        parts.append(f"The sides are from different releases ({releases}).\n")
    changes = [*_changes(first.settings, second.settings)]
    parts.append(
        Table("", "Settings that differ", changes).text()
        if changes
        else "The settings are the same."
    )
    return "\n".join(parts)


def _signature_changes(first: pd.DataFrame, second: pd.DataFrame, fields: Sequence[str]) -> str:
    """How two signatures differ in these fields."""
    signatures = (rows["signature"].iloc[0] for rows in (first, second))
    a, b = (dict(re.findall(r"([^|:]+):([^|]*)", signature)) for signature in signatures)
    changed = [name for name in fields if a.get(name) != b.get(name)]
    return "; ".join(f"{name}: {a.get(name)} in A, {b.get(name)} in B" for name in changed)


def _groups(results: Results) -> dict[tuple[Any, ...], pd.DataFrame]:
    """The groups of seeds. Those that train on all pairs go by that, since their count grows."""
    groups = {}
    for (language, shards, embedding, recipe), rows in results.groups().items():
        blocks = [b for b in results.settings.get("grid", []) if "all" in b["shards"]]
        is_asked = any(language in b["languages"] and recipe in b["recipes"] for b in blocks)
        most = results.scores.loc[results.scores["language"] == language, "shards"].max()
        groups[language, "all" if is_asked and shards == most else shards, embedding, recipe] = rows
    return groups


def _changes(first: Any, second: Any, path: str = "") -> Iterator[dict[str, str]]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from _changes(first.get(key), second.get(key), f"{path}.{key}")
    elif first != second:
        a, b = (json.dumps(each, ensure_ascii=False) for each in (first, second))
        yield {"Setting": path[1:]} | {
            s: v if len(v) < 60 else f"{v[:56]} ..." for s, v in (("A", a), ("B", b))
        }
