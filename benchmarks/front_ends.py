"""What a person waits for at the prompt."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from didascalia.pipeline.listing import list_outputs
from didascalia.pipeline.outputs import link_folder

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
        for output in list_outputs().folders:
            if "seed" in output.name and not output.exists():
                link_folder(next(output.parent.glob("*-seed1.*")), output)
        _wall_clock("dvc", "repro")
        line = {
            "snakemake_seconds": _wall_clock("snakemake", rounds=3),
            "dvc_seconds": _wall_clock("dvc", "repro", rounds=3),
        }
        Path("params.yaml").write_text(PARAMS.format(seeds=[*range(1, 601)]))
        return line | {"dry_run_of_600_cells_seconds": _wall_clock("snakemake", "-n", rounds=3)}
