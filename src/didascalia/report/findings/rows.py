"""Gather each system's scores from its jobs' folders into a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from didascalia.data.embeddings.settings import COVERAGE
from didascalia.evaluation.bootstrap import intervals
from didascalia.report.findings.entries import Entry, Inputs, ModelEntry
from didascalia.report.findings.results import LEADING, Results
from didascalia.storage.files import digest, read_json

# The columns of scores.csv, whose places programs rely on. A study's own follow them.
ORDER = [
    *LEADING,
    *"""epochs dev_cider vector_coverage bleu1 bleu2 bleu3 chrf distinct commonest copied
    with_unknown unfinished stuttering words_used length images human_references bleu4_low
    bleu4_high rouge_l_low rouge_l_high cider_low cider_high meteor_own name data split encoder
    translator references signature precision borrowed alignment cut repeating similarity right
    rated ratings right_low right_high chrf_pp in_language""".split(),
]


def gather(inputs: Inputs, entries: Sequence[Entry]) -> Results:
    """The results of these systems on the scored split."""
    meteor = read_json(inputs.meteor / "meteor.json") if inputs.meteor else {}
    rows, statistics, keys, extra = [], {}, {}, []
    for entry in entries:
        if not (entry.scores / inputs.split).exists():  # `human` needs two references an image
            continue
        images = entry.images(inputs.split)
        extra = [*images[0].get("metrics", {})]
        values = [[*image["statistics"], *(image["metrics"][n] for n in extra)] for image in images]
        statistics[entry.name] = np.array(values, float)
        keys[entry.name] = [digest([i["image"], sorted(i["references"])])[:10] for i in images]
        row = _describe(inputs, entry) | entry.figures(inputs.split)
        if entry.system == "outside":
            row["missing"] = sum(not image["caption"].strip() for image in images)
        if entry.similarity:
            row |= read_json(entry.similarity / "similarity.json")
        if found := meteor.get(entry.scores.name):
            row |= found["scores"] | {"signature": f"{row['signature']}|{found['signature']}"}
        for metric, (low, high) in intervals([statistics[entry.name]], extra=extra).items():
            row |= {f"{metric}_low": low, f"{metric}_high": high}
        if rated := entry.rightness(inputs.split):
            tally = rated.tally()
            row |= {"right": tally.percent, "rated": tally.total, "ratings": tally.raters}
            row |= {"right_low": tally.low, "right_high": tally.high}
        rows.append(row)
    scores = pd.DataFrame(rows)
    ours = [name for name in ORDER if name in (*scores, *LEADING, "meteor_own")]
    scores = scores.reindex(columns=[*dict.fromkeys([*ours, *scores])])
    return Results(scores, statistics, inputs.settings, keys, extra)


def _describe(inputs: Inputs, entry: Entry) -> dict[str, Any]:
    row = entry.cell | {"system": entry.system, "name": entry.name, "data": inputs.data}
    row |= {"split": inputs.split, "encoder": " and ".join(entry.networks)}
    row["test_set"] = entry.test_set
    row |= entry.swept | ({"near_duplicates": inputs.overlap} if inputs.overlap else {})
    row["translator"] = inputs.languages[entry.cell["language"]].origin.label()
    if not isinstance(entry, ModelEntry):
        return row
    history, decoded = entry.history, entry.signals()
    row |= {"translator": entry.translator.label()} if entry.translator else {}
    row |= {"pairs": history["pairs"], "epochs": history["kept_epoch"]}
    row |= {name: history.get(name) for name in ("precision", "borrowed", "alignment")}
    row["cut"] = 100 * len(decoded["cut"]) / len(decoded["signals"])
    on_own_split = next(model for model in inputs.models if model.cell == entry.cell)
    row["dev_cider"] = on_own_split.figures("dev")["cider"]
    coverage = read_json(entry.vectors / COVERAGE)["coverage"] if entry.vectors else np.nan
    return row | {"vector_coverage": 100 * coverage}
