"""`didascalia plan`: the first stage of `dvc repro`."""

import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.errors import DidascaliaError
from didascalia.pipeline.listing import SNAKEMAKE, list_outputs
from didascalia.pipeline.migrations import add_named_sections
from didascalia.pipeline.outputs import PHASES, SPENT, SYSTEMS_READY, phase_of, restore_backups
from didascalia.pipeline.params import read_study
from didascalia.progress import log
from didascalia.storage.files import write_text


def add_arguments(parser: ArgumentParser) -> None:
    """`dvc repro` passes no settings, so the study is always the one that params.yaml picks."""


def run(arguments: Namespace) -> None:
    """Write each phase's keys to the file on which its DVC stage depends."""
    name, study = read_study()  # the workflow checks it
    home = Path("data", name)
    (home / SPENT).unlink(missing_ok=True)  # the stages that follow are one run
    if restored := restore_backups(home):
        print(f"Restored {restored:,} finished outputs that were missing from {home}.")
    # Build outside systems' files first, because job keys hash their content.
    has_systems = isinstance(study, dict) and study.get("systems")
    if has_systems and subprocess.run([*SNAKEMAKE, home / SYSTEMS_READY]).returncode:
        raise DidascaliaError("The files under `systems` are not ready. The reason is above.")
    outputs = list_outputs(save_lock=True)
    add_named_sections(name)
    for warning in outputs.lock.warnings:
        log.warning(f"warning: {warning}")
    for phase in PHASES:
        (home / phase).mkdir(parents=True, exist_ok=True)  # DVC wants it even if it is empty
        names = sorted(f"{f.name}\n" for f in outputs.folders if phase_of(f) == phase)
        write_text(home / "keys" / f"{phase}.txt", "".join(names))
