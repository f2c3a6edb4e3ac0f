"""Run one job from its Snakemake script, so that its output appears whole or not at all."""

import gc
import os
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock
from pydantic import validate_call

from didascalia.cache.identity import Unkeyed
from didascalia.data.translation.budget import Budget
from didascalia.errors import DidascaliaError, describe_error
from didascalia.pipeline import outputs
from didascalia.pipeline.keys import job_key
from didascalia.pipeline.provenance import provenance
from didascalia.progress import Progress, log, log_to
from didascalia.settings.plugins import describe_crash
from didascalia.settings.schema import Settings
from didascalia.storage.files import CHECKPOINT, write_json


class Job:
    """Inside `with Job(snakemake) as job:`, all output goes to the log, and so does a crash."""

    def __init__(self, snakemake: Any) -> None:
        self.snakemake, self.folder = snakemake, Path(snakemake.output[0])
        self.rule = self.folder.parent.name  # as we call it, though a module may rename it
        self.inputs, self.params = dict(snakemake.input.items()), dict(snakemake.params.items())
        self.home, self.label = self.folder.parents[2], outputs.job_label(self.folder)
        self.status, self.started = self.home / outputs.RUNNING / self.label, time.monotonic()

    def __enter__(self) -> "Job":
        log_to(Path(self.snakemake.log[0]), self.home / outputs.MESSAGES, self.label)
        Progress.status_file, Budget.ledger = self.status, self.home / outputs.SPENT
        gc.set_threshold(50_000)  # collecting amid torch's imports takes a sixth of their time
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        with suppress(OSError):  # a full disk
            self.status.unlink(missing_ok=True)
            if isinstance(error, DidascaliaError | OSError):
                log.error(describe_error(error))
            elif isinstance(error, Exception):
                traceback.print_exception(error)
                file = self.snakemake.log[0]
                if place := describe_crash(error):
                    log.error(f"A plug-in failed at {place}. The traceback is in {file}.")
                else:
                    log.error(f"didascalia crashed: {error!r}. Please report {file}.")
            sys.stdout.flush()
        os._exit(int(error is not None))  # tearing torch down would take half a second

    def run(self, stage: Callable[..., None]) -> None:
        """Call `stage` with the folder to fill, and those inputs and params that it names."""
        partial = outputs.aside(self.folder, outputs.PARTIAL)
        for folder in (partial.parent, self.status.parent, self.folder.parent):
            folder.mkdir(parents=True, exist_ok=True)
        self.status.touch()
        with FileLock(f"{partial}.lock"):
            # It exists if a job outlived a killed Snakemake.
            if self.folder.exists() or outputs.restore(self.folder):
                return
            self._follow_lock()
            for folder in self.snakemake.input:
                outputs.verify(Path(folder))
            self._check_key(partial)
            _clear(partial)
            validate_call(stage)(partial, **self._arguments(stage))
            self._check_key(partial)
            (partial / CHECKPOINT).unlink(missing_ok=True)
            made = provenance() | {"inputs": [*self.snakemake.input]}
            made["version"] = self.snakemake.params.version
            outputs.write_manifest(partial, made)
            timings = {
                "cpu_seconds": round(sum(os.times()[:4]), 1),  # with start-up and children
                "seconds": round(time.monotonic() - self.started, 1),
            }
            write_json(outputs.aside(self.folder, outputs.TIMINGS), timings)
            outputs.link_folder(partial, outputs.aside(self.folder, outputs.BACKUPS))
            partial.rename(self.folder)

    def _arguments(self, stage: Callable[..., None]) -> dict[str, Any]:
        given = self.inputs | self.params | {"cores": self.snakemake.threads}
        arguments = {}
        for name, parameter in signature(stage).parameters.items():
            if name in given:
                value = given[name].value if isinstance(given[name], Unkeyed) else given[name]
                # Snakemake has an empty list for an input that is absent.
                is_absent = value == [] and type(None) in get_args(parameter.annotation)
                arguments[name] = None if is_absent else value
        return arguments

    def _follow_lock(self) -> None:
        """Stop unless this machine can give what the key promises, and then compute that way."""
        for pin in (p for each in settings_in([*self.snakemake.params]) for p in each.needs()):
            if message := pin.mismatch():
                raise DidascaliaError(message)
        if compute := self.snakemake.params.get("compute"):
            compute.apply()

    def _check_key(self, partial: Path) -> None:
        if job_key(self.rule, self.inputs, self.params, memo={}) != self.snakemake.wildcards.key:
            shutil.rmtree(partial, ignore_errors=True)
            raise DidascaliaError(
                "A file or setting that this job reads changed during the run. Run it again."
            )


def settings_in(param: Any) -> list[Settings]:
    """The settings in a param, or in a list or `Unkeyed` of them."""
    if isinstance(param, list | Unkeyed):
        return [settings for item in param for settings in settings_in(item)]
    return [param] if isinstance(param, Settings) else []


def _clear(partial: Path) -> None:
    """Keep only the checkpoint of what a killed attempt left."""
    partial.mkdir(exist_ok=True)
    for left in partial.iterdir():
        if left.is_dir():
            shutil.rmtree(left)
        elif left.name != CHECKPOINT:
            left.unlink()
