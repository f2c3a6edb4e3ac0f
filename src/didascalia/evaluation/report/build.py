"""Write a study's report."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from didascalia.evaluation.report import tables
from didascalia.evaluation.report.bibliography import bibliography
from didascalia.evaluation.report.corpus_tables import corpus_tables, untranslated_warnings
from didascalia.evaluation.report.decision import decide
from didascalia.evaluation.report.differences import NOTE, differences, outside_differences
from didascalia.evaluation.report.entries import ReportInputs, unswept
from didascalia.evaluation.report.gallery import gallery
from didascalia.evaluation.report.latex import latex_document, latex_input
from didascalia.evaluation.report.main_table import main_tables
from didascalia.evaluation.report.methods import methods
from didascalia.evaluation.report.page import Page, Plot, page_title
from didascalia.evaluation.report.plots import curve_plot, rendered, score_plot, sweep_plot
from didascalia.evaluation.report.rating_tables import study_rating_tables
from didascalia.evaluation.report.results import Results, write_frame
from didascalia.storage.files import write_bytes, write_json, write_text

SMALL_COPY = 300  # pixels; the originals of published sets have 500 or more


def write_report(output: Path, inputs: ReportInputs) -> None:
    """Write the scores, tables, plots and page that results/STUDY/ will hold."""
    side = inputs.inventories()[inputs.split].long_side
    if side < SMALL_COPY and inputs.settings["source"]["kind"] not in ("shapes", "own"):
        inputs.data += f", as {side}-pixel copies"
    models = inputs.models
    results = Results.gather(inputs, [e for e in inputs.all_entries if e.system == "model"])
    baselines = Results.gather(inputs, [e for e in inputs.all_entries if e.system != "model"])
    main, own_split = [*main_tables(results, baselines)], results.on_own_split()
    by_recipe = [*tables.by_shards(own_split)]  # the main tables have these figures too
    if inputs.settings["score"]["quote_paper"]:
        main, by_recipe = main + by_recipe, []
    if inputs.settings["score"]["common_images"]:
        main += tables.by_shards(Results.gather(inputs, models, "common"), common=True)
    tests = [*differences(results), *outside_differences(results, baselines)]
    statistics = [
        *study_rating_tables(inputs),
        tables.uncertainty(results),
        *tests,
        tables.baseline_table(baselines),
    ]
    statistics += [tables.diagnostics(results), *corpus_tables(inputs)]
    for table in [*main, *by_recipe, *statistics]:
        table.warning = tables.overlap_warning(inputs.overlap)
    decisions = [decide(inputs, language.code) for language in inputs.languages]
    conditions, curves = tables.conditions(results.scores, inputs.test_sets), _curves(inputs)
    warnings = [*tables.warnings(own_split), *untranslated_warnings(inputs)]
    page = Page(inputs.study, page_title(inputs), decisions, warnings, main, statistics, conditions)
    page.method = NOTE if tests else ""

    results.save(output)
    write_json(output / "metrics.json", _metrics(own_split))
    write_json(output / "best.json", _best(own_split))
    write_frame(output / "curves.csv", curves, decimals=3)
    write_frame(output / "captions.csv", _captions(inputs))
    for table in [*main, *by_recipe, *statistics]:
        write_text(output / "tables" / f"{table.name}.csv", table.csv())
        write_text(output / "tables" / f"{table.name}.tex", latex_input(table, conditions))
    write_text(output / "tables.tex", latex_document([*main, *statistics], conditions))
    write_text(output / "methods.tex", paragraph := methods(inputs, results))
    write_text(output / "references.bib", bibliography(paragraph))
    plots = {
        "cider": score_plot(own_split, "cider", "CIDEr"),
        "bleu4": score_plot(own_split, "bleu4", "BLEU-4"),
        "curves": curve_plot(curves),
    }
    plots |= {f"sweep-{setting}": sweep_plot(own_split, setting) for setting in results.swept}
    for name, plot in plots.items():
        for kind in ("png", "pdf"):
            write_bytes(output / "plots" / f"{name}.{kind}", rendered(plot, kind))
    write_text(output / "summary.txt", page.text())
    write_text(output / "README.md", page.markdown(_linked_plots(own_split)))
    write_text(output / "report.html", page.html(gallery(inputs), [*_panels(own_split, curves)]))


def _linked_plots(results: Results) -> dict[str, str]:
    """The title of each file that is worth showing. A plot of one point says less than a table."""
    scores, titles = results.scores, {}
    if scores.groupby("language")["pairs"].nunique().max() > 1:
        titles["plots/cider.png"] = "CIDEr against training pairs"
    varied = [setting for setting in results.swept if scores[setting].nunique() > 1]
    return titles | {f"plots/sweep-{name}.png": f"Dev CIDEr against {name}" for name in varied}


def _panels(results: Results, curves: pd.DataFrame) -> Iterator[Plot]:
    """Likewise for the web page, with a picture for each language so that a phone can show it."""
    for code, scores in results.scores.groupby("language", sort=False):
        figures = {}
        if scores["pairs"].nunique() > 1:
            for metric, label in {"cider": "CIDEr", "bleu4": "BLEU-4"}.items():
                figure = score_plot(results, metric, label, str(code))
                figures[f"{label} against training pairs"] = figure
        for setting in results.swept:
            if scores[setting].nunique() > 1:
                figure = sweep_plot(replace(results, scores=scores), setting)
                figures[f"Dev CIDEr against {setting}"] = figure
        if len(curves) and (losses := curves[curves["language"] == code])["epoch"].nunique() > 1:
            figures["Dev loss by epoch"] = curve_plot(losses)
        yield from (Plot(f"{title}, {code}", rendered(figure)) for title, figure in figures.items())


def _metrics(results: Results) -> dict[str, dict[str, float]]:
    """CIDEr on dev, to tune by, and on the scored split, for each group of seeds."""
    groups = results.groups().values()
    return _mean_cider({rows["name"].iloc[0].rpartition("-seed")[0]: rows for rows in groups})


def _best(results: Results) -> dict[str, dict[str, float]]:
    """The same for each language's and recipe's best on dev. DVC makes a column of each figure."""
    groups = sorted(results.groups().values(), key=lambda g: g["dev_cider"].mean())
    best = {f"{g['language'].iloc[0]}-{unswept(g['recipe'].iloc[0])}": g for g in groups}
    return _mean_cider(dict(sorted(best.items())))


def _mean_cider(groups: dict[str, pd.DataFrame]) -> dict[str, dict[str, float]]:
    return {
        column: {name: round(rows[column].mean(), 2) for name, rows in groups.items()}
        for column in ("dev_cider", "cider")
    }


def _curves(inputs: ReportInputs) -> pd.DataFrame:
    return pd.DataFrame(
        entry.cell
        | {"name": entry.name, "epoch": epoch, "training_loss": training, "dev_loss": dev}
        for entry in inputs.models
        for epoch, (training, dev) in enumerate(entry.history["losses"], 1)
    )


def _captions(inputs: ReportInputs) -> pd.DataFrame:
    return pd.DataFrame(
        {"name": entry.name, "image": row["image"], "caption": row["caption"]}
        for entry in inputs.all_entries
        if entry.system == "model"
        for row in entry.images(inputs.split)
    )
