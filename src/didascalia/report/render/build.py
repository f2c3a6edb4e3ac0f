"""Every file that is rendered from a results folder's data."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from didascalia.models.folder import CARD
from didascalia.report.findings.results import Results
from didascalia.report.findings.study import Report
from didascalia.report.render import tables
from didascalia.report.render.answers import answers
from didascalia.report.render.bibliography import Bibliography
from didascalia.report.render.card import card
from didascalia.report.render.corpus_tables import (
    adaptation_table,
    corpus_table,
    dropped_table,
    translator_table,
)
from didascalia.report.render.labels import conditions, overlap_warning
from didascalia.report.render.latex import latex_document, latex_input
from didascalia.report.render.main_table import main_tables
from didascalia.report.render.methods import methods
from didascalia.report.render.page import Page, Plot, page_title
from didascalia.report.render.plots import column_plot, curve_plot, rendered, score_plot, sweep_plot
from didascalia.report.render.rating_tables import rating_tables
from didascalia.report.render.validation import validation_plot, validation_scores, validation_table
from didascalia.report.render.verdict import decision, warning

PLOTTED = {"cider": "CIDEr", "bleu4": "BLEU-4"}


def render(report: Report) -> dict[str, bytes]:
    """The files' contents, by their paths in the folder."""
    findings, results, baselines = report.findings, report.results, report.baselines
    own, score = results.on_own_split(), results.settings["score"]
    main, by_recipe = [*main_tables(results, baselines)], [*tables.by_shards(own)]
    if score["quote_paper"]:  # otherwise they only repeat the main tables' figures
        main, by_recipe = main + by_recipe, []
    main += tables.by_shards(report.common, common=True) if report.common else ()
    if len(validation := validation_scores(report)):  # one table says what all the languages' do
        main, by_recipe = [validation_table(validation)], main + by_recipe
    statistics = [
        *chain(*map(rating_tables, findings.ratings)),
        tables.uncertainty(results, findings),
        *tables.test_tables(results, baselines, findings),
        tables.baseline_table(baselines),
        tables.diagnostics(results),
        corpus_table(findings),
        translator_table(findings, score["split"]),
        adaptation_table(findings),
        dropped_table(findings),
    ]
    page = Page(
        study=findings.study,
        split=score["split"],
        title=page_title(own),
        answers=[*answers(report)],
        decisions=[decision(report, kept) for kept in findings.kept.values()],
        warnings=[*map(warning, findings.warnings)],
        main=main,
        statistics=[table for table in statistics if table.rows],
        conditions=conditions(findings, results.scores),
        method=tables.TESTS_NOTE if any(findings.tests.values()) else "",
    )
    texts = {}
    for table in [*main, *by_recipe, *page.statistics]:
        table.warning = overlap_warning(findings.overlap)
        texts[f"tables/{table.name}.csv"] = table.csv()
        texts[f"tables/{table.name}.tex"] = latex_input(table, page.conditions)
    texts["tables.tex"] = latex_document([*main, *page.statistics], page.conditions)
    if findings.kept:
        texts["methods.tex"] = methods(report, works := Bibliography())
        texts["references.bib"] = works.bibtex()
    texts |= {f"models/{code}/{CARD}": card(report, kept) for code, kept in findings.kept.items()}
    linked = (
        {"plots/validation.png": "What validation buys"} if len(validation) else _linked_plots(own)
    )
    texts |= {"summary.txt": page.text(), "README.md": page.markdown(linked)}
    texts["report.html"] = page.html(report.gallery, [*_panels(report)])
    plots = {name: score_plot(own, findings, name, label) for name, label in PLOTTED.items()}
    plots["column"] = column_plot(own, findings)
    plots["curves"] = curve_plot(report.curves)
    plots |= {f"sweep-{setting}": sweep_plot(own, setting) for setting in results.swept}
    plots |= {"validation": validation_plot(validation)} if len(validation) else {}
    pictures = {
        f"plots/{n}.{kind}": rendered(p, kind) for n, p in plots.items() for kind in ("png", "pdf")
    }
    return {name: text.encode() for name, text in texts.items()} | pictures


def _linked_plots(results: Results) -> dict[str, str]:
    """The title of each file that is worth showing. A plot of one point says less than a table."""
    scores, titles = results.scores, {}
    if scores.groupby("language")["pairs"].nunique().max() > 1:
        titles["plots/cider.png"] = "CIDEr against training pairs"
    varied = [setting for setting in results.swept if scores[setting].nunique() > 1]
    return titles | {f"plots/sweep-{name}.png": f"Dev CIDEr against {name}" for name in varied}


def _panels(report: Report) -> Iterator[Plot]:
    """Likewise for the web page, with a picture for each language so that a phone can show it."""
    results, curves = report.results.on_own_split(), report.curves
    for code, scores in results.scores.groupby("language", sort=False):
        figures = {}
        for metric, label in PLOTTED.items() if scores["pairs"].nunique() > 1 else ():
            plot = score_plot(results, report.findings, metric, label, code)
            figures[f"{label} against training pairs"] = plot
        for setting in results.swept:
            if scores[setting].nunique() > 1:
                plot = sweep_plot(replace(results, scores=scores), setting)
                figures[f"Dev CIDEr against {setting}"] = plot
        if (losses := curves[curves["language"] == code])["epoch"].nunique() > 1:
            figures["Dev loss by epoch"] = curve_plot(losses)
        yield from (Plot(f"{title}, {code}", rendered(plot)) for title, plot in figures.items())
