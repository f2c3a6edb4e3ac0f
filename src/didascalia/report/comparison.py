"""The results of several runs side by side, each tested against the first."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from didascalia.models.kinds import recipe_from
from didascalia.report.findings.choice import ranked
from didascalia.report.findings.differences import difference
from didascalia.report.findings.entries import unswept
from didascalia.report.findings.results import Results
from didascalia.report.render.formats import Table, figure
from didascalia.report.render.labels import overlap_warning
from didascalia.report.render.tables import TESTS_NOTE, test_columns

FEWEST_SHARED = 5
MOST_SETTINGS = 4  # as columns; more get a table of their own
CIDER_DEPENDS_ON = ("tok", "pycocoevalcap")  # fields of a signature, besides the references
Setting = tuple[str, ...]  # its keys, from the outermost
DEFAULTS = recipe_from({"base": "paper"}).model_dump(mode="json")


@dataclass(eq=False)
class Group:
    """The seeds of one cell in one run."""

    run: str
    results: Results
    rows: pd.DataFrame

    def __getitem__(self, column: str) -> Any:
        return self.rows[column].iloc[0]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Its recipe's settings, and the study's."""
        study = dict(self.results.settings)
        recipe = study.pop("recipes", {}).get(self["recipe"], {})
        return recipe | {section: value for section, value in study.items() if section != "grid"}

    def shown(self, setting: Setting) -> str:
        """Its value of a setting."""
        value = _value(self.settings, setting)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return "–" if value is None else text if len(text) < 60 else f"{text[:56]} ..."

    def has_all_pairs(self) -> bool:
        """Whether the grid says `all`, whose count of shards grows with the data."""
        scores, language = self.results.scores, self["language"]
        return self["shards"] == scores["shards"][scores["language"] == language].max() and any(
            "all" in block["shards"]
            and language in block["languages"]
            and unswept(self["recipe"]) in block["recipes"]
            for block in self.results.settings.get("grid", [])
        )

    def distance(self, other: "Group") -> tuple[bool | int | float, ...]:
        """How unlike `other` this group is. The nearest group is its counterpart."""
        both_all = self.has_all_pairs() and other.has_all_pairs()
        return (
            not both_all and self["shards"] != other["shards"],
            self["embedding"] != other["embedding"],
            self["recipe"] != other["recipe"],
            not both_all,
            len([*_changes(self.settings, other.settings)]),
        )

    def image_keys(self) -> set[str]:
        """Each stands for an image with its references."""
        return set(self.results.keys.get(self["name"], ()))

    def on_images(self, keys: set[str]) -> "Group":
        """A copy that is scored on these images alone."""
        results = self.results.on_images(self.rows, sorted(keys))
        return replace(self, results=results, rows=results.scores)


def compare(runs: Sequence[tuple[str, Results]]) -> str:
    """A text that tests each later run's cells against their counterparts in the first."""
    (name, first), *later = runs
    # Each group of the first run leads a block of those that it is the counterpart of.
    blocks = {group: [group] for group in _groups(name, first)}
    order = [cell["name"] for cell in ranked(first.scores.to_dict("records"))]
    best_first = sorted(blocks, key=lambda group: order.index(group["name"]))
    alone: list[Group] = []
    for group in (group for run in later for group in _groups(*run)):
        peers = [g for g in best_first if all(g[c] == group[c] for c in ("language", "test_set"))]
        (blocks[min(peers, key=group.distance)] if peers else alone).append(group)
    pairs = [(head, group) for head, (_, *others) in blocks.items() for group in others]
    settings = list(dict.fromkeys(s for a, b in pairs for s in _changes(a.settings, b.settings)))
    columns = settings if len(settings) <= MOST_SETTINGS else []

    notes: list[str] = []
    scored = [row for block in blocks.values() for row in _tested(block, notes)]
    scored += [(group, {"Difference": "no counterpart"}) for group in alone]
    groups = [group for group, _ in scored]
    labels = pd.DataFrame([_labels(group, columns) for group in groups])
    shared = [c for c in ("Shards", "Embedding", "Test set", "Seeds") if labels[c].nunique() == 1]
    own = labels.drop(columns=shared).to_dict("records")
    rows = [label | _scores(group) | test for label, (group, test) in zip(own, scored, strict=True)]
    about = "".join(f" {column}: {labels[column][0]}." for column in shared)
    parts = [Table("", f"Each run against {name}.{about}", rows, TESTS_NOTE).text()]
    if settings and not columns:
        parts.append(_settings_table([group for pair in pairs for group in pair], settings).text())
    elif pairs and not settings:
        notes.append("The settings are the same.")
    for run, results in runs:
        if "near_duplicates" in results.scores:
            notes.append(f"{run}: {overlap_warning(results.scores['near_duplicates'].max())}")
    for other, results in later:
        if releases := _signature_changes(first.scores, results.scores, ["didascalia"]):
            notes.append(f"{name} and {other} are from different releases ({releases}).")
    identical = sum(test.get("Difference") == "identical" for _, test in scored)
    if identical == len(groups) - len(blocks) == len(blocks) * len(later):
        notes.append("The runs are identical: every cell has the same scores on every image.")
    return "\n".join([*parts, *dict.fromkeys(notes)])


def _groups(run: str, results: Results) -> list[Group]:
    return [Group(run, results, rows) for rows in results.groups()]


def _tested(block: list[Group], notes: list[str]) -> Iterator[tuple[Group, dict[str, str]]]:
    """Each group, on the images that the block shares, with its test against the first."""
    head, *others = block
    where = " on ".join(filter(None, [head["language"], head["test_set"]]))
    untested, shared, is_partial = {}, head.image_keys(), False
    for group in others:
        sides = f"In {where}, {head.run} and {group.run}"
        if scoring := _signature_changes(head.rows, group.rows, CIDER_DEPENDS_ON):
            untested[group] = "scoring differs"
            notes.append(
                f"{sides} were scored differently ({scoring}), and are not tested. "
                "Run both with the same Java and libraries."
            )
        elif head["references"] != group["references"]:
            if len(shared & group.image_keys()) >= FEWEST_SHARED:
                shared, is_partial = shared & group.image_keys(), True
            else:
                untested[group] = "references differ"
                notes.append(f"{sides} have different references, and are not tested.")
    if is_partial:
        notes.append(
            f"In {where}, CIDEr and the tests are on the {len(shared):,} of {head.run}'s "
            f"{len(head.image_keys()):,} images that all share. "
            "CIDEr's word weights are still each run's own."
        )
        head = head.on_images(shared)
    yield head, {}
    for group in others:
        if group in untested:
            yield group, {"Difference": untested[group]}
        else:
            group = group.on_images(shared) if is_partial else group
            test = difference(head.results, head.rows, group.results, group.rows)
            yield group, test_columns(head.results, test, "Δ ")


def _labels(group: Group, settings: list[Setting]) -> dict[str, str]:
    labels = {"Run": group.run, "Language": group["language"], "Shards": str(group["shards"])}
    labels |= {"Embedding": group["embedding"], "Recipe": group["recipe"]}
    labels |= {"Test set": group["test_set"] or group["split"], "Seeds": str(len(group.rows))}
    return labels | {".".join(setting): group.shown(setting) for setting in settings}


def _scores(group: Group) -> dict[str, str]:
    means = group.rows[["dev_cider", "cider"]].mean()
    return {"Dev CIDEr": figure(means["dev_cider"]), "CIDEr": figure(means["cider"])}


def _settings_table(groups: list[Group], settings: list[Setting]) -> Table:
    columns = {f"{group.run}: {group['recipe']}": group for group in groups}
    rows = [
        {"Setting": ".".join(setting)} | {name: g.shown(setting) for name, g in columns.items()}
        for setting in settings
    ]
    return Table("", "Settings that differ", rows)


def _signature_changes(first: pd.DataFrame, second: pd.DataFrame, fields: Sequence[str]) -> str:
    """How two signatures differ in these fields."""
    signatures = (rows["signature"].iloc[0] for rows in (first, second))
    a, b = (dict(re.findall(r"([^|:]+):([^|]*)", signature)) for signature in signatures)
    changed = [name for name in fields if a.get(name) != b.get(name)]
    return "; ".join(f"{name}: {a.get(name)} and {b.get(name)}" for name in changed)


def _value(settings: Any, setting: Setting) -> Any:
    for key in setting:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _changes(first: Any, second: Any, setting: Setting = ()) -> Iterator[Setting]:
    if {type(first), type(second)} in ({dict}, {dict, type(None)}):  # a section may be missing
        first, second = first or {}, second or {}
        for key, value in (first | second).items():
            # A run that is older than a setting lacks it, and behaved as its default does.
            is_default = value in ({}, _value(DEFAULTS, (*setting, key)))
            if (key in first and key in second) or not is_default:
                yield from _changes(first.get(key), second.get(key), (*setting, key))
    elif first != second:
        yield setting
