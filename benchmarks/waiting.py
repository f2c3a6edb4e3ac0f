"""Whole runs from empty caches, by the wall clock. Downloaded models are shared."""

import contextlib
import csv
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.measure import KEPT
from didascalia.data.sources import Coco
from didascalia.pipeline.outputs import TIMINGS
from didascalia.storage.files import read_json, remove_folder

INIT = "didascalia init mine --captions captions.csv --images photos --languages de"
INIT += " --translator google-t5/t5-small"  # the first walk's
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
    corpus: {shard_size: 400}
    recipes: {aligned: {encoder: {merge: 98}}}
    score: {split: dev, meteor: false}
    grid: {languages: en, shards: 1, recipes: aligned, seeds: SEEDS}
"""


def _snakemake(*options: object) -> list[tuple[float, str]]:
    """Each line that it prints, with the seconds since its start. It has a cache of its own."""
    own = os.environ | {"DIDASCALIA_CACHE": str(Path("../cache").resolve())}
    command, started = ["snakemake", *map(str, options)], time.perf_counter()
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=own, **piped) as run:
        lines = [(time.perf_counter() - started, line) for line in run.stdout]
    if run.returncode:
        raise RuntimeError("".join(line for _, line in lines))
    return [*lines, (time.perf_counter() - started, "")]


def _coco_collection() -> None:
    source = Coco(kind="coco", split="im2txt", only_translated=False, train_images=300)
    pairs = [(caption.image, caption.text) for caption in source.load()["train"]]
    Path("photos").mkdir()
    for path in source.photographs(sorted({image for image, _ in pairs})):
        shutil.copy(path, "photos")
    with Path("captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "caption"), *pairs])


def first_run() -> dict[str, Any]:
    """The first walk on two cores, which must be idle: how busy they are, and the time left."""
    remove_folder(folder := KEPT / "first-run")
    folder.mkdir(parents=True)
    with contextlib.chdir(folder):
        _coco_collection()
        subprocess.run(INIT.split(), check=True, capture_output=True)
    with contextlib.chdir(folder / "mine"):
        lines = _snakemake("--cores", 2)
        jobs = [file for file in Path("data/own", TIMINGS).rglob("*") if file.is_file()]
        busy, seconds = sum(read_json(job)["cpu_seconds"] for job in jobs), lines[-1][0]
        Path("../printed.txt").write_text("".join(f"{at:.0f} {line}" for at, line in lines))
    # The last half minute is left out, since a few seconds there are a large factor.
    said = [
        (60 * int(left[1]) + int(left[2])) / (seconds - at)
        for at, line in lines
        if seconds / 5 < at < seconds - 30 and (left := re.search(r"about (\d+):(\d+) left", line))
    ]
    return {
        "seconds": round(seconds),
        "processor_seconds": round(busy),
        "busy": round(busy / seconds / 2, 2),
        "time_left_over_truth": {"least": round(min(said), 2), "most": round(max(said), 2)},
    }


def photographs_to_quality() -> dict[str, Any]:
    """From Flickr8k to the results table, on one core. Our CIDEr is the mean of three seeds."""
    line: dict[str, Any] = {}
    for side in ("ours", "baseline"):
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["didascalia", "init", f"{scratch}/p"], check=True, capture_output=True)
            with contextlib.chdir(f"{scratch}/p"):
                runs = []
                for seeds in ("1", "[1, 2, 3]"):
                    Path("params.yaml").write_text(TO_QUALITY.replace("SEEDS", seeds))
                    runs.append(_snakemake("--cores", 1, "--config", f"study={side}"))
                cider = pd.read_csv(f"results/{side}/scores.csv")["cider"].mean()
        line[side] = {"seconds": round(runs[0][-1][0]), "dev_cider": round(cider, 1)}
    return {"ratio": round(line["baseline"]["seconds"] / line["ours"]["seconds"], 1)} | line
