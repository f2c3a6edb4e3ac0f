"""The tables about the data: the paper's Table 1, the translators, and the dropped images."""

import math

from didascalia.report.findings.study import Findings
from didascalia.report.render.formats import Figure, Table, figure


def corpus_table(findings: Findings) -> Table:
    """Each language's images, sentences and words."""
    rows = []
    for code, language in findings.languages.items():
        for row in language.corpus:
            images = ("({:,})" if row["status"] == "partial" else "{:,}").format(row["images"])
            line = {"Language": code, "Split": row["split"], "Status": row["status"]}
            line |= {"Images": Figure(images), "Sentences": figure(row["sentences"], 0)}
            rows.append(line | {"Words": figure(row["words"], 0)})
    note = (
        "Validated sentences were written or checked by a person. A language that this study "
        "translated counts only the shards in use. References from another set are not counted. "
        "Words are tokens, punctuation included."
    )
    if any(row["Status"] == "partial" for row in rows):
        note += (
            " Partial rows count the other sentences of images that have a validated one; those "
            "images are among the validated too."
        )
    return Table("corpus", "Table 1: the corpus", rows, note)


def translator_table(findings: Findings, split: str) -> Table:
    """Each translator against people's translations."""
    rated = {
        c: e.rating for c, e in findings.languages.items() if e.rating and e.rating["sentences"]
    }
    rows = [
        {"Language": code, "Translator": findings.languages[code].origin.label()}
        | {"Sentences": figure(rating["sentences"], 0)}
        | {"chrF": figure(rating["chrf"]), "BLEU": figure(rating["bleu"])}
        for code, rating in rated.items()
    ]
    signatures = {r[f"{name}_signature"]: 0 for r in rated.values() for name in ("chrf", "bleu")}
    note = f"By sacrebleu, against human translations of the {split} split: "
    return Table("translators", "The translators", rows, note + "; ".join(signatures))


def adaptation_table(findings: Findings) -> Table:
    """What people's sentences taught each translator."""
    origins = {
        code: each.origin for code, each in findings.languages.items()
    } | findings.translators
    rows = [
        {"For": name, "Translator": origin.name}
        | {"Pairs": figure(found.pairs, 0), "Held out": figure(found.held_out, 0)}
        | {"Before": figure(found.before or math.nan), "After": figure(found.after or math.nan)}
        | {"Used": "yes" if found.is_kept else "no"}
        for name, origin in origins.items()
        if (found := origin.adaptation)
    ]
    note = (
        "chrF++ on the held-out pairs. An adaptation takes 20 pairs, and is used if no worse. "
        "The weakest may trail by 2 points, since corrections flatter the translator they correct."
    )
    return Table("adaptation", "The adapted translators", rows, note)


def dropped_table(findings: Findings) -> Table:
    """The images that were left out, and why."""
    rows = [dict(zip(("Part", "Image", "Reason"), row, strict=True)) for row in findings.dropped]
    return Table("dropped", "Dropped images", rows, "They are left out in every language alike.")
