"""What tables call a system, and the conditions that stand beside every score."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from didascalia.report.findings.entries import unswept
from didascalia.report.findings.results import Results
from didascalia.report.findings.study import Findings
from didascalia.report.render.formats import Figure, figure

SYSTEMS = {  # in short, and in full
    "fixed": ("fixed caption", "one fixed caption"),
    "nearest": ("nearest image", "the nearest training image's caption"),
    "human": ("one reference", "one reference against the others"),
    "pivot": ("pivot", "pivot: caption in the source language, then translate"),
    "draft": ("drafts", "a vision-language model without training, translated where need be"),
}


def swept_headings(results: Results) -> dict[str, str]:
    """The heading of each swept setting: its own name, unless two sections share that."""
    names = {path: path.partition(".")[2] for path in results.swept}
    return {
        path: name if [*names.values()].count(name) == 1 else path for path, name in names.items()
    }


def swept_values(results: Results, rows: pd.DataFrame) -> dict[str, str]:
    """A group's columns for those settings."""
    values = rows.iloc[0].dropna()
    return {heading: values.get(path, "–") for path, heading in swept_headings(results).items()}


def group_labels(results: Results, rows: pd.DataFrame) -> dict[str, str]:
    """The columns that name a group of seeds."""
    first = rows.iloc[0]
    labels = {"Language": first["language"], "Shards": figure(first["shards"], 0)}
    labels |= {"Embedding": first["embedding"], "Recipe": unswept(first["recipe"])}
    labels |= swept_values(results, rows)
    if results.scores["test_set"].any():
        labels["Test set"] = first["test_set"] or first["split"]
    return labels


def system_label(row: Mapping[Any, Any], short: bool = False) -> str:
    """What a baseline or an outside system is called."""
    if row["system"] == "outside":
        lack = f" (lacks {row['missing']:,.0f} images, which score 0)" if row["missing"] else ""
        return row["encoder"] + lack
    recipe = row["recipe"]
    sweeps_encoder = any(key.startswith("encoder.") and pd.notna(row[key]) for key in row)
    owner = recipe if sweeps_encoder else unswept(recipe)
    pivot = unswept(recipe) if short else recipe  # the main table has columns for swept values
    details = {"pivot": pivot, "draft": row["encoder"], "nearest": f"{owner}'s encoder"}
    detail = details.get(row["system"])
    return SYSTEMS[row["system"]][not short] + (f" ({detail})" if detail else "")


def decimals(results: Results, metric: str) -> int:
    """How many a table shows. A plug-in has units of its own, such as shares of 1."""
    largest = results.scores[metric].abs().max() if metric in results.extra else 100
    return 1 if largest >= 10 else 2 if largest > 1 else 3


def mean_and_spread(seeds: "pd.Series[float]", places: int = 1, after: str = "") -> Figure:
    """The mean, and for several seeds their standard deviation."""
    spread = figure(seeds.std(), places) if seeds.count() > 1 else ""
    return Figure(figure(seeds.mean(), places), spread, after)


def whose(human_share: float, human: str = "human") -> str:
    """Who made the references, given the percentage that people did."""
    mixed = f"{human_share:.1f}% {human}, the rest machine-made"
    return human if human_share == 100 else mixed if human_share else "machine-made"


def conditions(findings: Findings, scores: pd.DataFrame) -> str:
    """What must stand beside any score."""
    rows = scores[scores["test_set"] == ""]
    translators = {
        language: " and ".join(name for name in names.unique() if name != "none")
        for language, names in rows.groupby("language")["translator"]
    }
    others = ""
    for other in findings.test_sets:
        names = {code: origin.name for code, origin in other.translators.items()}
        references = _references(scores[scores["test_set"] == other.name], names)
        others += f"Test set {other.name}: {other.data}; {references}. "
    seeds = ", ".join(map(str, sorted(set(rows["seed"]))))
    return (
        f"Data: {findings.data}. Split: {rows['split'].iloc[0]}. {_references(rows, translators)}. "
        f"{others}Encoder: {', '.join(findings.networks)}. Seeds: {seeds}."
        + encoder_caveat(findings.networks)
    )


def _references(rows: pd.DataFrame, translators: Mapping[Any, str]) -> str:
    return "; ".join(
        f"{row['language']}: {row['images']:,} images, references {whose(row['human_references'])}"
        + (f", translator {name}" if (name := translators.get(row["language"])) else "")
        for row in rows.drop_duplicates("language").to_dict("records")
    )


def encoder_caveat(encoders: Iterable[str]) -> str:
    """What a score owes to an encoder that has seen captions."""
    names = " ".join(name.lower() for name in encoders if "random weights" not in name)
    seen = " and ".join(family for family in ("SmolVLM", "SigLIP") if family.lower() in names)
    caveat = " learnt from web images with their text, which may include these photographs."
    return f" {seen}{caveat}" if seen else ""


def overlap_warning(count: int) -> str:
    """What stands beside every score of a study that keeps `count` near duplicates."""
    return bool(count) * (
        f"The study keeps {count:,} near duplicates between training, dev and test images "
        "(`duplicates: identical`), so its scores may be too high."
    )
