"""Ask the workflow which outputs a study has. Only its rules know."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from didascalia.errors import DidascaliaError
from didascalia.pipeline.flow import shipped

SNAKEMAKE = [sys.executable, "-P", "-m", "snakemake"]


class LockState(NamedTuple):
    """A study's part of params.lock."""

    entries: dict[str, Any]  # those that today's settings use; None where it takes a network
    before: dict[str, Any]  # what the file held
    warnings: list[str]  # where this machine differs


class Outputs(NamedTuple):
    """The folders that today's settings lead to, made yet or not."""

    home: Path  # data/STUDY
    folders: list[Path]  # each after its inputs
    translations: dict[str, dict[str, str]]  # unreviewed, by language and part
    translators: dict[str, str]  # each language's, as a digest
    lock: LockState


def list_outputs(
    study: str | None = None, save_lock: bool = False, update: Sequence[str] = (), **where: Any
) -> Outputs:
    """The outputs of `study`, or of the one that params.yaml picks.

    Only with `save_lock` may it use the network, or write. `where` is a `cwd` and an `env`.
    """
    command = [*SNAKEMAKE, "--workflow-profile", "none", *["--dry-run"] * (not save_lock)]
    command += ["--snakefile", str(shipped("workflow/list_outputs.smk")), "--list-rules"]
    command += ["--config", f"update_lock={json.dumps(update)}", *[f"study={study}"] * bool(study)]
    with NamedTemporaryFile(suffix=".json") as answer:
        command.append(f"answer={answer.name}")
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **where)
        if done.returncode:
            raise DidascaliaError(done.stderr.strip().removeprefix("error: "))
        return TypeAdapter(Outputs).validate_json(answer.read())
