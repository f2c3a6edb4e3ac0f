"""A finished job's folder: its manifest, and its twin out of DVC's reach."""

import os
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from didascalia.errors import DidascaliaError
from didascalia.files import check_format, file_digest, read_json, write_json

MANIFEST, FORMAT = "manifest.json", 1
TWINS, PARTIAL = ".kept", ".partial"
ORDERS, FAILURES = ".orders.json", ".failures"  # of the run in progress


def aside(folder: Path, where: str) -> Path:
    """data/demo/WHERE/train/train_cell/NAME for data/demo/train/train_cell/NAME."""
    return folder.parents[2].joinpath(where, *folder.parts[-3:])


def sole_use(home: Path) -> AbstractContextManager[object]:
    """Take a study's lock. Unlike Snakemake's own, it dies with its process."""
    home.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(home / ".lock").acquire(blocking=False)
    except Timeout:
        raise DidascaliaError(
            f"Another run of the study {home.name} is at work in this folder. "
            "Wait for it to end, or stop it."
        ) from None


def seal(folder: Path, provenance: dict[str, Any]) -> None:
    files = {
        path.relative_to(folder).as_posix(): {
            "bytes": path.stat().st_size,
            "sha256": file_digest(path),
        }
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    write_json(folder / MANIFEST, {"format": FORMAT, "files": files} | provenance)


def verify(folder: Path, parts: Sequence[str] = (".",)) -> dict[str, Any]:
    """The manifest of `folder`, whose files in `parts` are found to be as they were written."""
    cure = f"Delete the folder {folder} and run the same command again."
    if not (folder / MANIFEST).exists():
        raise DidascaliaError(f"{folder / MANIFEST} is missing. {cure}")
    manifest = read_json(folder / MANIFEST)
    check_format(folder / MANIFEST, manifest, FORMAT)
    for name, written in manifest["files"].items():
        if not any(map(Path(name).is_relative_to, parts)):
            continue
        if not (folder / name).exists() or file_digest(folder / name) != written["sha256"]:
            raise DidascaliaError(
                f"{folder / name} is damaged: it is not as it was written. {cure}"
            )
    return manifest


def replicate(folder: Path, copy: Path, linked: bool = True) -> None:
    """Make `copy` hold `folder`'s files at a stroke; `linked` where the disk has hard links."""
    staged = copy.with_name(f".{copy.name}.tmp")
    remove(staged)
    shutil.copytree(folder, staged, copy_function=_link if linked else shutil.copyfile)
    remove(copy)
    staged.rename(copy)


def remove(folder: Path) -> None:
    """Delete `folder` at a stroke, so that a kill cannot leave half of it under its name."""
    doomed = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(doomed, ignore_errors=True)
    if folder.exists():
        shutil.rmtree(folder.rename(doomed))


def restore_twins(home: Path) -> list[Path]:
    """Bring back the outputs that a DVC checkout deleted because dvc.lock lacked them."""
    restored = []
    for twin in sorted((home / TWINS).glob("*/*/[!.]*")):
        folder = home / twin.relative_to(home / TWINS)
        if not (folder / MANIFEST).exists():
            try:
                verify(twin)
            except DidascaliaError:
                continue  # it will be made again
            replicate(twin, folder)
            restored.append(folder)
    return restored


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
