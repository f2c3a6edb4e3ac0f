"""`didascalia plan`: the first stage of `dvc repro`."""

import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.errors import DidascaliaError
from didascalia.pipeline.listing import SNAKEMAKE, list_outputs
from didascalia.pipeline.migrations import STAGES, add_named_sections, upgrade_stages
from didascalia.pipeline.outputs import (
    PHASES,
    SPENT,
    SYSTEMS_READY,
    keep_only,
    lock_study,
    phase_of,
)
from didascalia.pipeline.params import read_study
from didascalia.progress import log
from didascalia.storage.files import INPUTS, write_text


def add_arguments(parser: ArgumentParser) -> None:
    """`dvc repro` passes no settings, so the study is always the one that params.yaml picks."""


def run(arguments: Namespace) -> None:
    """Write each phase's keys to the file on which its DVC stage depends."""
    name, study = read_study()  # the workflow checks it
    home = Path("data", name)
    with lock_study(home):
        (home / SPENT).unlink(missing_ok=True)  # the stages that follow are one run
    # Build outside systems' files first, because job keys hash their content.
    has_systems = isinstance(study, dict) and study.get("systems")
    if has_systems and subprocess.run([*SNAKEMAKE, home / SYSTEMS_READY]).returncode:
        raise DidascaliaError("The files under `systems` are not ready. The reason is above.")
    outputs = list_outputs(save_lock=True)
    add_named_sections(name)
    upgrade_stages()
    with lock_study(home):
        if restored := keep_only(home, outputs.folders):
            print(f"Restored {restored:,} finished outputs that were missing from {home}.")
    if STAGES.exists() and f"- {INPUTS}" in STAGES.read_text("utf-8"):
        from didascalia.pipeline.inputs import copy_inputs
        from didascalia.pipeline.study import load_study

        copy_inputs(load_study(name)[1])
    for warning in outputs.lock.warnings:
        log.warning(f"warning: {warning}")
    for phase in PHASES:
        (home / phase).mkdir(parents=True, exist_ok=True)  # DVC wants it even if it is empty
        names = sorted(f"{f.name}\n" for f in outputs.folders if phase_of(f) == phase)
        write_text(home / "keys" / f"{phase}.txt", "".join(names))
