"""Time contenders in turns, each in a process of its own so that its peak memory is its own."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.data.sources.scenes import Scene

Work = Callable[[], Any]
Contender = Callable[[], Work]  # prepares, untimed, and returns what is timed
_work: Work
KEPT = Path("data/benchmarks").absolute()  # what a line leaves to be looked at
LAST_RELEASE = "5fc9c63"
EVERY_CORE = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
GO_BETWEEN = """\
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Timing(NamedTuple):
    seconds: float  # the median round's, by the wall clock
    peak_mb: int
    result: Any  # the last round's

    def rate(self, amount: float, unit: str) -> dict[str, float]:
        return {f"{unit}_per_second": round(amount / self.seconds, 1), "peak_mb": self.peak_mb}


def in_turns(contenders: dict[str, Contender], rounds: int = 3) -> dict[str, Timing]:
    rounds_of: dict[str, list[Timing]] = {name: [] for name in contenders}
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for name in contenders
        }
        for name, pool in pools.items():
            pool.submit(_prepare, contenders[name]).result()
        for _ in range(rounds):
            for name, pool in pools.items():
                rounds_of[name].append(pool.submit(_round).result())
    return {
        name: own[-1]._replace(seconds=statistics.median(each.seconds for each in own))
        for name, own in rounds_of.items()
    }


def beside(timings: dict[str, Timing], amount: float, unit: str) -> dict[str, Any]:
    """A line of the results. `ratio` is how many times quicker ours is than the baseline."""
    ratio = round(timings["baseline"].seconds / timings["ours"].seconds, 2)
    return {"ratio": ratio} | {name: each.rate(amount, unit) for name, each in timings.items()}


def command_cost(*command: object) -> dict[str, float]:
    """A command's time by the wall clock, start-up included, and its peak memory."""
    # Through a small go-between, since Linux counts a parent's peak as its child's too.
    between = [sys.executable, "-c", GO_BETWEEN, *map(str, command)]
    printed = subprocess.check_output(between, env=EVERY_CORE)
    seconds, kilobytes = map(float, printed.split())
    return {"seconds": round(seconds, 1), "peak_mb": round(kilobytes / 1024)}


def drawn_photographs(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        Scene.named(str(number)).draw().resize((640, 480)).save(folder / f"{number}.jpg")
    return folder


def unpack(commit: str) -> Path:
    """A folder with that commit's files. Its `src/` goes on the PYTHONPATH of a baseline."""
    if not (folder := KEPT / commit).exists():
        folder.mkdir(parents=True)
        archive = subprocess.check_output(
            ["git", "archive", commit], cwd=Path(__file__).parent.parent
        )
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    return folder


def _prepare(contender: Contender) -> None:
    global _work
    _work = contender()


def _round() -> Timing:
    started = time.perf_counter()
    result = _work()
    seconds = time.perf_counter() - started
    return Timing(seconds, _peak_mb(), result)


def _peak_mb() -> int:
    """Linux's getrusage remembers the parent's peak, so its own figure is asked for first."""
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20  # macOS counts bytes
