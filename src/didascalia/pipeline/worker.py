"""Do one job: `python -m didascalia.pipeline.worker FOLDER LOG`, as the rules call it."""

import logging
import os
import shutil
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import validate_call

from didascalia.errors import DidascaliaError, exit_status
from didascalia.files import CHECKPOINT, read_json
from didascalia.pipeline.code import code_digest
from didascalia.pipeline.outputs import (
    FAILURES,
    ORDERS,
    PARTIAL,
    TWINS,
    aside,
    replicate,
    seal,
    verify,
)
from didascalia.pipeline.provenance import provenance
from didascalia.progress import log


def work(folder: Path, order: dict[str, Any]) -> None:
    module, _, function = order["function"].rpartition(".")
    if code_digest(module) != order["code"]:
        raise DidascaliaError("didascalia's code changed during this run. Start the run again.")
    # Built aside and then renamed, so that a folder which exists is finished.
    partial = aside(folder, PARTIAL)
    partial.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{partial}.lock"):
        if folder.exists():  # by a worker that outlived a killed Snakemake
            return
        for each, parts in order["inputs"].items():
            verify(Path(each), parts)
        _clear(partial)
        stage = getattr(import_module(f"didascalia.{module}"), function)
        validate_call(stage)(partial, **order["arguments"])
        (partial / CHECKPOINT).unlink(missing_ok=True)
        seconds = round(sum(os.times()[:4]), 1)  # of processor time, with start-up and children
        seal(partial, provenance() | {"cpu_seconds": seconds, "inputs": [*order["inputs"]]})
        replicate(partial, aside(folder, TWINS))
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial.rename(folder)


def _clear(partial: Path) -> None:
    partial.mkdir(exist_ok=True)
    for left in partial.iterdir():
        if left.name != CHECKPOINT:
            shutil.rmtree(left) if left.is_dir() else left.unlink()


def main(folder: Path, log_file: Path) -> int:
    home, label = folder.parents[2], f"{folder.parent.name} {folder.stem}"

    def attempt() -> None:
        terminal = logging.StreamHandler()
        terminal.setLevel(logging.INFO)
        terminal.setFormatter(logging.Formatter(f"[{label}] %(message)s"))
        log.addHandler(terminal)
        log.addHandler(logging.FileHandler(log_file, encoding="utf-8"))
        log.setLevel(logging.DEBUG)
        log.propagate = logging.raiseExceptions = False  # a full disk is reported once, below
        orders = read_json(home / ORDERS)
        work(folder, orders[str(folder)])
        log.info(f"done ({sum(map(os.path.exists, orders))} of {len(orders)})")

    def complain(message: str) -> None:
        line = f"error in {label}: {message}\n"
        sys.stderr.write(line)
        for path in (log_file, home / FAILURES):
            with suppress(OSError), path.open("a", encoding="utf-8") as file:
                file.write(line)

    return exit_status(attempt, complain)


if __name__ == "__main__":
    status = main(Path(sys.argv[1]), Path(sys.argv[2]))
    sys.stderr.flush()
    os._exit(status)  # all is on disk, and tearing torch down takes half a second
