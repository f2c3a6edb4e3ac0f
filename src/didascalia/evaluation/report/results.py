"""A study's scores as data: what is stored in results/, and what tables are made from."""

import gzip
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from didascalia.errors import DidascaliaError
from didascalia.evaluation.bootstrap import COLUMNS, intervals
from didascalia.evaluation.report.entries import CELL, Entry, ReportInputs, unswept
from didascalia.storage.files import (
    check_format,
    digest,
    read_json,
    read_jsonl,
    write_bytes,
    write_json,
    write_text,
)
from didascalia.storage.spreadsheets import csv_text

SETTINGS, SCORES, PER_IMAGE, FORMAT = "settings.json", "scores.csv", "per_image.csv.gz", 1
GROUP = [*CELL[:-1], "test_set"]  # cells that differ only in their seed
LEADING = [*CELL, "pairs", "bleu4", "meteor", "rouge_l", "cider"]


@dataclass
class Results:
    """The scores of several systems, and the statistics from which they can be resampled."""

    scores: pd.DataFrame  # a row for each system
    statistics: dict[str, np.ndarray]  # by the system's `name`, a row for each image
    settings: dict[str, Any]
    # Likewise: a digest of each image with its references, by which two runs find those they share.
    keys: dict[str, list[str]] = field(default_factory=dict)
    extra: list[str] = field(default_factory=list)  # plug-in metrics: the statistics' last columns

    def __post_init__(self) -> None:
        if "test_set" not in self.scores:
            self.scores = self.scores.assign(test_set="")

    def on_own_split(self) -> "Results":
        """Without the other test sets."""
        return replace(self, scores=self.scores[self.scores["test_set"] == ""])

    @property
    def swept(self) -> dict[str, str]:
        """The swept settings, which are columns of `scores`, each with its heading."""
        paths = _swept_settings(self.settings)
        names = [path.partition(".")[2] for path in paths]
        return {p: n if names.count(n) == 1 else p for p, n in zip(paths, names, strict=True)}

    def labels(self, rows: pd.DataFrame) -> dict[str, str]:
        """The columns that name a group of seeds in a table."""
        first = rows.iloc[0]
        labels = {name.title(): str(first[name]) for name in ("language", "shards", "embedding")}
        labels |= {"Recipe": unswept(first["recipe"])} | self.swept_values(rows)
        if self.scores["test_set"].any():
            labels["Test set"] = first["test_set"] or first["split"]
        return labels

    def swept_values(self, rows: pd.DataFrame) -> dict[str, str]:
        """Those of its columns that a sweep adds."""
        values = rows.iloc[0].dropna()
        return {heading: values.get(path, "–") for path, heading in self.swept.items()}

    def runs(self, rows: pd.DataFrame, extra: Sequence[str] = ()) -> list[np.ndarray]:
        """The statistics of the systems in `rows`: `COLUMNS`, and these plug-in metrics."""
        places = [[*COLUMNS, *self.extra].index(name) for name in [*COLUMNS, *extra]]
        return [self.statistics[name][:, places] for name in rows["name"]]

    def decimals(self, metric: str) -> int:
        """How many a table shows. A plug-in has units of its own, such as shares of 1."""
        largest = self.scores[metric].abs().max() if metric in self.extra else 100
        return 1 if largest >= 10 else 2 if largest > 1 else 3

    def groups(self) -> dict[tuple[Any, ...], pd.DataFrame]:
        """The rows of the cells that differ only in their seed."""
        return {key: rows for key, rows in self.scores.groupby(GROUP, sort=False)}  # noqa: C416

    def on_images(self, rows: pd.DataFrame, keys: list[str]) -> "Results":
        """The systems in `rows`, with their CIDEr and statistics on only these images."""
        statistics = {}
        for name in rows["name"]:
            places = {key: place for place, key in enumerate(self.keys[name])}
            statistics[name] = self.statistics[name][[places[key] for key in keys]]
        cider = [100 * run[:, COLUMNS.index("cider")].mean() for run in statistics.values()]
        return replace(self, scores=rows.assign(cider=cider), statistics=statistics)

    @classmethod
    def gather(cls, inputs: ReportInputs, entries: list[Entry], kind: str = "scores") -> "Results":
        """`kind` is the field of an entry that names its scores' folder."""
        meteor = read_json(inputs.meteor / "meteor.json") if inputs.meteor else {}
        rows, statistics, keys, extra = [], {}, {}, []
        for entry in entries:
            folder = getattr(entry, kind) / inputs.split
            if not folder.exists():  # no human row where an image has one reference
                continue
            images = read_jsonl(folder / "images.jsonl")
            extra = [*images[0].get("metrics", {})]
            statistics[entry.name] = np.array(
                [[*image["statistics"], *(image["metrics"][n] for n in extra)] for image in images]
            )
            keys[entry.name] = [digest([i["image"], sorted(i["references"])])[:10] for i in images]
            row = _describe(inputs, entry) | read_json(folder / "scores.json")
            if entry.system == "outside":
                row["missing"] = sum(not image["caption"].strip() for image in images)
            if entry.similarity and kind == "scores":
                row |= read_json(entry.similarity / "similarity.json")
            if found := meteor.get(getattr(entry, kind).name):
                row |= found["scores"] | {"signature": f"{row['signature']}|{found['signature']}"}
            for metric, (low, high) in intervals([statistics[entry.name]], extra=extra).items():
                row |= {f"{metric}_low": low, f"{metric}_high": high}
            if kind == "scores" and (rated := entry.rightness(inputs.split)):
                row |= {"right": rated.percent, "rated": len(rated.marks), "ratings": rated.label()}
                row["right_low"], row["right_high"] = rated.interval()
            rows.append(row)
        scores = pd.DataFrame(rows)
        others = [name for name in [*scores, "meteor_own"] if name not in LEADING]
        # A newer column goes last, so that the others keep their places.
        optional = ["test_set", *_swept_settings(inputs.settings), *_with_bounds(extra)]
        optional.append("near_duplicates")
        trailing = sorted(
            dict.fromkeys(others),
            key=lambda name: (name in optional, name in _NEWER, name in _PROSE),
        )
        scores = scores.reindex(columns=[*LEADING, *trailing])
        return cls(scores, statistics, inputs.settings, keys, extra)

    def save(self, folder: Path) -> None:
        """Write the three files that `load` reads."""
        write_json(folder / SETTINGS, {"format": FORMAT, "settings": self.settings})
        unused = ["system"] if self.scores["test_set"].any() else ["system", "test_set"]
        decimals = dict.fromkeys(self.scores, 2) | dict.fromkeys(_with_bounds(self.extra), 4)
        write_frame(folder / SCORES, self.scores.drop(columns=unused), decimals)
        frames = {
            name: pd.DataFrame(rows, columns=[*COLUMNS, *self.extra]).assign(key=self.keys[name])
            for name, rows in self.statistics.items()
        }
        per_image = pd.concat(frames, names=["name", "image"])[[*COLUMNS[1:], "key", *self.extra]]
        text = per_image.droplevel("image").to_csv(float_format="%.4g", lineterminator="\n")
        write_bytes(folder / PER_IMAGE, gzip.compress(text.encode(), mtime=0))

    @classmethod
    def load(cls, read: Callable[[str], bytes], place: str) -> "Results":
        """`read` gives a results file by its name, from a folder or from git."""
        try:
            stored = json.loads(read(SETTINGS))
            check_format(Path(place, SETTINGS), stored, FORMAT)
            # Norwegian's `no` and Min Nan's `nan` are languages, and a digest may be all digits.
            swept = _swept_settings(stored["settings"])
            texts = dict.fromkeys(["language", "recipe", "references", "test_set", *swept], str)
            scores = pd.read_csv(
                io.BytesIO(read(SCORES)), dtype=texts, keep_default_na=False, na_values=[""]
            )
            content = io.BytesIO(gzip.decompress(read(PER_IMAGE)))
            per_image = pd.read_csv(content, dtype={"key": str}).assign(images=1)
            groups = dict(list(per_image.groupby("name")))
            extra = [*per_image.columns.drop([*COLUMNS, "name", "key"], errors="ignore")]
            statistics = {n: groups[n][[*COLUMNS, *extra]].to_numpy(float) for n in scores["name"]}
            keys = {name: rows["key"].tolist() for name, rows in groups.items() if "key" in rows}
            if missing := {*LEADING, "references", "signature", "split", "dev_cider"} - {*scores}:
                raise KeyError(*sorted(missing))
            return cls(scores.fillna({"test_set": ""}), statistics, stored["settings"], keys, extra)
        except (ValueError, KeyError, EOFError, gzip.BadGzipFile) as error:
            raise DidascaliaError(
                f"{place}: {SETTINGS}, {SCORES} or {PER_IMAGE} is not as didascalia wrote it "
                f"({error!r}). Run `snakemake` to write them again."
            ) from None


_PROSE = ("name", "data", "split", "encoder", "translator", "references", "signature")
_NEWER = {"precision", "repeating", "cut", "borrowed", "alignment", "similarity"}
_NEWER |= {"right", "right_low", "right_high", "rated", "ratings"}


def _swept_settings(settings: dict[str, Any]) -> list[str]:
    sweeps = (block.get("sweep", {}) for block in settings.get("grid", []))
    return list(dict.fromkeys(path for sweep in sweeps for path in sweep))


def _with_bounds(metrics: list[str]) -> list[str]:
    return [name + end for name in metrics for end in ("", "_low", "_high")]


def _describe(inputs: ReportInputs, entry: Entry) -> dict[str, Any]:
    language = {language.code: language for language in inputs.languages}[entry.cell["language"]]
    row = entry.cell | {"system": entry.system, "name": entry.name, "data": inputs.data}
    row |= {"split": inputs.split, "encoder": entry.networks(), "test_set": entry.test_set}
    row |= entry.swept | ({"near_duplicates": inputs.overlap} if inputs.overlap else {})
    row["translator"] = entry.translator or language.translator
    if entry.model:
        row |= {"pairs": entry.history["pairs"], "epochs": entry.history["kept_epoch"]}
        row |= {name: entry.history.get(name) for name in ("precision", "borrowed", "alignment")}
        decoded = entry.signals()
        row["cut"] = 100 * len(decoded["cut"]) / len(decoded["signals"])
        on_own_split = next(model for model in inputs.models if model.cell == entry.cell)
        row["dev_cider"] = on_own_split.figures("dev")["cider"]
        coverage = (
            read_json(entry.vectors / "coverage.json")["coverage"] if entry.vectors else np.nan
        )
        row["vector_coverage"] = 100 * coverage
    return row


def write_frame(path: Path, frame: pd.DataFrame, decimals: int | dict[Any, int] = 2) -> None:
    """Write rounded figures as CSV that is safe in a spreadsheet."""
    cells = frame.round(decimals).astype(object).where(frame.notna(), "")
    write_text(path, csv_text([frame.columns, *cells.itertuples(index=False)]))
