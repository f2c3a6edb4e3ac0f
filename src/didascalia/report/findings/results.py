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
from didascalia.evaluation.bootstrap import COLUMNS
from didascalia.report.findings.entries import CELL
from didascalia.report.findings.migrations import upgraded_settings
from didascalia.storage.files import check_format, write_bytes, write_json, write_text
from didascalia.storage.spreadsheets import csv_text, unguarded

SETTINGS, SCORES, PER_IMAGE, FORMAT = "settings.json", "scores.csv", "per_image.csv.gz", 2
GROUP = [*CELL[:-1], "test_set"]  # cells that differ only in their seed
LEADING = [*CELL, "pairs", "bleu4", "meteor", "rouge_l", "cider"]


@dataclass
class Results:
    """The scores of several systems, and the statistics from which they can be resampled."""

    scores: pd.DataFrame  # a row for each system
    statistics: dict[str, np.ndarray]  # by the system's `name`, a row for each image
    settings: dict[str, Any]
    # By `name`, a digest of each image and its references. It finds the images that two runs share.
    keys: dict[str, list[str]] = field(default_factory=dict)
    extra: list[str] = field(default_factory=list)  # plug-in metrics: the statistics' last columns

    def __post_init__(self) -> None:
        usual = {"system": "model", "test_set": ""}  # which scores.csv leaves out
        self.scores = self.scores.assign(**{k: v for k, v in usual.items() if k not in self.scores})

    def on_own_split(self) -> "Results":
        """These results without those on other test sets."""
        return replace(self, scores=self.scores[self.scores["test_set"] == ""])

    @property
    def swept(self) -> list[str]:
        """The swept settings, which are columns of `scores`."""
        return _swept_settings(self.settings)

    def runs(self, rows: pd.DataFrame, extra: Sequence[str] = ()) -> list[np.ndarray]:
        """The statistics of the systems in `rows`: `COLUMNS`, and these plug-in metrics."""
        places = [[*COLUMNS, *self.extra].index(name) for name in [*COLUMNS, *extra]]
        return [self.statistics[name][:, places] for name in rows["name"]]

    def groups(self) -> list[pd.DataFrame]:
        """The rows of the cells that differ only in their seed."""
        return [rows for _, rows in self.scores.groupby(GROUP, sort=False)]

    def on_images(self, rows: pd.DataFrame, keys: list[str]) -> "Results":
        """The systems in `rows`, with their CIDEr and statistics on only these images."""
        statistics = {}
        for name in rows["name"]:
            places = {key: place for place, key in enumerate(self.keys[name])}
            statistics[name] = self.statistics[name][[places[key] for key in keys]]
        cider = [100 * run[:, COLUMNS.index("cider")].mean() for run in statistics.values()]
        return replace(self, scores=rows.assign(cider=cider), statistics=statistics)

    def save(self, folder: Path) -> None:
        """Write the three files that `load` reads."""
        write_json(folder / SETTINGS, {"format": FORMAT, "settings": self.settings})
        unused = ["system"] if self.scores["test_set"].any() else ["system", "test_set"]
        write_frame(folder / SCORES, self.scores.drop(columns=unused))
        frames = {
            name: pd.DataFrame(rows, columns=[*COLUMNS, *self.extra]).assign(key=self.keys[name])
            for name, rows in self.statistics.items()
        }
        per_image = pd.concat(frames, names=["name", "image"])[[*COLUMNS[1:], "key", *self.extra]]
        text = per_image.droplevel("image").to_csv(float_format="%.9g", lineterminator="\n")
        write_bytes(folder / PER_IMAGE, gzip.compress(text.encode(), mtime=0))

    @classmethod
    def open(cls, folder: Path) -> "Results":
        """The results in a folder."""
        if not (folder / SETTINGS).exists():
            raise DidascaliaError(
                f"{folder} has no {SETTINGS}. Name a folder such as results/demo."
            )
        return cls.load(lambda name: (folder / name).read_bytes(), str(folder))

    @classmethod
    def load(cls, read: Callable[[str], bytes], place: str) -> "Results":
        """`read` gives a results file by its name, from a folder or from git."""
        try:
            stored = json.loads(read(SETTINGS))
            check_format(Path(place, SETTINGS), stored, FORMAT)
            scores = read_frame(read(SCORES), stored["settings"])
            content = io.BytesIO(gzip.decompress(read(PER_IMAGE)))
            per_image = pd.read_csv(content, dtype={"key": str}).assign(images=1)
            groups = dict(list(per_image.groupby("name")))
            extra = [*per_image.columns.drop([*COLUMNS, "name", "key"], errors="ignore")]
            statistics = {n: groups[n][[*COLUMNS, *extra]].to_numpy(float) for n in scores["name"]}
            keys = {name: rows["key"].tolist() for name, rows in groups.items() if "key" in rows}
            if missing := {*LEADING, "references", "signature", "split", "dev_cider"} - {*scores}:
                raise KeyError(*sorted(missing))
            return cls(scores, statistics, upgraded_settings(stored), keys, extra)
        except (ValueError, KeyError, EOFError, gzip.BadGzipFile) as error:
            raise DidascaliaError(
                f"{place}: {SETTINGS}, {SCORES} or {PER_IMAGE} is not as didascalia wrote it "
                f"({error!r}). Run `snakemake` to write them again."
            ) from None


def _swept_settings(settings: dict[str, Any]) -> list[str]:
    sweeps = (block.get("sweep", {}) for block in settings.get("grid", []))
    return list(dict.fromkeys(path for sweep in sweeps for path in sweep))


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Write figures in full, as CSV that is safe in a spreadsheet."""
    cells = frame.astype(object).where(frame.notna(), "")
    write_text(path, csv_text([frame.columns, *cells.itertuples(index=False)]))


def read_frame(content: bytes, settings: dict[str, Any]) -> pd.DataFrame:
    """Read a file of `write_frame`. The study's `settings` name its swept columns."""
    # Norwegian's `no` and Min Nan's `nan` are languages, and a digest may be all digits.
    texts = ["language", "recipe", "references", "test_set", "encoder", *_swept_settings(settings)]
    options = {"dtype": dict.fromkeys(texts, str), "keep_default_na": False, "na_values": [""]}
    frame = pd.read_csv(io.BytesIO(content), **options).fillna({"test_set": ""})
    return frame.map(lambda cell: unguarded(cell) if isinstance(cell, str) else cell)
