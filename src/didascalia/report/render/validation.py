"""What validation buys: languages that differ in how many translations people have checked."""

import pandas as pd
from matplotlib.figure import Figure

from didascalia.data.text.letters import base_language
from didascalia.report.findings.study import Report
from didascalia.report.render.formats import Table, figure
from didascalia.report.render.labels import mean_and_spread

TRANSLATORS = {False: "Plain translator", True: "Adapted translator"}


def validation_scores(report: Report) -> pd.DataFrame:
    """The models' scores with their `validated` training pairs, if they differ in those alone."""
    scores, languages = report.results.on_own_split().scores, report.findings.languages
    alike = scores[["recipe", "embedding", "shards", "references"]].nunique().max() == 1
    if not (alike and len({*map(base_language, languages)}) == 1):
        return scores[:0]
    counts = {
        code: sum(
            r["sentences"]
            for r in each.corpus
            if (r["split"], r["status"]) == ("train", "validated")
        )
        for code, each in languages.items()
    }
    adapted = {code: bool(each.origin.learnt_pairs()) for code, each in languages.items()}
    validated = scores["language"].map(counts).clip(upper=scores["pairs"])
    scores = scores.assign(validated=validated, adapted=scores["language"].map(adapted))
    return scores if validated.nunique() > 2 else scores[:0]


def validation_table(scores: pd.DataFrame) -> Table:
    """CIDEr by the number of validated pairs."""
    rows = [
        {"Validated pairs": figure(count, 0)}
        | {
            label: mean_and_spread(seeds)
            if len(seeds := group["cider"][group["adapted"] == is_adapted])
            else "–"
            for is_adapted, label in TRANSLATORS.items()
        }
        for count, group in scores.groupby("validated")
    ]
    note = (
        "CIDEr: means over seeds, ± their standard deviation. The translator made the other pairs."
    )
    return Table("validation", "What validation buys", rows, note)


def validation_plot(scores: pd.DataFrame) -> Figure:
    """The same, with a dot for each seed."""
    axes = (plot := Figure((4.4, 3.2), layout="constrained")).add_subplot()
    counts = sorted({*scores["validated"]})
    for number, (is_adapted, rows) in enumerate(scores.groupby("adapted")):
        places, style = rows["validated"].map(counts.index), ("--o", "-s")[number]
        means = rows["cider"].groupby(places).mean()
        axes.plot(means, style, c=f"C{number}", label=TRANSLATORS[bool(is_adapted)])
        axes.scatter(places, rows["cider"], s=8, c=f"C{number}", alpha=0.5)
    axes.set_xticks(range(len(counts)), [f"{count:,}" for count in counts])
    axes.set(xlabel=f"validated pairs, of {scores['pairs'].max():,}", ylabel="CIDEr")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=8)
    return plot
