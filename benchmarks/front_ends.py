"""What a person waits for at the prompt, and the time to a good captioner."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from didascalia.pipeline.outputs import replicate, verify
from didascalia.pipeline.plan import Plan
from didascalia.study.settings import load_study

PARAMS = """\
study: demo
studies:
  demo:
    source: {{kind: shapes}}
    corpus: {{shard_size: 40}}
    recipes:
      paper: {{encoder: {{name: pixels}}, decoder: {{width: 16}}, training: {{epochs: 1}}}}
    score: {{meteor: false}}
    grid: {{languages: en, shards: 1, recipes: paper, seeds: {seeds}}}
"""


def _wall_clock(*command: str, rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return round(statistics.median(times), 2)


def help_text() -> dict[str, Any]:
    return {"seconds": _wall_clock("didascalia", "--help", rounds=9)}


def nothing_to_do() -> dict[str, Any]:
    """One cell is computed, and its folders stand in for those of 59 more seeds."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _wall_clock("didascalia", "init", ".")
        Path("params.yaml").write_text(PARAMS.format(seeds=[1]))
        _wall_clock("snakemake")
        Path("params.yaml").write_text(PARAMS.format(seeds=[*range(1, 61)]))
        for job in Plan.of(*load_study()).jobs:
            if "seed" in job.folder.name and not job.folder.exists():
                replicate(next(job.folder.parent.glob("*-seed1.*")), job.folder)
        _wall_clock("dvc", "repro")
        return {
            "snakemake_seconds": _wall_clock("snakemake", rounds=3),
            "dvc_seconds": _wall_clock("dvc", "repro", rounds=3),
        }


def time_to_quality() -> dict[str, Any]:
    """Processor time as the jobs of the study `time-to-quality` recorded it, start-up included."""
    subprocess.run(["snakemake", "--config", "study=time-to-quality"], check=True)
    plan = Plan.of(*load_study("time-to-quality"))
    scores = pd.read_csv("results/time-to-quality/scores.csv")
    line: dict[str, Any] = {}
    for side, recipe in (("ours", "quick"), ("baseline", "paper")):
        line[side] = {"dev_cider": round(scores[scores["recipe"] == recipe]["cider"].mean(), 1)}
        decoded = [job for job in plan.phase("decode") if f"-{recipe}-seed" in job.folder.name]
        trained = [job.arguments["model"] for job in decoded]
        for phase, own in (("train", trained), ("decode", decoded)):
            seconds = statistics.mean(verify(job.folder)["cpu_seconds"] for job in own)
            line[side][f"{phase}_seconds"] = round(seconds, 1)
    return {
        "ratio": round(line["baseline"]["train_seconds"] / line["ours"]["train_seconds"], 1)
    } | line
