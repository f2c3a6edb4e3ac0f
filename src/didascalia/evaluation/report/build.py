"""Write a study's report."""

import textwrap
from base64 import b64encode
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from didascalia.evaluation.report import tables
from didascalia.evaluation.report.corpus_tables import corpus_tables
from didascalia.evaluation.report.differences import differences
from didascalia.evaluation.report.entries import ReportInputs
from didascalia.evaluation.report.formats import latex_document, markdown_text
from didascalia.evaluation.report.gallery import gallery
from didascalia.evaluation.report.plots import curve_plot, score_plot
from didascalia.evaluation.report.results import Results, write_frame
from didascalia.evaluation.report.verdict import verdict
from didascalia.utils.files import write_bytes, write_json, write_text

SMALL_COPY = 300  # pixels; the originals of published sets have 500 or more


def write_report(output: Path, inputs: ReportInputs) -> None:
    """Write the scores, tables, plots and page that results/STUDY/ will hold."""
    side = inputs.inventories()[inputs.split].long_side
    if side < SMALL_COPY and inputs.settings["source"]["kind"] not in ("shapes", "own"):
        inputs.data += f", as {side}-pixel copies"
    models = inputs.models
    results = Results.gather(inputs, models)
    baselines = Results.gather(inputs, [e for e in inputs.entries if e.system != "model"])
    headline, warnings = [*tables.by_shards(results)], tables.warnings(results)
    if inputs.settings["score"]["common_images"]:
        headline += tables.by_shards(Results.gather(inputs, models, "common"), common=True)
    everything = [*headline, tables.uncertainty(results), *differences(results)]
    everything += [
        tables.baseline_table(baselines),
        tables.diagnostics(results),
        *corpus_tables(inputs),
    ]
    curves = _curves(inputs)
    plots = {
        "cider": score_plot(results, "cider", "CIDEr"),
        "bleu4": score_plot(results, "bleu4", "BLEU-4"),
        "curves": curve_plot(curves),
    }

    results.save(output)
    write_json(output / "metrics.json", _metrics(results))
    write_frame(output / "curves.csv", curves, decimals=3)
    write_frame(output / "captions.csv", _captions(inputs))
    for table in everything:
        write_text(output / "tables" / f"{table.name}.csv", table.csv())
    for name, plot in plots.items():
        write_bytes(output / "plots" / f"{name}.png", plot)
    alerts = [f"Warning: {warning}\n" for warning in warnings]
    verdicts = [
        verdict([e for e in inputs.entries if e.cell["language"] == language.code], inputs.split)
        for language in inputs.languages
    ]
    summary = [textwrap.fill(each, 100) + "\n" for each in verdicts]
    summary += [table.text() for table in headline]
    write_text(output / "summary.txt", "\n".join([*summary, *alerts]))
    write_text(output / "tables.tex", latex_document(everything))
    top = [
        f"# {markdown_text(inputs.study)}\n",
        *(markdown_text(each) + "\n" for each in verdicts),
        "![CIDEr against training pairs](plots/cider.png)\n",
    ]
    top += [markdown_text(alert) + "\n" for alert in alerts]
    write_text(output / "README.md", "\n".join([*top, *(table.markdown() for table in everything)]))

    judge, cases = gallery(inputs)
    jinja = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined
    )
    jinja.filters["base64"] = lambda content: b64encode(content).decode()
    page = jinja.get_template("report.html").render(
        study=inputs.study,
        about=tables.conditions(results.scores),
        verdicts=verdicts,
        warnings=warnings,
        plots=plots,
        tables=everything,
        judge=judge,
        gallery=cases,
    )
    write_text(output / "report.html", page)


def _metrics(results: Results) -> dict[str, dict[str, float]]:
    """CIDEr on dev, to tune by, and on the scored split. Means over seeds keep a diff short."""
    groups = results.groups().items()
    named = {"-".join(map(str, key)): rows for key, rows in groups}
    return {
        column: {name: round(rows[column].mean(), 2) for name, rows in named.items()}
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
        for entry in inputs.models
        for row in entry.images(inputs.split)
    )
