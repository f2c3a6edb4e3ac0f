"""The tables of scores."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from didascalia.evaluation import bootstrap, metrics
from didascalia.evaluation.bootstrap import intervals
from didascalia.evaluation.metrics import bleu
from didascalia.evaluation.report import quoted
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.results import GROUP, Results

HEADLINE = {"bleu4": "BLEU-4", "meteor": "METEOR", "cider": "CIDEr"}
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


def figure(value: float) -> str:
    """A score with one decimal, or a dash."""
    return "–" if pd.isna(value) else f"{value:.1f}"


def whose(human_share: float) -> str:
    """Who made the references, given the percentage that people did."""
    mixed = f"{human_share:.1f}% human, the rest machine-made"
    return {100: "human", 0: "machine-made"}.get(human_share, mixed)  # type: ignore[call-overload]


def conditions(rows: pd.DataFrame) -> str:
    """What must stand beside any score."""
    parts = []
    for language, own in rows.groupby("language", sort=False):
        first, translators = own.iloc[0], [t for t in own["translator"].unique() if t != "none"]
        parts.append(
            f"{language}: {first['images']:,} images, references {whose(first['human_references'])}"
            + (f", translator {' and '.join(translators)}" if translators else "")
        )
    seeds = ", ".join(map(str, sorted(set(rows["seed"]))))
    encoders = dict.fromkeys(name for names in rows["encoder"] for name in names.split(" and "))
    return (
        f"Data: {rows['data'].iloc[0]}. Split: {rows['split'].iloc[0]}. {'; '.join(parts)}. "
        f"Encoder: {', '.join(encoders)}. Seeds: {seeds}."
        f"{encoder_caveat(rows['encoder'])}"
    )


def encoder_caveat(encoders: Iterable[str]) -> str:
    """What a score owes to an encoder that has seen captions."""
    names = " ".join(name.lower() for name in encoders if "random weights" not in name)
    seen = " and ".join(family for family in ("SmolVLM", "SigLIP") if family.lower() in names)
    caveat = " learnt from web images with their text, which may include these photographs."
    return f" {seen}{caveat}" if seen else ""


def by_shards(results: Results, common: bool = False) -> Iterator[Table]:
    """A table in the paper's form for each language and recipe."""
    for (language, recipe), rows in results.scores.groupby(["language", "recipe"], sort=False):
        as_paper = recipe == "paper" and language in PAPER_TABLES and not common
        quoting = as_paper and results.settings["score"]["quote_paper"]
        embeddings = [each for each in ("random", "skipgram") if each in set(rows["embedding"])]
        lines = []
        for shards, own in rows.groupby("shards"):
            means = own.groupby("embedding")[[*HEADLINE]].mean().reindex(embeddings)
            line = {"Shards": str(shards), "Pairs": f"{own['pairs'].iloc[0]:,}"}
            line["Seeds"] = str(own["seed"].nunique())
            line |= {label: " / ".join(map(figure, means[m])) for m, label in HEADLINE.items()}
            printed = (
                quoted.PRINTED[str(language)].get(own["shards"].iloc[0], ()) if quoting else ()
            )
            lines.append(line | _quoted([" / ".join(map(figure, pair)) for pair in printed]))
        if quoting and language == "en":
            for system, figures in quoted.BENCHMARKS.items():
                lines.append({"Shards": f"{system} (quoted)"} | _quoted([*map(figure, figures)]))
        sides = " / ".join({"random": "without", "skipgram": "with"}[each] for each in embeddings)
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


def labels(key: tuple[object, ...]) -> dict[str, str]:
    """The columns that name a group of seeds."""
    return {name.title(): str(value) for name, value in zip(GROUP, key, strict=True)}


def uncertainty(results: Results) -> Table:
    """Each group's scores, with their spread over seeds and over images."""
    resampled = {*bleu.LABELS, *bootstrap.METRICS}
    others = {name: label for name, label in metrics.labels().items() if name not in resampled}
    others["meteor_own"] = "Own METEOR"
    lines = []
    for key, rows in results.groups().items():
        line, bounds = labels(key) | {"Seeds": str(len(rows))}, intervals(results.runs(rows))
        for metric, label in (("bleu4", "BLEU-4"), ("rouge_l", "ROUGE-L"), ("cider", "CIDEr")):
            std = f" ± {rows[metric].std():.1f}" if len(rows) > 1 else ""
            line[label] = "{:.1f}{} [{:.1f}, {:.1f}]".format(
                rows[metric].mean(), std, *bounds[metric]
            )
        for name, label in others.items():
            line[label] = figure(rows[name].mean())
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
    details = {"pivot": recipe, "draft": row["encoder"], "nearest": f"{recipe}'s encoder"}
    detail = details.get(row["system"])
    name = (SHORT_NAMES if short else SYSTEMS)[row["system"]]
    return name + (f" ({detail})" if detail else "")


def baseline_table(baselines: Results) -> Table:
    """The scores that give the models' a scale."""
    lines = [
        {
            "Language": row["language"],
            "System": system_label(row),
            "Shards": "–" if row["system"] in ("human", "draft", "outside") else str(row["shards"]),
            **{label: figure(row[metric]) for metric, label in HEADLINE.items()},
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
        labels(key) | {label: figure(rows[name].mean()) for name, label in DIAGNOSTICS.items()}
        for key, rows in results.groups().items()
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
    """A sentence for each model that hardly looks at the image, or whose captions are cut."""
    cut = results.scores[results.scores["cut"] >= 1]
    stuck = results.scores[results.scores["commonest"] >= SAME_EVERYWHERE]
    return [
        f"{row['name']} says the same thing for {row['commonest']:.0f}% of the images. It has "
        "learnt the language and not the pictures: give it more pairs, or use the aligned recipe."
        for row in stuck.to_dict("records")
    ] + [
        f"{row['name']} has {row['cut']:.0f}% of its captions cut at the length limit. "
        "Raise the recipe's `search.max_length`."
        for row in cut.to_dict("records")
    ]
