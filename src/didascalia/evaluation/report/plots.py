"""Scores against training pairs, and training curves."""

import io
from collections.abc import Iterator

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from didascalia.evaluation.bootstrap import intervals
from didascalia.evaluation.report.results import Results
from didascalia.evaluation.report.tables import whose

STYLES = {"random": "-", "skipgram": "--"}
MARKERS = "osD^vP"
COLUMNS = 3
LABEL_WIDTH = 0.16  # of a panel


def score_plot(results: Results, metric: str, label: str, only: str | None = None) -> Figure:
    """A panel for each language, since scores do not compare across them; or for `only` one."""
    figure, recipes = Figure(layout="constrained"), list(results.scores["recipe"].unique())
    scores = results.scores[results.scores["language"] == only] if only else results.scores
    for axes, own in _panels(figure, scores):
        for (recipe, embedding), line in own.groupby(["recipe", "embedding"]):
            points = [rows for _, rows in line.groupby("pairs")]
            pairs, means = ([rows[name].mean() for rows in points] for name in ("pairs", metric))
            low, high = zip(
                *(intervals(results.runs(rows))[metric] for rows in points), strict=True
            )
            number = recipes.index(recipe)
            colour, marker = f"C{number % 10}", MARKERS[number % len(MARKERS)]
            face = colour if embedding == "random" else "white"
            name = f"{recipe}, {embedding}" if own["embedding"].nunique() > 1 else recipe
            axes.plot(
                pairs, means, STYLES[str(embedding)], c=colour, marker=marker, mfc=face, label=name
            )
            axes.vlines(pairs, low, high, colour, alpha=0.5)
        axes.set(xscale="log", xlabel="training pairs", ylabel=label, ylim=(0, None))
        axes.set_title(
            f"{axes.get_title()}, references {whose(own['human_references'].iloc[0])}", size=10
        )
        _mark_pairs(axes, sorted(set(own["pairs"])))
        axes.legend(frameon=False, fontsize=8, loc="lower right")
    if only:  # for a page that gives the conditions itself, and may be a phone's
        figure.set_size_inches(4.4, 3.2)
        return figure
    first = results.scores.iloc[0]
    note = "Means over seeds, with 95% intervals over images."
    figure.supxlabel(f"{first['data']}, {first['split']} split.\n{note}", size=8, wrap=True)
    return figure


def curve_plot(curves: pd.DataFrame) -> Figure:
    """Each model's dev loss by epoch."""
    figure = Figure(layout="constrained")
    for axes, own in _panels(figure, curves):
        for number, ((recipe, shards), cells) in enumerate(own.groupby(["recipe", "shards"])):
            for count, (_, run) in enumerate(cells.groupby("name")):
                name = None if count else f"{recipe}, {shards} shard(s)"
                style = STYLES[run["embedding"].iloc[0]]
                axes.plot(
                    run["epoch"], run["dev_loss"], style, c=f"C{number % 10}", lw=1, label=name
                )
        axes.set(xlabel="epoch", ylabel="dev loss, nats a token")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False, fontsize=8)
    figure.supxlabel("A line for each model; dashed with pretrained embeddings.", size=8)
    return figure


def _panels(figure: Figure, frame: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
    languages = frame.groupby("language", sort=False)
    rows, columns = -(-len(languages) // COLUMNS), min(COLUMNS, len(languages))
    figure.set_size_inches(max(5.5, 3.8 * columns), 3.2 * rows + 0.4)
    for number, (language, own) in enumerate(languages, 1):
        axes = figure.add_subplot(rows, columns, number, title=language)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        yield axes, own


def _mark_pairs(axes: Axes, ticks: list[int]) -> None:
    """Label the ticks of a log axis from the right, but for those that would run into another."""
    room, labelled = (ticks[-1] / ticks[0]) ** LABEL_WIDTH, [ticks[-1]]
    for tick in reversed(ticks):
        if tick * room < labelled[-1]:
            labelled.append(tick)
    axes.set_xticks(ticks, [f"{tick:,}" * (tick in labelled) for tick in ticks], size=8)
    axes.minorticks_off()


def rendered(figure: Figure, kind: str = "png") -> bytes:
    """The figure as a PNG or a PDF, with the same bytes every time."""
    undated = {"Software": None} if kind == "png" else {"CreationDate": None, "Producer": None}
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        figure.savefig(file := io.BytesIO(), format=kind, dpi=100, metadata=undated)
    return file.getvalue()
