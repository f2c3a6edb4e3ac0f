"""The tables about the data: the paper's Table 1, the translators, and the dropped images."""

from collections.abc import Iterator

from didascalia.data.translation.overlay import STATISTICS
from didascalia.evaluation.report.entries import ReportInputs
from didascalia.evaluation.report.formats import Table
from didascalia.storage.files import read_json


def corpus_tables(inputs: ReportInputs) -> Iterator[Table]:
    """Those of the three tables that have any rows."""
    tables = [_statistics(inputs), _translators(inputs), _dropped(inputs)]
    return (table for table in tables if table.rows)


def untranslated_warnings(inputs: ReportInputs) -> Iterator[str]:
    """A sentence for each language whose translator failed on some captions."""
    for language in inputs.languages:
        rows = read_json(language.statistics / STATISTICS)
        failed = [f"{r['sentences']:,} {r['split']}" for r in rows if r["status"] == "untranslated"]
        if failed:
            yield (
                f"The {language.code} translator failed on {' and '.join(failed)} captions. They "
                "are left out of training and of the references. "
                "`didascalia review` can correct them."
            )


def _statistics(inputs: ReportInputs) -> Table:
    rows = [
        {"Language": language.code, "Split": row["split"], "Status": row["status"]}
        | {"Images": ("({:,})" if row["status"] == "partial" else "{:,}").format(row["images"])}
        | {"Sentences": f"{row['sentences']:,}", "Words": f"{row['words']:,}"}
        for language in inputs.languages
        for row in read_json(language.statistics / STATISTICS)
    ]
    note = (
        "Validated sentences were written or checked by a person. Partial "
        "rows count the other sentences of images that have a validated one; those images are "
        "among the validated too. A machine-translated language counts the shards in use. Words "
        "are tokens, punctuation included."
    )
    return Table("corpus", "Table 1: the corpus", rows, note)


def _translators(inputs: ReportInputs) -> Table:
    ratings = {e.code: read_json(e.rating / "quality.json") for e in inputs.languages if e.rating}
    rated = {code: rating for code, rating in ratings.items() if rating["sentences"]}
    rows = [
        {"Language": code, "Translator": rating["translator"]}
        | {
            "Sentences": f"{rating['sentences']:,}",
            "chrF": f"{rating['chrf']:.1f}",
            "BLEU": f"{rating['bleu']:.1f}",
        }
        for code, rating in rated.items()
    ]
    signatures = {
        rating[f"{m}_signature"]: 0 for rating in rated.values() for m in ("chrf", "bleu")
    }
    note = f"By sacrebleu, against human translations of the {inputs.split} split: "
    return Table("translators", "The translators", rows, note + "; ".join(signatures))


def _dropped(inputs: ReportInputs) -> Table:
    rows = [
        {"Part": part, "Image": name, "Reason": reason}
        for part, inventory in inputs.inventories().items()
        for name, reason in inventory.dropped.items()
    ]
    return Table("dropped", "Dropped images", rows, "They are left out in every language alike.")
