"""Whole runs from empty caches, by the wall clock. Downloaded models are shared."""

import contextlib
import csv
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.measure import EVERY_CORE, KEPT, LAST_RELEASE, unpack
from didascalia.data.sources import Coco
from didascalia.pipeline.outputs import TIMINGS
from didascalia.storage.files import read_json, remove_folder

ON_TRANSFORMERS = "58da35b"  # the last commit whose SmolVLM was transformers'
INIT = "didascalia init mine --captions captions.csv --images photos --languages de"
INIT += " --translator google-t5/t5-small"  # the first walk's
GRID = """\
study: own
studies:
  own:
    source: {kind: flickr8k}
    skipgram: {words: 7000000}
    grid: {languages: en, shards: [1, 2], embeddings: [random, skipgram], recipes: paper}
"""
Environment = dict[str, str]


def snakemake(*options: str, environment: Environment = EVERY_CORE) -> list[tuple[float, str]]:
    """Each line that it prints, with the seconds since its start. It has a cache of its own."""
    own = environment | {"DIDASCALIA_CACHE": str(Path("../cache").resolve())}
    command, started = ["snakemake", *options, "--cores", "2"], time.perf_counter()
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=own, **piped) as run:
        lines = [(time.perf_counter() - started, line) for line in run.stdout]
    if run.returncode:
        raise RuntimeError("".join(line for _, line in lines))
    return [*lines, (time.perf_counter() - started, "")]


def first_run() -> dict[str, Any]:
    """The first walk: 300 photographs of COCO, in English and German."""

    def start(environment: Environment) -> None:
        source = Coco(kind="coco", split="im2txt", only_translated=False, train_images=300)
        pairs = [(caption.image, caption.text) for caption in source.load()["train"]]
        Path("photos").mkdir()
        for path in source.photographs(sorted({image for image, _ in pairs})):
            shutil.copy(path, "photos")
        with Path("captions.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("image", "caption"), *pairs])
        subprocess.run(INIT.split(), env=environment, check=True, capture_output=True)

    return _both("first-run", start, ON_TRANSFORMERS)


def paper_grid() -> dict[str, Any]:
    """The paper's recipe on Flickr8k's English, at 1 and 2 shards, with and without skip-gram."""

    def start(environment: Environment) -> None:
        init = ["didascalia", "init", "mine"]
        subprocess.run(init, env=environment, check=True, capture_output=True)
        Path("mine/params.yaml").write_text(GRID)

    return _both("paper-grid", start, LAST_RELEASE)


def _both(name: str, start: Callable[[Environment], None], commit: str) -> dict[str, Any]:
    line: dict[str, Any] = {}
    older = EVERY_CORE | {"PYTHONPATH": str(unpack(commit) / "src")}
    for side, environment in (("ours", EVERY_CORE), ("baseline", older)):
        remove_folder(folder := KEPT / name / side)
        folder.mkdir(parents=True)
        with contextlib.chdir(folder):
            start(environment)
        with contextlib.chdir(folder / "mine"):
            line[side] = _timed(snakemake(environment=environment))
    return {"ratio": round(line["baseline"]["seconds"] / line["ours"]["seconds"], 2)} | line


def _timed(lines: list[tuple[float, str]]) -> dict[str, Any]:
    """Where the run's time went, and how true its estimates were."""
    seconds, by_rule = lines[-1][0], Counter[str]()
    for job in Path("data/own", TIMINGS).glob("*/*/*"):
        by_rule[job.parent.name] += read_json(job)["cpu_seconds"]
    # The last half minute is left out, since a few seconds there are a large factor.
    said = [
        (60 * int(left[1]) + int(left[2])) / (seconds - at)
        for at, line in lines
        if seconds / 5 < at < seconds - 30 and (left := re.search(r"about (\d+):(\d+) left", line))
    ]
    return {
        "seconds": round(seconds),
        "busy": round(by_rule.total() / seconds / 2, 2),
        "processor_seconds": {rule: round(spent) for rule, spent in by_rule.most_common(7)},
        "time_left_over_truth": [round(pick(said, default=1), 2) for pick in (min, max)],
        "cider": pd.read_csv("results/own/scores.csv")["cider"].round(1).tolist(),
    }
