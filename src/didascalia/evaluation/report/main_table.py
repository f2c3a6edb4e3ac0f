"""A language's main table: its recipes and embeddings side by side, over its baselines."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import Results
from didascalia.evaluation.report.tables import HEADLINE, figure, system_label
from didascalia.evaluation.rightness import FIGURE

RIGHT = ["right", "right_low", "right_high"]
MOST_SIDE_BY_SIDE = 4  # more series than this get a row each
SIMILARITY_NOTE = (
    " Similarity is SigLIP's cosine of photograph and caption. It favours a recipe that is built "
    "on the same encoder."
)


def main_tables(results: Results, baselines: Results) -> Iterator[Table]:
    """One for each language."""
    for language, rows in results.scores.groupby("language", sort=False):
        every = {"right": "Right"} | HEADLINE | {"similarity": "Similarity"}
        metrics = {n: label for n, label in every.items() if n in rows and rows[n].notna().any()}
        series = _series(rows)
        if len(series) > MOST_SIDE_BY_SIDE:
            lines, prefix = _one_below_another(series, metrics), ""
        else:
            lines, prefix = _side_by_side(series, metrics), f"{next(iter(series))}: "
        others = baselines.scores[baselines.scores["language"] == language].to_dict("records")
        first = next(iter(lines[0]))
        lines += [
            {first: system_label(row, short=True)} | _figures(row, metrics, prefix)
            for row in others
        ]
        note = f"Means over seeds. Baselines are in the last {len(others)} rows."
        if "right" in metrics:
            raters = " or ".join(rows["ratings"].dropna().unique())
            note += f" Right is one seed's share of right captions ({raters}), with its interval."
        note += SIMILARITY_NOTE if "similarity" in metrics else ""
        yield Table(f"{language}_main", f"Scores in {language}", lines, note, len(others))


def _series(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each recipe and embedding, with the paper's recipe first."""
    groups = sorted(rows.groupby(["recipe", "embedding"]), key=lambda each: each[0][0] != "paper")
    suffixes = {"random": "", "skipgram": " + skip-gram"}
    return {f"{recipe}{suffixes[str(embedding)]}": own for (recipe, embedding), own in groups}


def _side_by_side(series: dict[str, pd.DataFrame], metrics: dict[str, str]) -> list[dict[str, str]]:
    lines = []
    for shards, together in pd.concat(series.values()).groupby("shards"):
        line = _size(together)
        for name, rows in series.items():
            line |= _figures(_over_seeds(rows[rows["shards"] == shards]), metrics, f"{name}: ")
        lines.append(line)
    return lines


def _one_below_another(
    series: dict[str, pd.DataFrame], metrics: dict[str, str]
) -> list[dict[str, str]]:
    return [
        {"Recipe": name} | _size(own) | _figures(_over_seeds(own), metrics, "")
        for name, rows in series.items()
        for _, own in rows.groupby("shards")
    ]


def _size(rows: pd.DataFrame) -> dict[str, str]:
    seeds = sorted(set(rows.groupby(["recipe", "embedding"]).size()))
    size = {"Shards": str(rows["shards"].iloc[0]), "Pairs": f"{rows['pairs'].iloc[0]:,}"}
    return size | {"Seeds": " or ".join(map(str, seeds))}


def _over_seeds(rows: pd.DataFrame) -> dict[str, float]:
    """Their means, but the ratings of the seed that has most."""
    figures = rows.mean(numeric_only=True).to_dict()
    if "rated" in rows and rows["rated"].notna().any():
        figures |= rows.loc[rows["rated"].idxmax(), RIGHT].to_dict()
    return figures


def _figures(row: Any, metrics: dict[str, str], prefix: str) -> dict[str, str]:
    cells = {name: figure(row.get(name)) for name in metrics}
    if pd.notna(row.get("right")):
        cells["right"] = FIGURE.format(*(row[name] for name in RIGHT))
    return {prefix + label: cells[name] for name, label in metrics.items()}
