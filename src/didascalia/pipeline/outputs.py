"""A finished job's folder: its manifest, and its backup out of DVC's reach."""

import os
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from didascalia.errors import DidascaliaError
from didascalia.storage.files import (
    atomic_folder,
    check_format,
    file_digest,
    read_json,
    remove_folder,
    write_json,
)

PHASES = ("corpus", "translate", "features", "embeddings", "train", "decode", "score", "report")
MANIFEST, FORMAT = "manifest.json", 1
NOT_CONTENT = (MANIFEST, ".snakemake_timestamp")
BACKUPS, PARTIAL = ".kept", ".partial"
TIMINGS = ".timings"  # each output's time, kept outside the output
RUNNING, MESSAGES = ".running", ".messages"  # what the jobs of a run tell its display
SPENT = ".spent"  # the characters that a run has sent to paid translators
SYSTEMS_READY = ".systems"  # the rules that make outside systems' files have run


def aside(folder: Path, where: str) -> Path:
    """data/demo/WHERE/train/train_cell/NAME for data/demo/train/train_cell/NAME."""
    return folder.parents[2].joinpath(where, *folder.parts[-3:])


def phase_of(folder: Path | str) -> str:
    """`train` for data/demo/train/train_cell/NAME.KEY."""
    return Path(folder).parent.parent.name


def job_label(folder: Path) -> str:
    """`train_cell NAME` for data/demo/train/train_cell/NAME.KEY."""
    return f"{folder.parent.name} {folder.stem}"


def lock_study(home: Path) -> AbstractContextManager[object]:
    """Take a study's lock. Unlike Snakemake's own, it dies with its process."""
    home.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(home / ".lock").acquire(blocking=False)
    except Timeout:
        raise DidascaliaError(
            f"Another run of the study {home.name} is at work in this folder. "
            "Wait for it to end, or stop it."
        ) from None


def file_digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file of an output."""
    names = (p.relative_to(folder).as_posix() for p in sorted(folder.rglob("*")) if p.is_file())
    return {name: file_digest(folder / name) for name in names if name not in NOT_CONTENT}


def write_manifest(folder: Path, provenance: dict[str, Any]) -> None:
    """Record each file's size and digest, and what made them."""
    files = {
        name: {"bytes": (folder / name).stat().st_size, "sha256": sha256}
        for name, sha256 in file_digests(folder).items()
    }
    write_json(folder / MANIFEST, {"format": FORMAT, "files": files} | provenance)


def verify(folder: Path) -> dict[str, Any]:
    """Check that `folder`'s files are as they were written, and return its manifest."""
    hint = f"Delete the folder {folder} and run the same command again."
    if not (folder / MANIFEST).exists():
        raise DidascaliaError(f"{folder / MANIFEST} is missing. {hint}")
    manifest = read_json(folder / MANIFEST)
    check_format(folder / MANIFEST, manifest, FORMAT)
    for name, written in manifest["files"].items():
        if not (folder / name).exists() or file_digest(folder / name) != written["sha256"]:
            raise DidascaliaError(f"{folder / name} is not as it was written. {hint}")
    return manifest


def link_folder(folder: Path, copy: Path) -> None:
    """Make `copy` hold `folder`'s files atomically, as hard links where the disk has them."""
    with atomic_folder(copy) as staged:
        try:
            shutil.copytree(folder, staged, copy_function=os.link)
        except shutil.Error:
            shutil.rmtree(staged)
            shutil.copytree(folder, staged)


def timings(folder: Path) -> dict[str, float]:
    """The `seconds` and `cpu_seconds` that an output took here. Zero if it was made elsewhere."""
    file = aside(folder, TIMINGS)
    return read_json(file) if file.exists() else {"seconds": 0, "cpu_seconds": 0}


def is_whole(folder: Path) -> bool:
    """Whether an output, or a backup, has all its files as they were written."""
    try:
        return bool(verify(folder))
    except DidascaliaError:
        return False


def is_made(folder: Path) -> bool:
    """Whether an output is here, in its place or as a backup."""
    return folder.exists() or aside(folder, BACKUPS).exists()


def restore(folder: Path) -> bool:
    """Bring an output back from its backup, if it has a valid one."""
    if not is_whole(aside(folder, BACKUPS)):
        return False
    link_folder(aside(folder, BACKUPS), folder)
    return True


def keep_only(home: Path, folders: list[Path]) -> int:
    """Make the phases' folders hold just these outputs, so that dvc.lock follows the keys alone.

    Every other output is kept as a backup. Returns how many were restored from their backups.
    """
    wanted = set(folders)
    for folder in (folder for phase in PHASES for folder in (home / phase).glob("*/[!.]*")):
        if folder not in wanted and (folder / MANIFEST).exists():
            if is_whole(folder) or not is_whole(aside(folder, BACKUPS)):
                link_folder(folder, aside(folder, BACKUPS))
            remove_folder(folder)
    return sum(restore(folder) for folder in folders if not (folder / MANIFEST).exists())


def discard(home: Path, folders: Iterable[Path]) -> None:
    """Remove these outputs and all that was ever made from them, in today's grid or not."""
    readers: dict[Path, set[Path]] = {}
    for pattern in (f"[!.]*/*/*/{MANIFEST}", f"{BACKUPS}/*/*/*/{MANIFEST}"):
        for manifest in home.glob(pattern):
            for source in read_json(manifest)["inputs"]:
                readers.setdefault(Path(source), set()).add(home.joinpath(*manifest.parts[-4:-1]))

    def remove(folder: Path) -> None:  # readers first, so that a kill leaves none without a source
        for reader in readers.pop(folder, ()):
            remove(reader)
        remove_folder(aside(folder, BACKUPS))
        remove_folder(folder)

    for folder in folders:
        remove(folder)
