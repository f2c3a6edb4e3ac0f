"""A language's main table: a row for each group of seeds and each baseline."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from didascalia.report.findings.entries import unswept
from didascalia.report.findings.results import Results
from didascalia.report.render.formats import Figure, Table
from didascalia.report.render.labels import (
    decimals,
    mean_and_spread,
    swept_headings,
    swept_values,
    system_label,
)
from didascalia.report.render.rating_tables import SHARE
from didascalia.report.render.tables import HEADLINE, sizes

ROW = ["shards", "recipe", "embedding"]
RIGHT = ["right", "right_low", "right_high"]
SIMILARITY_NOTE = (
    " Similarity is SigLIP's cosine of photograph and caption. It favours a recipe that is built "
    "on the same encoder."
)


class Column(NamedTuple):
    """A column of figures."""

    headings: tuple[str, str]  # that of its test set, where there are several, and its own
    test_set: str
    metric: str
    decimals: int = 1


class Row(NamedTuple):
    """What names a system, and its scores for each seed and test set."""

    labels: dict[str, str]
    scores: pd.DataFrame


def main_tables(results: Results, baselines: Results) -> Iterator[Table]:
    """A main table for each language."""
    for language, rows in results.scores.groupby("language", sort=False):
        others = baselines.scores[baselines.scores["language"] == language]
        models, footer = _model_rows(results, rows), _baseline_rows(baselines, others)
        _drop_unswept(results, models, footer)
        has_seeds = any(row.labels["Seeds"] != "1" for row in models)
        note = "Means over seeds, ± their standard deviation" if has_seeds else "One seed"
        note += f". Baselines are in the last {len(footer)} rows." if footer else "."
        if any("–" in row.labels.values() for row in models):
            note += " A dash under a swept setting stands for the recipe's own value."
        if rows["test_set"].any():  # which leave little room
            note += _move_constants([row.labels for row in models])
        if "ratings" in rows and rows["ratings"].notna().any():
            raters = " or ".join(rows["ratings"].dropna().unique())
            note += f" Right is one seed's share of right captions ({raters}), with a 95% interval."
        note += SIMILARITY_NOTE if "similarity" in rows else ""

        systems, columns = models + footer, _columns(results, rows)
        lines = [
            row.labels | {heading: _cell(row.scores, column) for heading, column in columns.items()}
            for row in systems
        ]
        bold = {(n, heading) for heading, c in columns.items() for n in _best(systems, c)}
        groups = {heading: column.headings for heading, column in columns.items()}
        title = f"Scores in {language}"
        yield Table(f"{language}_main", title, lines, note, len(footer), bold, groups)


def _columns(results: Results, rows: pd.DataFrame) -> dict[str, Column]:
    metrics = {"right": "Right"} | HEADLINE | {"similarity": "Similarity"}
    metrics |= {name: name for name in results.extra}
    split, has_test_sets, columns = rows["split"].iloc[0], rows["test_set"].any(), []
    if results.swept and split != "dev":  # what a sweep's best is chosen by
        columns.append(
            Column(("dev", "CIDEr") if has_test_sets else ("", "Dev CIDEr"), "", "dev_cider")
        )
    for test_set, scored in rows.groupby("test_set", sort=False):
        shared = (test_set or split) if has_test_sets else ""
        for name, label in metrics.items():
            if name in scored and scored[name].notna().any():
                columns.append(Column((shared, label), test_set, name, decimals(results, name)))
    return {": ".join(filter(None, column.headings)): column for column in columns}


def _model_rows(results: Results, scores: pd.DataFrame) -> list[Row]:
    """The models' rows by size, with the paper's recipe first."""
    scores = scores.sort_values("recipe", key=lambda r: r.map(unswept) != "paper", kind="stable")
    rows = []
    for _, group in scores.sort_values("shards", kind="stable").groupby(ROW, sort=False):
        first = group.iloc[0]
        name = unswept(first["recipe"]) + " + skip-gram" * (first["embedding"] == "skipgram")
        rows.append(Row({"System": name} | swept_values(results, group) | sizes(group), group))
    return rows


def _baseline_rows(baselines: Results, scores: pd.DataFrame) -> list[Row]:
    rows = []
    for _, group in scores.groupby(["system", "recipe", "encoder"], sort=False):
        labels = {"System": system_label(group.iloc[0].to_dict(), short=True)}
        if group["system"].iloc[0] == "pivot":
            labels |= swept_values(baselines, group)
        rows.append(Row(labels, group))
    return rows


def _drop_unswept(results: Results, models: list[Row], footer: list[Row]) -> None:
    """Take out the settings that were swept only in other languages."""
    for heading in swept_headings(results).values():
        if all(row.labels[heading] == "–" for row in models):
            for row in models + footer:
                row.labels.pop(heading, None)


def _move_constants(lines: list[dict[str, str]]) -> str:
    """Take out the sizes that all models share, and give them as a note."""
    shared = {
        column: lines[0][column]
        for column in ("Shards", "Pairs", "Seeds")
        if len({line[column] for line in lines}) == 1
    }
    for line in lines:
        for column in shared:
            del line[column]
    return "".join(f" {column}: {value}." for column, value in shared.items())


def _seeds(scores: pd.DataFrame, column: Column) -> pd.DataFrame:
    """The seeds that a cell shows: all that have the figure, or for ratings the most rated."""
    if column.metric not in scores:
        return scores[:0]
    seeds = scores[scores["test_set"] == column.test_set].dropna(subset=column.metric)
    return seeds.nlargest(1, "rated") if column.metric == "right" else seeds


def _cell(scores: pd.DataFrame, column: Column) -> str:
    if (seeds := _seeds(scores, column)).empty:
        return Figure("–")
    if column.metric == "right":
        return SHARE.format(*seeds.iloc[0][RIGHT])
    return mean_and_spread(seeds[column.metric], column.decimals)


def _best(rows: list[Row], column: Column) -> list[int]:
    """The rows with the highest figure, as it is rounded. A reference is no rival."""
    means = {
        number: round(seeds[column.metric].mean(), column.decimals)
        for number, row in enumerate(rows)
        if not (seeds := _seeds(row.scores, column)).empty and seeds["system"].iloc[0] != "human"
    }
    return [n for n, mean in means.items() if len(means) > 1 and mean == max(means.values())]
