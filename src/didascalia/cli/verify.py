"""`didascalia verify`: compute a study again, and hold its bytes against the recorded digests."""

import os
import shutil
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from didascalia.cache.store import SCRATCH_VARIABLE
from didascalia.errors import DidascaliaError, some
from didascalia.pipeline.digests import Digests, job_name, load_digests
from didascalia.pipeline.flow import profile_cores
from didascalia.pipeline.listing import SNAKEMAKE, Outputs, list_outputs
from didascalia.pipeline.outputs import lock_study, phase_of
from didascalia.pipeline.publish import changed_files, copy_of, is_copy
from didascalia.settings.lock import LOCK_FILE
from didascalia.settings.schema import suggest
from didascalia.storage.files import remove_folder

NOT_SHARED = {"data", "logs", "results", "dvc.yaml", "dvc.lock", ".dvc", ".git", ".snakemake"}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare what is computed, and what it is held against."""
    add = parser.add_argument
    add("--study", metavar="NAME", help="default: the one that params.yaml picks")
    add("--cell", metavar="NAME", help="only what one cell's scores take: a `name` in scores.csv")
    add("--against", metavar="REV_OR_DIR", help="a git revision, or a folder of results")
    add("--cores", default=profile_cores(), metavar="N", help="default: as local.yaml says, or all")
    add("--stored", action="store_true", help="compute nothing: check the outputs in data/")


def run(arguments: Namespace) -> int:
    """Say "identical" and give 0, or name the first stage that differs and give 1."""
    if arguments.cell and arguments.stored:
        raise DidascaliaError("--stored checks the whole study at once. Leave out --cell.")
    outputs = list_outputs(arguments.study)
    results = Path("results", outputs.home.name)
    digests, origin = load_digests(results, arguments.against)
    print(f"Against {origin}", flush=True)
    if arguments.stored:
        if missing := [folder for folder in outputs.folders if not folder.exists()]:
            raise DidascaliaError(f"There is no {some(missing)}. Run `snakemake` or `dvc pull`.")
        return _judge(digests, outputs.folders, outputs, results)
    scratch = outputs.home / ".verify/project"
    with lock_study(scratch.parent):
        folders = _compute(scratch, outputs.home.name, arguments.cell, str(arguments.cores))
        if status := _judge(digests, folders, outputs, results):
            print(f"What was computed is kept in {scratch / outputs.home}.")
        else:
            remove_folder(scratch)
    return status


def _compute(scratch: Path, study: str, cell: str | None, cores: str) -> list[Path]:
    """Run the study in `scratch`, which shares the project's inputs and none of its outputs."""
    remove_folder(scratch)
    scratch.mkdir()
    for path in Path().iterdir():
        if path == LOCK_FILE:
            shutil.copyfile(path, scratch / path)
        elif path.name not in NOT_SHARED:
            (scratch / path).symlink_to(path.absolute())
    cache = scratch.absolute() / ".computed"
    # As in a queued DVC experiment, DVC_ROOT leads to the user's files outside the folder.
    variables = {"DVC_ROOT": os.path.relpath(".", scratch), SCRATCH_VARIABLE: str(cache)}
    where: dict[str, Any] = {"cwd": scratch, "env": os.environ | variables}
    folders = list_outputs(study, save_lock=True, **where).folders
    cells = {folder.stem: folder for folder in folders if folder.parent.name == "score_system"}
    if cell and cell not in cells:
        raise DidascaliaError(f"The study {study} has no cell `{cell}`. {suggest(cell, [*cells])}")
    targets = [cells[cell]] if cell else [f for f in folders if phase_of(f) == "report"]
    command = [*SNAKEMAKE, *map(str, targets), "--cores", cores, "--config", f"study={study}"]
    failed = subprocess.run(command, **where).returncode
    remove_folder(cache)
    if failed:
        raise DidascaliaError(f"The study could not be computed again. See {scratch}/logs/.")
    return [scratch / folder for folder in folders if (scratch / folder).exists()]


def _judge(digests: Digests, folders: list[Path], outputs: Outputs, results: Path) -> int:
    """Print the verdict on `folders`, and then on the project's own copies of them."""
    if differences := digests.differences(folders):
        first = differences[0]
        what = some(first.files) if first.files else "no job with its key is recorded"
        print(f"differs: first at {job_name(first.folder)} ({what}).")
        print(*(f"Why: {c}." for c in digests.causes(first, outputs.lock.entries)), sep="\n")
        print(f"{len(differences):,} of {len(folders):,} outputs differ.")
        print(digests.movement(folders))
        return 1
    stored = [outputs.home / job_name(folder) for folder in folders]
    changed = [
        f"{job_name(copy.folder)} in {outputs.home} ({some(copy.files)})"
        for copy in digests.differences(f for f in stored if f.exists() and f not in folders)
    ]
    for folder in (folder for folder in folders if phase_of(folder) == "report"):
        target = copy_of(folder, results)
        for name, sha256 in digests.outputs[job_name(folder)].files.items():
            if (target / name).exists() and not is_copy(target / name, sha256):
                changed.append(f"{target / name}, from {job_name(folder)}")
    if changed := changed or [*map(str, changed_files(results))]:
        print(f"differs: first at {changed[0]}.")
        print("Why: the digests hold, and this copy was changed or made under other conditions.")
        return 1
    print(f"identical: all {len(folders):,} outputs have the recorded bytes.")
    return 0
