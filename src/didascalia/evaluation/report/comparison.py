"""Two sets of results side by side."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from didascalia.evaluation.report.differences import NOTE, difference
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import SETTINGS, Results
from didascalia.evaluation.report.tables import labels
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.schema import read_yaml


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
    before, after = first.groups(), second.groups()
    rows, apart = [], []
    for key in (key for key in before if key in after):
        a, b = before[key], after[key]
        row = labels(key)
        row |= {"CIDEr A": f"{a['cider'].mean():.1f}", "CIDEr B": f"{b['cider'].mean():.1f}"}
        if a["references"].iloc[0] == b["references"].iloc[0]:
            rows.append(row | difference(first, a, second, b))
        else:
            rows.append(row | {"Difference": "references differ"})
            apart.append(key[0])
    parts = [
        Table("", "B minus A", rows, NOTE).text() if rows else "A and B have no cell in common.\n"
    ]
    if apart:
        parts.append(
            f"The references differ in {some(dict.fromkeys(apart))}: those scores do not compare, "
            "and are not tested.\n"
        )
    for label, own, other in (("A", before, after), ("B", after, before)):
        if alone := ["-".join(map(str, key)) for key in own if key not in other]:
            parts.append(f"Only in {label}: {some(alone, 12)}\n")
    changes = [*_changes(first.settings, second.settings)]
    parts.append(
        Table("", "Settings that differ", changes).text()
        if changes
        else "The settings are the same."
    )
    return "\n".join(parts)


def _changes(first: Any, second: Any, path: str = "") -> Iterator[dict[str, str]]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from _changes(first.get(key), second.get(key), f"{path}.{key}")
    elif first != second:
        a, b = (json.dumps(each, ensure_ascii=False) for each in (first, second))
        yield {"Setting": path[1:]} | {
            s: v if len(v) < 60 else f"{v[:56]} ..." for s, v in (("A", a), ("B", b))
        }
