"""One study's part of a run of Snakemake: its lock, its warnings and its display."""

import os
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from didascalia.models.compute import device_kind
from didascalia.pipeline.display import Display
from didascalia.pipeline.inputs import missing_inputs
from didascalia.pipeline.job import settings_in
from didascalia.pipeline.keys import Graph
from didascalia.pipeline.lock_file import save_lock
from didascalia.pipeline.outputs import (
    BACKUPS,
    PARTIAL,
    SPENT,
    aside,
    discard,
    job_label,
    link_folder,
    lock_study,
    phase_of,
)
from didascalia.pipeline.plan.estimate import Estimate, measured_size
from didascalia.pipeline.plan.folders import Folders
from didascalia.pipeline.time_left import TimedJob
from didascalia.settings.machine import cap_instructions
from didascalia.storage.files import CHECKPOINT

TORCH_PHASES = ("features", "train", "decode")


class Run:
    """The workflow hands it Snakemake's jobs before they start."""

    def __init__(self, folders: Folders, graph: Graph) -> None:
        self.plan, self.graph, self.home = folders.plan, graph, Path("data", folders.plan.name)
        self.estimate = Estimate(self.plan, partial(measured_size, folders))
        self.can_cap = cap_instructions(self.plan.compute.instructions)
        self.display: Display | None = None
        self.admitted: set[Path] = set()

    def admit(
        self, jobs: list[Any], forced: frozenset[str], threads: int, is_local: bool
    ) -> list[Path]:
        """Make ready for these jobs, and give the folders that are really to be computed."""
        keyed = {Path(p): job for job in jobs for p in job.output if p in self.graph.inputs}
        new = {folder: job for folder, job in keyed.items() if folder not in self.admitted}
        self.admitted.update(new)
        if not self.display:
            self.lock, self.display = lock_study(self.home), Display(self.home, threads)
            if "DVC_STAGE" not in os.environ:  # DVC's stages are one run, which `plan` begins
                (self.home / SPENT).unlink(missing_ok=True)
        save_lock(self.plan.lock)
        if again := [folder for folder in new if self.graph.is_forced(str(folder), forced)]:
            discard(self.home, again)
        # Snakemake also redoes a finished job whose input is missing. That job restores its backup.
        for folder in [folder for folder in new if folder.exists()]:
            link_folder(folder, aside(folder, BACKUPS))
            del new[folder]
        for message in self.warnings([*new]):
            print(f"warning: {message}", file=sys.stderr)
        if not is_local:  # a cluster's compute nodes often have no network
            params = [[*job.params] for folder, job in new.items() if phase_of(folder) != "report"]
            for settings in {id(each): each for each in settings_in(params)}.values():
                settings.download_models()
        self.display.watch({folder: self._timed(folder, job) for folder, job in new.items()})
        return [*new]

    def warnings(self, scheduled: Sequence[Path] = ()) -> list[str]:
        """Where this machine differs from the lock, or lacks one of the user's files."""
        plan = self.plan
        warnings = [*dict.fromkeys(plan.news + missing_inputs(plan.study)), *plan.lock.mismatches()]
        if scheduled and not self.can_cap:
            warnings.append(
                f"This processor has no {plan.compute.instructions}, and rounds its own way."
            )
        is_left_open = plan.study.compute.device == "auto" and plan.compute.device == "cpu"
        needs_torch = any(phase_of(folder) in TORCH_PHASES for folder in scheduled)
        if is_left_open and needs_torch and device_kind() == "cuda":
            warnings.append(
                "params.lock has `device: cpu`, so the GPU stays idle. To use it, run "
                f"`didascalia lock --study {plan.name} --update device`."
            )
        return warnings

    def finish(self, succeeded: bool, any_failed: bool) -> None:
        """Say the errors again, below Snakemake's own report. A shared reason is said once."""
        if not self.display:
            return
        self.display.close()
        errors = {message.partition("] ")[2]: message for message in self.display.errors}
        lines = [f"error: {message}" for message in errors.values()]
        if any_failed and not lines:
            logs = f"logs/{self.plan.name}/"
            lines = [f"If no error is above, memory or disk space may have run out. See {logs}."]
        if not succeeded:
            print("", *lines, "Finished jobs are kept.", sep="\n", file=sys.stderr)

    def _timed(self, folder: Path, job: Any) -> TimedJob:
        rule, w = folder.parent.name, job.wildcards
        workers = max(1, job.threads // self.plan.compute.threads)

        @cache
        def cost() -> float | None:
            seconds = self.estimate.of_job(rule, w)
            return seconds and seconds / workers

        inputs = [job_label(Path(source)) for source in self.graph.inputs[str(folder)]]
        # Each recipe and each encoder has a rate of its own.
        kind = f"{rule} {getattr(w, 'recipe', '')} {getattr(w, 'encoder', '')}"
        is_resumed = (aside(folder, PARTIAL) / CHECKPOINT).exists()
        return TimedJob(job_label(folder), inputs, job.threads, kind, cost, is_resumed)
