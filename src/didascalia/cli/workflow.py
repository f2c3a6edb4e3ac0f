"""Ask the workflow which outputs a study has. Only its rules know."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from didascalia.pipeline.flow import shipped
from didascalia.utils.errors import DidascaliaError


class Outputs(NamedTuple):
    """The folders that today's settings lead to, made yet or not."""

    home: Path  # data/STUDY
    folders: list[Path]
    translations: dict[str, dict[str, str]]  # unreviewed, by language and part
    translators: dict[str, str]  # each language's, as a digest


def list_outputs(study: str | None = None) -> Outputs:
    """The outputs of `study`, or of the one that params.yaml picks."""
    command = [sys.executable, "-P", "-m", "snakemake", "--workflow-profile", "none"]
    command += ["--snakefile", str(shipped("workflow/list_outputs.smk")), "--list-rules"]
    if study:
        command += ["--config", f"study={study}"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise DidascaliaError(done.stderr.strip().removeprefix("error: "))
    home, folders, translations, translators = json.loads(done.stdout.splitlines()[0])
    return Outputs(Path(home), [*map(Path, folders)], translations, translators)
