"""Find a run's results: in a folder, at a git revision, or in a DVC experiment."""

import re
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from didascalia.errors import DidascaliaError
from didascalia.report.findings.results import Results
from didascalia.storage.yaml_files import read_yaml


def open_results(run: str, study: str | None) -> Results:
    """The results in a folder, or those of `study` at a git revision or in a DVC experiment."""
    if (folder := Path(run)).is_dir():
        return Results.open(folder)
    revision = "" if run == "workspace" else _revision(run)  # DVC's name for today's files
    place = f"./results/{study or _default_study(revision)}"
    if not revision:
        if not Path(place).is_dir():
            raise DidascaliaError(f"There is no {place} yet. Run `snakemake` first.")
        return open_results(place, study)

    def read(name: str) -> bytes:
        if content := _git("cat-file", "blob", f"{revision}:{place}/{name}"):
            return content
        raise DidascaliaError(
            f"{run} has no {place}/{name}. Commit the results, or choose the study with --study."
        )

    return Results.load(read, f"{run}:{place}")


def _default_study(revision: str) -> Any:
    """An experiment has run one study, which may not be today's."""
    if revision.startswith("refs/exps/") and (params := _git("show", f"{revision}:./params.yaml")):
        return YAML(typ="safe").load(params).get("study")
    return read_yaml(Path("params.yaml")).get("study")


def _revision(name: str) -> str:
    """DVC keeps an experiment of commit abcdef at refs/exps/ab/cdef/NAME."""
    if found := _git("rev-parse", "--verify", "--quiet", "--end-of-options", name):
        return name if name.startswith("refs/exps/") else found.decode().strip()
    refs = _git("for-each-ref", "--format=%(refname)", "refs/exps").decode().split()
    named = [ref for ref in refs if re.fullmatch(rf"refs/exps/../\w+/{re.escape(name)}", ref)]
    head = _git("rev-parse", "HEAD").decode().strip()
    named = [ref for ref in named if f"/{head[:2]}/{head[2:]}/" in ref] or named
    if len(named) > 1:
        raise DidascaliaError(
            f"Several experiments are called {name}. Give one of: {', '.join(named)}"
        )
    if not named:
        raise DidascaliaError(
            f"{name} is not a folder, and git has no revision or DVC experiment of that name. "
            "`dvc exp list --all-commits` lists the experiments."
        )
    return named[0]


def _git(*arguments: str) -> bytes:
    """What git prints, or nothing if it fails."""
    done = subprocess.run(["git", *arguments], capture_output=True)
    return b"" if done.returncode else done.stdout
