"""Scores against training pairs and against swept settings, and training curves."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Final

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import language_name
from didascalia.report.findings.results import GROUP, Results
from didascalia.report.findings.study import Findings
from didascalia.report.render.labels import group_labels, swept_headings, whose

STYLES = {"random": "-", "skipgram": "--"}
MARKERS = "osD^vP"
COLUMNS = 3
PAPER_COLUMN = 3.03  # inches, in ACL's style
IN_PRINT: Any = {"font.size": 8, "lines.markersize": 4, "lines.linewidth": 1}
IN_PRINT["axes.prop_cycle"] = "cycler(color=['0', '0.55'])"
LABEL_WIDTH = 0.16  # of a panel
ABOVE: Final = "outside upper center"  # where a legend covers no line
NUDGE = 1.03  # a line's pairs over those of the line before, so that their intervals stay apart


def score_plot(
    results: Results,
    findings: Findings,
    metric: str,
    label: str,
    only: str | None = None,
    columns: int = COLUMNS,
) -> Figure:
    """A panel for each language, since scores do not compare across them; or for `only` one."""
    figure, recipes = Figure(layout="constrained"), list(results.scores["recipe"].unique())
    scores = results.scores[results.scores["language"] == only] if only else results.scores
    scores = scores.assign(pairs=scores["pairs"].clip(lower=1))  # a log axis has no 0
    leaders: dict[str, Axes] = {}
    for axes, panel in _panels(figure, scores, columns):
        first = panel.iloc[0]
        if (leader := leaders.setdefault(base_language(first["language"]), axes)) is not axes:
            axes.sharey(leader)  # or a translator's 70 would stand as high as people's 180
        lines = panel.groupby(["recipe", "embedding"])
        for place, ((recipe, embedding), line) in enumerate(lines):
            points = [rows for _, rows in line.groupby("pairs")]
            pairs, means = ([rows[name].mean() for rows in points] for name in ("pairs", metric))
            bounds = (findings.intervals[rows["name"].iloc[0]][metric] for rows in points)
            low, high = zip(*bounds, strict=True)
            number = recipes.index(recipe)
            colour, marker = to_hex(f"C{number % 10}"), MARKERS[number % len(MARKERS)]
            face = colour if embedding == "random" else "white"
            name = f"{recipe} + skip-gram" if embedding == "skipgram" else recipe
            pairs = [count * NUDGE ** (place - (len(lines) - 1) / 2) for count in pairs]
            axes.plot(
                pairs, means, STYLES[str(embedding)], c=colour, marker=marker, mfc=face, label=name
            )
            axes.vlines(pairs, low, high, colour, alpha=0.5)
        axes.set(xscale="log", xlabel="training pairs", ylabel=label)
        language = f"{language_name(first['language'])} ({first['language']})"
        title = f"{language}, references {whose(first['human_references'])}"
        axes.set_title(title, size="medium")
        _mark_pairs(axes, sorted(set(panel["pairs"])))
    for axes in leaders.values():
        axes.set_ylim(0, None)
    named = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(handles=[*named.values()], frameon=False, fontsize=8, loc=ABOVE, ncols=2)
    if only:  # for a page that gives the conditions itself, and may be a phone's
        figure.set_size_inches(4.4, 3.2)
        return figure
    first = results.scores.iloc[0]
    note = "Means over seeds, with 95% intervals over images."
    figure.supxlabel(f"{first['data']}, {first['split']} split.\n{note}", size=8, wrap=True)
    return figure


def column_plot(results: Results, findings: Findings) -> Figure:
    """CIDEr for one column of a paper: in black, with what a caption would say left out."""
    with rc_context(IN_PRINT):
        figure = score_plot(results, findings, "cider", "CIDEr", columns=1)
    figure.supxlabel("", size=1)
    figure.set_size_inches(PAPER_COLUMN, 1.7 * len(figure.axes) + 0.3)
    return figure


def sweep_plot(results: Results, setting: str) -> Figure:
    """Dev CIDEr against one swept setting, with a line for each choice of everything else."""
    figure, heading = Figure(layout="constrained"), swept_headings(results)[setting]
    for axes, panel in _panels(figure, results.scores.dropna(subset=setting)):
        values = list(panel[setting].unique())
        with suppress(ValueError):  # words stay in the order of the grid
            values = sorted(values, key=float)
        points = [rows for _, rows in panel.groupby(GROUP, sort=False)]
        labels = pd.DataFrame(group_labels(results, rows) for rows in points).drop(columns=heading)
        varying = [name for name in labels if name == "Recipe" or labels[name].nunique() > 1]
        for number, (_, line) in enumerate(labels.groupby(varying, sort=False)):
            seeds = pd.concat(points[place] for place in line.index)
            places = seeds[setting].map(values.index)
            name = ", ".join(f"{n} {line[n].iloc[0]}".removeprefix("Recipe ") for n in varying)
            colour, marker = f"C{number % 10}", MARKERS[number % len(MARKERS)]
            axes.plot(
                seeds["dev_cider"].groupby(places).mean(), c=colour, marker=marker, label=name
            )
            axes.scatter(places, seeds["dev_cider"], s=8, c=colour, alpha=0.5)
        axes.set_xticks(range(len(values)), values, size=8, parse_math=False)
        axes.set(xlabel=setting, ylabel="dev CIDEr", xlim=(-0.5, len(values) - 0.5))
        for text in axes.legend(frameon=False, fontsize=8).get_texts():
            text.set_parse_math(False)
    figure.supxlabel("Means over seeds, and a dot for each seed.", size=8)
    return figure


def curve_plot(curves: pd.DataFrame) -> Figure:
    """Each model's dev loss by epoch."""
    figure = Figure(layout="constrained")
    for axes, panel in _panels(figure, curves):
        for number, ((recipe, shards), cells) in enumerate(panel.groupby(["recipe", "shards"])):
            for count, (_, run) in enumerate(cells.groupby("name")):
                name = None if count else f"{recipe}, {shards} shard(s)"
                style = STYLES[run["embedding"].iloc[0]] + "o" * (len(run) == 1)
                axes.plot(
                    run["epoch"], run["dev_loss"], style, c=f"C{number % 10}", lw=1, label=name
                )
        axes.set(xlabel="epoch", ylabel="dev loss, nats a token")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False, fontsize=8)
    note = "A line for each model; dashed with skip-gram. Losses do not compare across recipes."
    figure.supxlabel(note, size=8)
    return figure


def _panels(
    figure: Figure, frame: pd.DataFrame, columns: int = COLUMNS
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    languages = frame.groupby("language", sort=False)
    height, width = -(-len(languages) // columns), min(columns, len(languages))
    figure.set_size_inches(max(5.5, 3.8 * width), 3.2 * height + 0.4)
    for number, (language, rows) in enumerate(languages, 1):
        axes = figure.add_subplot(height, width, number, title=language)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        yield axes, rows


def _mark_pairs(axes: Axes, ticks: list[int]) -> None:
    """Label the ticks of a log axis from the right, but for those that would run into another."""
    room, labelled = (ticks[-1] / ticks[0]) ** LABEL_WIDTH, [ticks[-1]]
    for tick in reversed(ticks):
        if tick * room < labelled[-1]:
            labelled.append(tick)
    axes.set_xticks(ticks, [f"{tick:,}" * (tick in labelled) for tick in ticks], size=8)
    axes.minorticks_off()
    if len(ticks) == 1:  # or the nudges would fill the axis
        axes.set_xlim(ticks[0] / 2, ticks[0] * 2)


def rendered(figure: Figure, kind: str = "png") -> bytes:
    """The figure as a PNG or a PDF, with the same bytes every time."""
    undated = {"Software": None} if kind == "png" else {"CreationDate": None, "Producer": None}
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        figure.savefig(file := io.BytesIO(), format=kind, dpi=100, metadata=undated)
    return file.getvalue()
