"""The tables of scores."""

import math
from collections.abc import Iterable, Iterator

import pandas as pd

from didascalia.report.findings.differences import PairedTest
from didascalia.report.findings.results import Results
from didascalia.report.findings.study import Findings
from didascalia.report.render import quoted
from didascalia.report.render.formats import Table, figure, listed, p_value
from didascalia.report.render.labels import decimals, group_labels, mean_and_spread, system_label

HEADLINE = {"bleu4": "BLEU-4", "meteor": "METEOR", "cider": "CIDEr"}
RESAMPLED = {"bleu4": "BLEU-4", "rouge_l": "ROUGE-L", "cider": "CIDEr"}
NOT_RESAMPLED = {"chrf": "chrF", "chrf_pp": "chrF++", "meteor_own": "Own METEOR"}
DIAGNOSTICS = {
    "in_language": "In language %",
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
QUESTIONS = {
    "embedding": "Does the embedding help?",
    "recipe": "Does one recipe beat another?",
    "shards": "Do more shards help?",
    "language": "Does it matter who translated?",
}
TESTS_NOTE = (
    "A difference's interval and `p, images` come from a paired bootstrap, which "
    "covers the choice of images and takes the trained models as they are. `p, seeds` is Welch's "
    "test over the seeds' CIDEr, which covers the luck of training, and needs two seeds a side. "
    "A difference is called real when both are under 0.05. Neither covers the choice of training "
    "pairs or of references, and of many rows about one in twenty passes a test by chance."
)


def _taken(labels: dict[str, str], scores: pd.DataFrame) -> dict[str, str]:
    """The metrics that have a figure."""
    return {n: label for n, label in labels.items() if n in scores and scores[n].notna().any()}


def by_shards(results: Results, common: bool = False) -> Iterator[Table]:
    """A table in the paper's form for each language and recipe."""
    for (language, recipe), rows in results.scores.groupby(["language", "recipe"], sort=False):
        as_paper = recipe == "paper" and not common
        quoting = (
            as_paper and results.settings["score"]["quote_paper"] and language in quoted.PRINTED
        )
        embeddings = [name for name in ("random", "skipgram") if name in set(rows["embedding"])]
        lines, metrics = [], _taken(HEADLINE, rows)
        for shards, cells in rows.groupby("shards"):
            means = cells.groupby("embedding")[[*metrics]].mean().reindex(embeddings)
            line = {name: count for name, count in sizes(cells).items() if name != "Seeds"}
            line |= {label: _side_by_side(means[m]) for m, label in metrics.items()}
            printed = quoted.PRINTED[language].get(shards, ()) if quoting else ()
            lines.append(line | _quoted([*map(_side_by_side, printed)]))
        if quoting and language == "en":
            for system, figures in quoted.BENCHMARKS.items():
                lines.append({"Shards": f"{system} (quoted)"} | _quoted([*map(figure, figures)]))
        sides = " / ".join({"random": "without", "skipgram": "with"}[name] for name in embeddings)
        title = f"{language}, {recipe} recipe, {sides} pretrained embeddings"
        if as_paper:
            title = f"Table {2 if language == 'en' else 3}: {title}"
        elif common:
            title += ", on the images that all languages share"
        seeds = listed([*map(str, sorted({*rows.groupby(["shards", "embedding"]).size()}))], "or")
        note = "One seed" if seeds == "1" else f"Means over {seeds} seeds"
        note += "; METEOR in English mode." if "meteor" in metrics else "."
        note += f" There are {rows['images'].iloc[0]:,} such images." if common else ""
        name = f"{language}-{recipe}{'-common' * common}"
        note += f" {quoted.NOTE}" * quoting
        yield Table(name, title, lines, note, is_narrow=not quoting)


def sizes(rows: pd.DataFrame) -> dict[str, str]:
    """The columns for a group's data and seeds."""
    counts = {"Shards": rows["shards"].iloc[0], "Pairs": rows["pairs"].iloc[0]}
    return {name: figure(n, 0) for name, n in (counts | {"Seeds": rows["seed"].nunique()}).items()}


def _side_by_side(values: Iterable[float]) -> str:
    """A single value stays a `Figure`, which LaTeX sets flush right."""
    first, *others = map(figure, values)
    return " / ".join([first, *others]) if others else first


def _quoted(cells: list[str]) -> dict[str, str]:
    return {f"{label}, quoted": cell for label, cell in zip(HEADLINE.values(), cells, strict=False)}


def uncertainty(results: Results, findings: Findings) -> Table:
    """Each group's scores, with their spread over seeds and over images."""
    resampled = RESAMPLED | {name: name for name in results.extra}
    lines, others = [], _taken(NOT_RESAMPLED, results.scores)
    for rows in results.groups():
        line = group_labels(results, rows) | {"Seeds": figure(len(rows), 0)}
        for metric, label in resampled.items():
            places = decimals(results, metric)
            low, high = (
                figure(b, places) for b in findings.intervals[rows["name"].iloc[0]][metric]
            )
            line[label] = mean_and_spread(rows[metric], places, f"[{low}, {high}]")
        line |= {label: figure(rows[n].mean()) for n, label in others.items()}
        lines.append(line)
    note = (
        "Mean ± standard deviation over seeds, then a 95% bootstrap interval of that mean over "
        "images. The interval covers the choice of images; not the seeds, the training pairs or "
        "the references. Scores do not compare across languages."
    )
    note += " Own METEOR is in the language's own mode." * ("meteor_own" in others)
    return Table("uncertainty", "Uncertainty", lines, note)


def test_columns(results: Results, test: PairedTest, prefix: str = "") -> dict[str, str]:
    """A paired test, as the end of a table's row."""
    labels = {"bleu4": "BLEU-4", "cider": "CIDEr"} | {n: n for n in results.extra if n in test.gaps}
    row = {}
    for metric, label in labels.items():
        value, low, high = (
            f"{gap:+.{decimals(results, metric)}f}" for gap in test.gaps[metric][:3]
        )
        row[prefix + label] = f"{value} [{low}, {high}]".replace("-", "−")
    p_seeds = math.nan if test.p_seeds is None else test.p_seeds
    row |= {"p, images": p_value(test.gaps["cider"].p), "p, seeds": p_value(p_seeds)}
    return row | {"Difference": test.outcome}


def test_tables(results: Results, baselines: Results, findings: Findings) -> Iterator[Table]:
    """A table of tests for each axis of the grid, and one for outside systems."""
    groups = {rows["name"].iloc[0]: rows for rows in results.groups()}
    for axis, question in QUESTIONS.items():
        lines = []
        for test in findings.tests[axis]:
            first, second = (group_labels(results, groups[n]) for n in (test.first, test.second))
            labels = {
                n: a if a == second[n] else f"{a}, then {second[n]}" for n, a in first.items()
            }
            lines.append(labels | test_columns(results, test))
        yield Table(f"effect-of-{axis}", question, lines, "The second minus the first.")
    systems = {row["name"]: system_label(row) for row in baselines.scores.to_dict("records")}
    lines = [
        {"System": systems[test.first]}
        | group_labels(results.on_own_split(), groups[test.second])
        | test_columns(baselines, test)
        for test in findings.tests.get("outside", ())
    ]
    yield Table("outside", "Ours against other systems", lines, "Our cell minus that system.")


def baseline_table(baselines: Results) -> Table:
    """The scores that give the models' a scale."""
    has_test_sets, metrics = baselines.scores["test_set"].any(), _taken(HEADLINE, baselines.scores)
    lines = [
        {
            "Language": row["language"],
            **({"Test set": row["test_set"] or row["split"]} if has_test_sets else {}),
            "System": system_label(row),
            "Shards": figure(
                row["shards"] if row["system"] in ("fixed", "nearest", "pivot") else math.nan, 0
            ),
            **{label: figure(row[metric]) for metric, label in metrics.items()},
            **{name: figure(row[name], decimals(baselines, name)) for name in baselines.extra},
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
        group_labels(results, rows)
        | {label: figure(rows[name].mean()) for name, label in DIAGNOSTICS.items() if name in rows}
        for rows in results.groups()
    ]
    note = (
        "Shares are of the captions: in the right language, where CLD2 knows it; different from "
        "each other; equal to the most frequent one; "
        "equal to a training caption; holding the unknown word; ending on a word, such as `a`, "
        "that training captions hardly ever end on; saying the same three words twice; "
        "saying a word twice, other than the ten commonest; stopped at the length limit. "
        "Means over seeds."
    )
    return Table("health", "Diagnostics", lines, note)
