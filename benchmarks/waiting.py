"""Whole commands from empty caches, by the wall clock, on one core."""

import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.collection import MODELS, photographs

FIRST_RELEASE = "57aba00"
CELL = ["language", "shards", "embedding", "recipe", "seed"]
SCORES = ["bleu4", "meteor", "rouge_l", "cider", "chrf", "dev_cider"]
# The first release's `init` chose this recipe.
FRUGAL = """\
study: s
studies:
  s:
    source: {kind: shapes, train_images: 20, held_out_images: 8}
    corpus: {shard_size: 40}
    recipes: {frugal: {training: {min_updates: 0}}}
    score: {meteor: false}
    grid: [{languages: [en], shards: [1], recipes: [frugal]}]
"""
TO_QUALITY = """\
study: ours
studies:
  baseline:
    source: {kind: flickr8k}
    recipes: {paper: {encoder: {name: timm/resnet50.a1_in1k}}}
    score: {split: dev, meteor: false}
    grid: {languages: en, shards: 10, recipes: paper}
  ours:
    source: {kind: flickr8k}
    corpus: {shard_size: 1150}
    recipes:
      frugal:
        encoder: {bfloat16: auto}
        decoder: {dropout: 0.3}
        training: {epochs: 8, min_updates: 0, learning_rate: 0.004, bfloat16: auto}
    score: {split: dev, meteor: false}
    grid: {languages: en, shards: 1, recipes: frugal, seeds: SEEDS}
"""


class Checkout:
    """One commit's files in a folder, with a cache of their own. Downloaded models are shared."""

    def __init__(self, commit: str, folder: Path) -> None:
        archive = subprocess.check_output(["git", "archive", commit, ":!results"])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        self.folder, self.cache = folder, folder / "cache"

    def seconds(self, *command: object) -> float:
        own = {"PYTHONPATH": self.folder / "src", "DIDASCALIA_CACHE": self.cache}
        started = time.perf_counter()
        subprocess.run(
            [*map(str, command)],
            cwd=self.folder,
            env=os.environ | {name: str(path) for name, path in own.items()},
            check=True,
            capture_output=True,
        )
        return round(time.perf_counter() - started, 1)

    def run(self, study: str, params: str | None = None) -> float:
        if params:
            (self.folder / "params.yaml").write_text(params)
        return self.seconds("snakemake", "--cores", 1, "--config", f"study={study}")

    def scores(self, study: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"results/{study}/scores.csv", index_col=CELL).sort_index()


def _both(scratch: str) -> dict[str, Checkout]:
    commits = {"ours": "HEAD", "baseline": FIRST_RELEASE}
    return {side: Checkout(commit, Path(scratch, side)) for side, commit in commits.items()}


def _share(seconds: dict[str, float]) -> dict[str, Any]:
    share = round(seconds["ours"] / seconds["baseline"], 2)
    return {"share_of_time": share} | {side: {"seconds": each} for side, each in seconds.items()}


def demo() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        sides = _both(scratch)
        seconds = {side: each.run("demo") for side, each in sides.items()}
        ours, baseline = (each.scores("demo")[SCORES] for each in sides.values())
    return _share(seconds) | {"same_scores": ours.equals(baseline)}


def one_photograph() -> dict[str, Any]:
    """Ours is the English model of `flickr8k-aligned`. The baseline's is tiny, which favours it."""
    with tempfile.TemporaryDirectory() as scratch:
        sides, folder = _both(scratch), photographs(Path(scratch, "one"), 1)
        sides["baseline"].run("s", FRUGAL)
        models = {"ours": MODELS / "en", "baseline": "results/s/models/en"}
        command = sys.executable, "-m", "didascalia", "caption", folder, "--model"
        rounds = [[sides[s].seconds(*command, models[s]) for s in sides] for _ in range(6)]
    # The first round brings the weights into the system's cache.
    medians = map(statistics.median, zip(*rounds[1:], strict=True))
    return _share(dict(zip(sides, medians, strict=True)))


def photographs_to_quality() -> dict[str, Any]:
    """From Flickr8k's photographs to the results table. Our CIDEr is the mean of three seeds."""
    line: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for side in ("ours", "baseline"):
            checkout = Checkout("HEAD", Path(scratch, side))
            seconds = checkout.run(side, TO_QUALITY.replace("SEEDS", "1"))
            checkout.run(side, TO_QUALITY.replace("SEEDS", "[1, 2, 3]"))
            cider = round(checkout.scores(side)["cider"].mean(), 1)
            line[side] = {"seconds": seconds, "dev_cider": cider}
    return {"ratio": round(line["baseline"]["seconds"] / line["ours"]["seconds"], 1)} | line
