"""A study's scores as data: what is stored in results/, and what tables are made from."""

import gzip
import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from didascalia.evaluation.bootstrap import COLUMNS, intervals
from didascalia.evaluation.report.entries import CELL, Entry, ReportInputs
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import (
    check_format,
    digest,
    read_json,
    read_jsonl,
    write_bytes,
    write_json,
    write_text,
)
from didascalia.utils.spreadsheets import csv_text

SETTINGS, SCORES, PER_IMAGE, FORMAT = "settings.json", "scores.csv", "per_image.csv.gz", 1
GROUP = CELL[:-1]  # cells that differ only in their seed
LEADING = [*CELL, "pairs", "bleu4", "meteor", "rouge_l", "cider"]


@dataclass
class Results:
    """The scores of several systems, and the statistics from which they can be resampled."""

    scores: pd.DataFrame  # a row for each system
    statistics: dict[str, np.ndarray]  # by the system's `name`, a row for each image
    settings: dict[str, Any]
    # Likewise: a digest of each image with its references, by which two runs find those they share.
    keys: dict[str, list[str]] = field(default_factory=dict)

    def runs(self, rows: pd.DataFrame) -> list[np.ndarray]:
        """The statistics of the systems in `rows`."""
        return [self.statistics[name] for name in rows["name"]]

    def groups(self) -> dict[tuple[Any, ...], pd.DataFrame]:
        """The rows of the cells that differ only in their seed."""
        return {key: rows for key, rows in self.scores.groupby(GROUP, sort=False)}  # noqa: C416

    def on_images(self, rows: pd.DataFrame, keys: list[str]) -> "Results":
        """The systems in `rows`, with their CIDEr and statistics on only these images."""
        statistics = {}
        for name in rows["name"]:
            places = {key: place for place, key in enumerate(self.keys[name])}
            statistics[name] = self.statistics[name][[places[key] for key in keys]]
        cider = [100 * own[:, -1].mean() for own in statistics.values()]
        return Results(rows.assign(cider=cider), statistics, self.settings)

    @classmethod
    def gather(cls, inputs: ReportInputs, entries: list[Entry], kind: str = "scores") -> "Results":
        """`kind` is the field of an entry that names its scores' folder."""
        meteor = read_json(inputs.meteor / "meteor.json") if inputs.meteor else {}
        rows, statistics, keys = [], {}, {}
        for entry in entries:
            folder = getattr(entry, kind) / inputs.split
            if not folder.exists():  # no human row where an image has one reference
                continue
            images = read_jsonl(folder / "images.jsonl")
            statistics[entry.name] = np.array([image["statistics"] for image in images])
            keys[entry.name] = [digest([i["image"], sorted(i["references"])])[:10] for i in images]
            row = _describe(inputs, entry) | read_json(folder / "scores.json")
            if entry.system == "outside":
                row["missing"] = sum(not image["caption"].strip() for image in images)
            if entry.similarity and kind == "scores":
                row |= read_json(entry.similarity / "similarity.json")
            if found := meteor.get(getattr(entry, kind).name):
                row |= found["scores"] | {"signature": f"{row['signature']}|{found['signature']}"}
            for metric, (low, high) in intervals([statistics[entry.name]]).items():
                row |= {f"{metric}_low": low, f"{metric}_high": high}
            if kind == "scores" and (rated := entry.rightness(inputs.split)):
                row |= {"right": rated.percent, "rated": len(rated.marks), "ratings": rated.label()}
                row["right_low"], row["right_high"] = rated.interval()
            rows.append(row)
        scores = pd.DataFrame(rows)
        others = [name for name in [*scores, "meteor_own"] if name not in LEADING]
        # A newer column goes last, so that the others keep their places.
        trailing = sorted(dict.fromkeys(others), key=lambda name: (name in _NEWER, name in _PROSE))
        return cls(scores.reindex(columns=[*LEADING, *trailing]), statistics, inputs.settings, keys)

    def save(self, folder: Path) -> None:
        """Write the three files that `load` reads."""
        write_json(folder / SETTINGS, {"format": FORMAT, "settings": self.settings})
        write_frame(folder / SCORES, self.scores.drop(columns="system"))
        frames = {
            name: pd.DataFrame(rows, columns=COLUMNS).assign(key=self.keys[name])
            for name, rows in self.statistics.items()
        }
        per_image = pd.concat(frames, names=["name", "image"]).drop(columns="images")
        text = per_image.droplevel("image").to_csv(float_format="%.4g", lineterminator="\n")
        write_bytes(folder / PER_IMAGE, gzip.compress(text.encode(), mtime=0))

    @classmethod
    def load(cls, read: Callable[[str], bytes], place: str) -> "Results":
        """`read` gives a results file by its name, from a folder or from git."""
        try:
            stored = json.loads(read(SETTINGS))
            check_format(Path(place, SETTINGS), stored, FORMAT)
            # Norwegian's `no` and Min Nan's `nan` are languages, and a digest may be all digits.
            texts = dict.fromkeys(("language", "recipe", "references"), str)
            scores = pd.read_csv(
                io.BytesIO(read(SCORES)), dtype=texts, keep_default_na=False, na_values=[""]
            )
            content = io.BytesIO(gzip.decompress(read(PER_IMAGE)))
            per_image = pd.read_csv(content, dtype={"key": str}).assign(images=1)
            groups = dict(list(per_image.groupby("name")))
            statistics = {n: groups[n][[*COLUMNS]].to_numpy(float) for n in scores["name"]}
            keys = {name: own["key"].tolist() for name, own in groups.items() if "key" in own}
            shown = scores[[*LEADING, "name", "references", "signature"]]
            return cls(shown, statistics, stored["settings"], keys)
        except (ValueError, KeyError, EOFError, gzip.BadGzipFile) as error:
            raise DidascaliaError(
                f"{place}: {SETTINGS}, {SCORES} or {PER_IMAGE} is not as didascalia wrote it "
                f"({error!r}). Run `snakemake` to write them again."
            ) from None


_PROSE = ("name", "data", "split", "encoder", "translator", "references", "signature")
_NEWER = {"precision", "repeating", "cut", "borrowed", "alignment", "similarity"}
_NEWER |= {"right", "right_low", "right_high", "rated", "ratings"}


def _describe(inputs: ReportInputs, entry: Entry) -> dict[str, Any]:
    language = next(each for each in inputs.languages if each.code == entry.cell["language"])
    row = entry.cell | {"system": entry.system, "name": entry.name, "data": inputs.data}
    row |= {"split": inputs.split, "encoder": entry.networks()}
    row["translator"] = entry.translator or language.translator
    if entry.model:
        row |= {"pairs": entry.history["pairs"], "epochs": entry.history["kept_epoch"]}
        row |= {name: entry.history.get(name) for name in ("precision", "borrowed", "alignment")}
        decoded = entry.signals()
        row["cut"] = 100 * len(decoded["cut"]) / len(decoded["signals"])
        row["dev_cider"] = entry.figures("dev")["cider"]
        coverage = (
            read_json(entry.vectors / "coverage.json")["coverage"] if entry.vectors else np.nan
        )
        row["vector_coverage"] = 100 * coverage
    return row


def write_frame(path: Path, frame: pd.DataFrame, decimals: int = 2) -> None:
    """Write rounded figures as CSV that is safe in a spreadsheet."""
    cells = frame.round(decimals).astype(object).where(frame.notna(), "")
    write_text(path, csv_text([frame.columns, *cells.itertuples(index=False)]))
