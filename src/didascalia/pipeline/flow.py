"""What the Snakemake rules ask of a plan, so that they need no logic of their own."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from didascalia.errors import DidascaliaError, exit_status
from didascalia.files import write_json
from didascalia.machine import machine
from didascalia.pipeline.code import PACKAGE
from didascalia.pipeline.jobs import PHASE_OF, Job
from didascalia.pipeline.outputs import FAILURES, ORDERS, sole_use
from didascalia.pipeline.plan import Plan
from didascalia.pipeline.publish import RESULTS
from didascalia.schema import suggest
from didascalia.study.settings import load_study

# -P: a project's own files must not pass for modules.
PYTHON = f"{shlex.quote(sys.executable)} -X utf8 -P -m"


def shipped(name: str) -> Path:
    """A file of the repository's top level, which a wheel carries inside the package."""
    return (PACKAGE / "top" if (PACKAGE / "top").exists() else PACKAGE.parent.parent) / name


def or_exit(action: Callable[[], None]) -> None:
    if status := exit_status(action):
        sys.stderr.flush()
        os._exit(status)  # Snakemake would dress any exception, SystemExit too, in a traceback


class Flow:
    command = f"{PYTHON} didascalia.pipeline.worker {{output:q}} {{log:q}}"
    # One thread a job fills a small machine best; a large one has more cores than jobs.
    threads = min(8, max(1, (os.cpu_count() or 1) // 4))

    def __init__(self, config: Mapping[str, Any]) -> None:
        or_exit(lambda: self._read(config))

    def _read(self, config: Mapping[str, Any]) -> None:
        for key in config.keys() - {"study"}:
            raise DidascaliaError(
                f"--config {key}: unknown key. {suggest(key, ['study'])} "
                "Every other setting is in params.yaml."
            )
        self.plan = Plan.of(*load_study(str(config.get("study", ""))))
        self.jobs = {job.folder.name: job for job in self.plan.jobs}
        self.results = RESULTS / self.plan.name
        self.publish = f"{PYTHON} didascalia.pipeline.publish {self.plan.home}"
        device = machine().device
        self.gpu = int(
            device.startswith("cuda") or (device == "auto" and bool(shutil.which("nvidia-smi")))
        )

    def output(self, rule: str) -> str:
        return f"{self.plan.home}/{PHASE_OF[rule]}/{rule}/{{job}}"

    def log(self, rule: str) -> str:
        return f"logs/{self.plan.name}/{rule}/{{job}}.log"

    def inputs(self, wildcard: str) -> list[str]:
        job = self.jobs[wildcard]
        if job.folder.exists():  # then it is right, and what is missing upstream must not undo it
            return [str(each.folder) for each in job.inputs if each.folder.exists()]
        return [str(each.folder) for each in [*job.inputs, *job.after]]

    def phase(self, name: str | None = None) -> list[str]:
        return [str(job.folder) for job in (self.plan.phase(name) if name else self.plan.jobs)]

    def downstream_of(self, forced: Collection[str]) -> set[str]:
        """The folders of the named phases, rules or folders, and of all that follows from them."""
        names, hit = {str(Path(each)) for each in forced}, set[Job]()
        for job in self.plan.jobs if names else ():
            named = names & {job.rule, PHASE_OF[job.rule], str(job.folder)}
            if named or hit.intersection(job.inputs):
                hit.add(job)
        return {str(job.folder) for job in hit}

    def start(self) -> None:
        or_exit(self._start)

    def _start(self) -> None:
        self.lock = sole_use(self.plan.home)
        (self.plan.home / FAILURES).unlink(missing_ok=True)
        write_json(
            self.plan.home / ORDERS, {str(job.folder): job.order() for job in self.plan.jobs}
        )

    def fail(self) -> None:
        """Say again, below Snakemake's own report, what went wrong."""
        failures = self.plan.home / FAILURES
        if failures.exists():
            lines = {
                line.partition(": ")[2]: line for line in failures.read_text("utf-8").splitlines()
            }
            print("", *lines.values(), sep="\n", file=sys.stderr)
        else:
            print(
                f"\nIf no error is above, memory may have run out. See logs/{self.plan.name}/.",
                file=sys.stderr,
            )
        print(f"Finished jobs are kept, and {self.results}/ is as it was.", file=sys.stderr)
