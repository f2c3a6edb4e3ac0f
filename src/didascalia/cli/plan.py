"""`didascalia plan`: the first stage of `dvc repro`."""

import io
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ruamel.yaml import YAML

from didascalia.cli.workflow import SNAKEMAKE, list_outputs
from didascalia.errors import DidascaliaError
from didascalia.pipeline.outputs import PHASES, SPENT, SYSTEMS_READY, phase_of, restore_backups
from didascalia.pipeline.params import PARAMS, read_study
from didascalia.progress import log
from didascalia.storage.files import write_text

SECTIONS = ("corpus", "languages", "recipes", "skipgram", "score")  # that a study may leave out


def add_arguments(parser: ArgumentParser) -> None:
    """`dvc repro` passes no settings, so the study is always the one that params.yaml picks."""


def run(arguments: Namespace) -> None:
    """Write each phase's keys to the file on which its DVC stage depends."""
    name, study = read_study()  # the workflow checks it
    home = Path("data", name)
    (home / SPENT).unlink(missing_ok=True)  # the stages that follow are one run
    if restored := restore_backups(home):
        print(f"Restored {restored:,} finished outputs that were missing from {home}.")
    # A rule may make a system's file, whose content is in keys.
    has_systems = isinstance(study, dict) and study.get("systems")
    if has_systems and subprocess.run([*SNAKEMAKE, home / SYSTEMS_READY]).returncode:
        raise DidascaliaError("The files under `systems` are not ready. The reason is above.")
    outputs = list_outputs(save_lock=True)
    _add_missing_sections(name)
    for warning in outputs.lock.warnings:
        log.warning(f"warning: {warning}")
    for phase in PHASES:
        (home / phase).mkdir(parents=True, exist_ok=True)  # DVC wants it even if it is empty
        names = sorted(f"{f.name}\n" for f in outputs.folders if phase_of(f) == phase)
        write_text(home / "keys" / f"{phase}.txt", "".join(names))


def _add_missing_sections(name: str) -> None:
    """An earlier release's dvc.yaml names them, and DVC refuses `params` that the file lacks."""
    stages = Path("dvc.yaml")
    named = stages.read_text("utf-8") if stages.exists() else ""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    content = yaml.load(PARAMS.read_bytes())
    study = content["studies"][name]
    missing = [s for s in SECTIONS if s not in study and f"studies.${{study}}.{s}" in named]
    if missing:
        study.update({section: {} for section in missing})
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.dump(content, text := io.StringIO())
        write_text(PARAMS, text.getvalue())
        print(f"Added the empty sections {', '.join(missing)} to {PARAMS}, for dvc.yaml to name.")
