"""A study's findings as a whole: the job that writes them, and their files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from didascalia.data.translation.overlay import STATISTICS
from didascalia.evaluation.bootstrap import intervals
from didascalia.report.findings.choice import ranked
from didascalia.report.findings.differences import AXES, PairedTest, against_outside, along
from didascalia.report.findings.entries import (
    CELL,
    Entry,
    Inputs,
    LanguageEntry,
    ModelEntry,
    Origin,
    OtherTestSet,
    of_language,
    unswept,
)
from didascalia.report.findings.gallery import gallery
from didascalia.report.findings.kept import SAME_EVERYWHERE, Kept
from didascalia.report.findings.migrations import facts_in_scores
from didascalia.report.findings.ratings import RatedSystems, rated_systems
from didascalia.report.findings.results import Results, read_frame, write_frame
from didascalia.report.findings.rows import gather
from didascalia.storage.files import read_json, write_json, write_text

FINDINGS, BASELINES, COMMON, CURVES = "findings.json", "baselines.csv", "common.csv", "curves.csv"
UNTRACKED = "untracked"  # a folder that keeps itself out of git, as it holds photographs
GALLERY = f"{UNTRACKED}/gallery.json"
SMALL_COPY = 300  # pixels; the originals of published sets have 500 or more
# By column: the percentage of a model's captions at which the fault gets a warning.
FAULTS = {"commonest": SAME_EVERYWHERE, "cut": 1}


class LanguageFindings(BaseModel):
    """A language's data."""

    origin: Origin
    from_english: Origin | None
    corpus: list[dict[str, Any]]  # the rows of the paper's Table 1
    rating: dict[str, Any] | None  # of its translator, against people's translations

    @classmethod
    def of(cls, entry: LanguageEntry) -> "LanguageFindings":
        """From its jobs' folders."""
        rating = read_json(entry.rating / "quality.json") if entry.rating else None
        corpus = read_json(entry.statistics / STATISTICS)
        return cls(
            origin=entry.origin, from_english=entry.from_english, corpus=corpus, rating=rating
        )


class Findings(BaseModel):
    """What `findings.json` holds. Systems go by their names in scores.csv and baselines.csv."""

    study: str
    data: str
    networks: list[str]
    overlap: int = 0
    intervals: dict[str, dict[str, tuple[float, float]]]  # of each group, by its first seed
    tests: dict[str, list[PairedTest]]  # by axis, and against `outside` systems
    warnings: list[dict[str, Any]]  # each has a `code`
    kept: dict[str, Kept] = {}
    languages: dict[str, LanguageFindings] = {}
    test_sets: list[OtherTestSet] = []
    histories: dict[str, dict[str, Any]] = {}  # by model, less the losses
    translators: dict[str, Origin] = {}  # by model, of those whose captions are translated
    ratings: list[RatedSystems] = []
    dropped: list[tuple[str, str, str]] = []  # a part, an image and the reason

    @classmethod
    def of(cls, results: Results, **facts: Any) -> "Findings":
        """The findings that follow from the models' `results`, with further `facts`."""
        bounds = {
            rows["name"].iloc[0]: intervals(results.runs(rows, results.extra), extra=results.extra)
            for rows in results.groups()
        }
        tests = {axis: along(results, axis) for axis in AXES}
        return cls(intervals=bounds, tests=tests, warnings=[*faults(results)], **facts)


@dataclass
class Report:
    """All of a results folder's data, from which everything else there is rendered."""

    findings: Findings
    results: Results
    baselines: Results
    common: Results | None
    curves: pd.DataFrame
    gallery: dict[str, Any] | None

    @classmethod
    def load(cls, folder: Path) -> "Report":
        """Read it. Of results that have no `findings.json`, only the models' scores are known."""
        results = Results.open(folder)

        def others(name: str) -> Results:
            scores = read_frame((folder / name).read_bytes(), results.settings)
            return replace(results, scores=scores)

        if (folder / FINDINGS).exists():
            findings, baselines = Findings(**read_json(folder / FINDINGS)), others(BASELINES)
        else:
            facts = facts_in_scores(results.scores)
            findings = Findings.of(results, study=folder.resolve().name, **facts)
            baselines = replace(results, scores=results.scores[:0])
        common = others(COMMON) if (folder / COMMON).exists() else None
        gallery = read_json(folder / GALLERY) if (folder / GALLERY).exists() else None
        curves = read_frame((folder / CURVES).read_bytes(), {})
        return cls(findings, results, baselines, common, curves, gallery)


def write_findings(
    output: Path,
    study: str,
    data: str,
    settings: dict[str, Any],
    models: list[ModelEntry],
    baselines: list[Entry],
    languages: list[LanguageEntry],
    test_sets: list[OtherTestSet],
    photographs: list[Path],
    meteor: Path | None = None,
) -> None:
    """Write the data that results/STUDY/ will hold."""
    by_code, by_part = {each.code: each for each in languages}, {f.stem: f for f in photographs}
    inputs = Inputs(data, settings, models, baselines, by_code, by_part, meteor)
    side = inputs.inventories[inputs.split].long_side
    if side < SMALL_COPY and settings["source"]["kind"] not in ("shapes", "own"):
        inputs.data += f", as {side}-pixel copies"
    results, others = gather(inputs, models), gather(inputs, baselines)
    own = [model for model in models if not model.test_set]
    findings = Findings.of(
        results,
        study=study,
        data=inputs.data,
        networks=[*{name: None for model in own for name in model.networks}],
        overlap=inputs.overlap,
        kept={
            c: Kept.of(of_language(own, c), of_language(baselines, c), inputs.split)
            for c in by_code
        },
        languages={code: LanguageFindings.of(entry) for code, entry in by_code.items()},
        test_sets=test_sets,
        histories={model.name: model.record() for model in own},
        translators={model.name: model.translator for model in own if model.translator},
        ratings=[*rated_systems(inputs)],
        dropped=[
            (part, *why) for part, i in inputs.inventories.items() for why in i.dropped.items()
        ],
    )
    findings.tests["outside"] = against_outside(results, others)
    findings.warnings += [*untranslated(findings.languages), *unused_ratings(findings.kept, own)]
    findings.warnings += [*unadapted_references(findings, results), *unfinished(own)]
    write_json(output / FINDINGS, findings.model_dump(mode="json"))
    results.save(output)
    write_frame(output / BASELINES, others.scores)
    if settings["score"]["common_images"]:
        common = [m.model_copy(update={"scores": m.common, "ratings": None}) for m in own]
        write_frame(output / COMMON, gather(inputs, common).scores)
    _write_for_dvc(output, results.on_own_split())
    write_frame(output / CURVES, _curves(own))
    write_frame(output / "captions.csv", _captions(models, inputs.split))
    write_json(output / GALLERY, gallery(inputs))
    write_text(output / UNTRACKED / ".gitignore", "*\n")


def faults(results: Results) -> Iterator[dict[str, Any]]:
    """A warning for each of `FAULTS` that any cell has, with the worst of those cells."""
    scores = results.on_own_split().scores
    for code, least in FAULTS.items():
        if len(faulty := scores[scores[code] >= least]):
            worst = faulty.iloc[faulty[code].argmax()]
            share = float(worst[code])
            # A caption that goes round in circles would fill any length.
            is_looping = code == "cut" and worst["stuttering"] >= share / 2
            found = {"name": worst["name"], "share": share, "cells": len(faulty)}
            yield {"code": "looping" if is_looping else code} | found


def unfinished(models: list[ModelEntry]) -> Iterator[dict[str, Any]]:
    """A warning if any model was still improving when its training reached a limit."""
    if names := [model.name for model in models if model.history.get("hit_limit")]:
        yield {"code": "hit_limit", "name": names[0], "cells": len(names)}


def untranslated(languages: dict[str, LanguageFindings]) -> Iterator[dict[str, Any]]:
    """A warning for each language whose translator failed on some captions."""
    for code, language in languages.items():
        failed = {
            r["split"]: r["sentences"] for r in language.corpus if r["status"] == "untranslated"
        }
        if failed:
            yield {"code": "untranslated", "language": code, "captions": failed}


def unadapted_references(findings: Findings, results: Results) -> Iterator[dict[str, Any]]:
    """A warning for each language whose machine-made references favour the plain translator."""
    for code, rows in results.on_own_split().scores.groupby("language", sort=False):
        origins = [findings.languages[code].origin, *map(findings.translators.get, rows["name"])]
        if any(o and o.learnt_pairs() for o in origins) and rows["human_references"].max() < 50:
            yield {"code": "unadapted_references", "language": code}


def unused_ratings(kept: dict[str, Kept], models: list[ModelEntry]) -> Iterator[dict[str, Any]]:
    """A warning for each language in which rivals were rated on dev, and yet CIDEr chose."""
    for code, model in kept.items():
        rated = [each for each in of_language(models, code) if each.rightness("dev")]
        if len(rated) > 1 and model.reason.by != "ratings":
            yield {"code": "unused_ratings", "language": code, "name": model.name}


def _write_for_dvc(output: Path, results: Results) -> None:
    """Mean CIDEr of each group, and of each recipe's best. DVC makes a column of each figure."""
    name = "{language}-{shards}-{embedding}-{recipe}".format_map
    by_cell = {name(rows.iloc[0]): rows for rows in results.groups()}
    ranking = ranked(results.scores.to_dict("records"))[::-1]
    winners = {(cell["language"], unswept(cell["recipe"])): name(cell) for cell in ranking}
    best = {cell: by_cell[cell] for cell in sorted(winners.values())}
    for file, groups in {"metrics.json": by_cell, "best.json": best}.items():
        means = {
            c: {n: round(g[c].mean(), 2) for n, g in groups.items()} for c in ("dev_cider", "cider")
        }
        write_json(output / file, means)


def _captions(models: list[ModelEntry], split: str) -> pd.DataFrame:
    rows = ((m.name, row["image"], row["caption"]) for m in models for row in m.images(split))
    return pd.DataFrame(rows, columns=["name", "image", "caption"])


def _curves(models: list[ModelEntry]) -> pd.DataFrame:
    rows = (
        [*model.cell.values(), model.name, epoch, *losses]
        for model in models
        for epoch, losses in enumerate(model.history["losses"], 1)
    )
    columns = [*CELL, "name", "epoch", "training_loss", "dev_loss"]
    return pd.DataFrame(rows, columns=columns).round(3)
