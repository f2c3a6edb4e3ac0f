"""The tables of scores."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from didascalia.evaluation.bootstrap import intervals
from didascalia.evaluation.report import quoted
from didascalia.evaluation.report.entries import OtherTestSet, unswept
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import Results

HEADLINE = {"bleu4": "BLEU-4", "meteor": "METEOR", "cider": "CIDEr"}
RESAMPLED = {"bleu4": "BLEU-4", "rouge_l": "ROUGE-L", "cider": "CIDEr"}
NOT_RESAMPLED = {"chrf": "chrF", "meteor_own": "Own METEOR"}
PAPER_TABLES = {"en": "Table 2", "it": "Table 3"}
SYSTEMS = {
    "fixed": "one fixed caption",
    "nearest": "the nearest training image's caption",
    "human": "one reference against the others",
    "pivot": "pivot: caption in the source language, then translate",
    "draft": "a vision-language model without training, translated where need be",
}
SHORT_NAMES = {
    "fixed": "fixed caption",
    "nearest": "nearest image",
    "human": "one reference",
    "pivot": "pivot",
    "draft": "drafts",
}
DIAGNOSTICS = {
    "distinct": "Distinct %",
    "commonest": "Commonest %",
    "copied": "Copied %",
    "with_unknown": "With unknown %",
    "unfinished": "Unfinished %",
    "stuttering": "Stuttering %",
    "repeating": "Repeating %",
    "cut": "Cut %",
    "words_used": "Words used",
    "length": "Length",
}
SAME_EVERYWHERE = 80  # percent of the images


def figure(value: float, decimals: int = 1) -> str:
    """A score, or a dash."""
    return "–" if pd.isna(value) else f"{value:.{decimals}f}"


def mean_and_spread(seeds: "pd.Series[float]", decimals: int = 1) -> str:
    """The mean, and for several seeds their standard deviation."""
    spread = f" ± {figure(seeds.std(), decimals)}" if seeds.count() > 1 else ""
    return figure(seeds.mean(), decimals) + spread


def whose(human_share: float) -> str:
    """Who made the references, given the percentage that people did."""
    mixed = f"{human_share:.1f}% human, the rest machine-made"
    return {100: "human", 0: "machine-made"}.get(human_share, mixed)  # type: ignore[call-overload]


def conditions(scores: pd.DataFrame, test_sets: Iterable[OtherTestSet] = ()) -> str:
    """What must stand beside any score."""
    rows = scores[scores["test_set"] == ""]
    translators = {
        language: " and ".join(name for name in names.unique() if name != "none")
        for language, names in rows.groupby("language")["translator"]
    }
    others = "".join(
        f"Test set {other.name}: {other.data}; "
        f"{_references(scores[scores['test_set'] == other.name], other.translators)}. "
        for other in test_sets
    )
    seeds = ", ".join(map(str, sorted(set(rows["seed"]))))
    encoders = dict.fromkeys(name for names in rows["encoder"] for name in names.split(" and "))
    return (
        f"Data: {rows['data'].iloc[0]}. Split: {rows['split'].iloc[0]}. "
        f"{_references(rows, translators)}. {others}"
        f"Encoder: {', '.join(encoders)}. Seeds: {seeds}.{encoder_caveat(rows['encoder'])}"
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


def by_shards(results: Results, common: bool = False) -> Iterator[Table]:
    """A table in the paper's form for each language and recipe."""
    for (language, recipe), rows in results.scores.groupby(["language", "recipe"], sort=False):
        as_paper = recipe == "paper" and language in PAPER_TABLES and not common
        quoting = as_paper and results.settings["score"]["quote_paper"]
        embeddings = [name for name in ("random", "skipgram") if name in set(rows["embedding"])]
        lines = []
        for shards, cells in rows.groupby("shards"):
            means = cells.groupby("embedding")[[*HEADLINE]].mean().reindex(embeddings)
            line = {"Shards": str(shards), "Pairs": f"{cells['pairs'].iloc[0]:,}"}
            line["Seeds"] = str(cells["seed"].nunique())
            line |= {label: " / ".join(map(figure, means[m])) for m, label in HEADLINE.items()}
            printed = (
                quoted.PRINTED[str(language)].get(cells["shards"].iloc[0], ()) if quoting else ()
            )
            lines.append(line | _quoted([" / ".join(map(figure, pair)) for pair in printed]))
        if quoting and language == "en":
            for system, figures in quoted.BENCHMARKS.items():
                lines.append({"Shards": f"{system} (quoted)"} | _quoted([*map(figure, figures)]))
        sides = " / ".join({"random": "without", "skipgram": "with"}[name] for name in embeddings)
        title = f"{language}, {recipe} recipe, {sides} pretrained embeddings"
        if as_paper:
            title = f"{PAPER_TABLES[str(language)]}: {title}"
        elif common:
            title += ", on the images that all languages share"
        note = "Means over seeds; METEOR in English mode."
        note += f" There are {rows['images'].iloc[0]:,} such images." if common else ""
        name = f"{language}-{recipe}{'-common' * common}"
        yield Table(name, title, lines, f"{note} {quoted.NOTE}" if quoting else note)


def _quoted(cells: list[str]) -> dict[str, str]:
    return {f"{label}, quoted": cell for label, cell in zip(HEADLINE.values(), cells, strict=False)}


def uncertainty(results: Results) -> Table:
    """Each group's scores, with their spread over seeds and over images."""
    resampled = RESAMPLED | {name: name for name in results.extra}
    lines = []
    for rows in results.groups().values():
        line = results.labels(rows) | {"Seeds": str(len(rows))}
        bounds = intervals(results.runs(rows, results.extra), extra=results.extra)
        for metric, label in resampled.items():
            low, high = (figure(bound, results.decimals(metric)) for bound in bounds[metric])
            mean = mean_and_spread(rows[metric], results.decimals(metric))
            line[label] = f"{mean} [{low}, {high}]"
        line |= {label: figure(rows[n].mean()) for n, label in NOT_RESAMPLED.items() if n in rows}
        lines.append(line)
    note = (
        "Mean ± standard deviation over seeds, then a 95% bootstrap interval of that mean over "
        "images. The interval covers the choice of images; not the seeds, the training pairs or "
        "the references. Own METEOR is in the language's own mode. Scores do not compare across "
        "languages."
    )
    return Table("uncertainty", "Uncertainty", lines, note)


def system_label(row: dict[Any, Any], short: bool = False) -> str:
    """What a baseline or an outside system is called in a table."""
    if row["system"] == "outside":
        lack = f" (lacks {row['missing']:,.0f} images, which score 0)" if row["missing"] else ""
        return row["encoder"] + lack
    recipe = row["recipe"]
    owner = recipe if "+encoder." in recipe else unswept(recipe)
    pivot = unswept(recipe) if short else recipe  # the main table has columns for swept values
    details = {"pivot": pivot, "draft": row["encoder"], "nearest": f"{owner}'s encoder"}
    detail = details.get(row["system"])
    name = (SHORT_NAMES if short else SYSTEMS)[row["system"]]
    return name + (f" ({detail})" if detail else "")


def baseline_table(baselines: Results) -> Table:
    """The scores that give the models' a scale."""
    has_test_sets = baselines.scores["test_set"].any()
    lines = [
        {
            "Language": row["language"],
            **({"Test set": row["test_set"] or row["split"]} if has_test_sets else {}),
            "System": system_label(row),
            "Shards": "–" if row["system"] in ("human", "draft", "outside") else str(row["shards"]),
            **{label: figure(row[metric]) for metric, label in HEADLINE.items()},
            **{name: figure(row[name], baselines.decimals(name)) for name in baselines.extra},
            "CIDEr interval": f"[{row['cider_low']:.1f}, {row['cider_high']:.1f}]",
        }
        for row in baselines.scores.to_dict("records")
    ]
    note = (
        "A reference is scored against one reference fewer than a model is. Machine-made "
        "references favour any system that uses the same translator."
    )
    return Table("scale", "Baselines", lines, note)


def diagnostics(results: Results) -> Table:
    """What a score hides, such as one caption for every image."""
    lines = [
        results.labels(rows)
        | {label: figure(rows[name].mean()) for name, label in DIAGNOSTICS.items()}
        for rows in results.groups().values()
    ]
    note = (
        "Shares are of the captions: different from each other; equal to the most frequent one; "
        "equal to a training caption; holding the unknown word; ending on a word, such as `a`, "
        "that training captions hardly ever end on; saying the same three words twice; "
        "saying a word twice, other than the ten commonest; stopped at the length limit. "
        "Means over seeds."
    )
    return Table("health", "Diagnostics", lines, note)


def warnings(results: Results) -> list[str]:
    """Of models that hardly look at the image, and of captions that are cut. One for all cells."""
    scores, found = results.scores, []
    if not (stuck := scores[scores["commonest"] >= SAME_EVERYWHERE]).empty:
        found.append(
            f"{_worst(stuck, 'commonest')} says the same thing for "
            f"{stuck['commonest'].max():.0f}% of the images. It has learnt the language and not "
            f"the pictures: give it more pairs, or use the aligned recipe.{_likewise(stuck)}"
        )
    if not (cut := scores[scores["cut"] >= 1]).empty:
        found.append(
            f"{_worst(cut, 'cut')} has {cut['cut'].max():.0f}% of its captions cut at the length "
            f"limit. Raise the recipe's `search.max_length`.{_likewise(cut)}"
        )
    return found


def _worst(rows: pd.DataFrame, column: str) -> str:
    return str(rows["name"].iloc[rows[column].argmax()])


def _likewise(rows: pd.DataFrame) -> str:
    others = f" In all, {len(rows)} cells have this fault: see the table of diagnostics."
    return others if len(rows) > 1 else ""
