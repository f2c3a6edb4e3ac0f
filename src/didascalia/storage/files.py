"""Atomic writes, and the JSON files through which stages meet."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from didascalia.errors import DidascaliaError

INPUTS = Path("data/.inputs")
LONGEST_NAME = 255  # of a file, in bytes
CHECKPOINT = "checkpoint.safetensors"  # the one file that a job inherits from a killed attempt


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk does not say where
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield the path at which to build a folder, which replaces `folder` if the block ends well."""
    staged = folder.with_name(f".{folder.name}.tmp")
    remove_folder(staged)
    yield staged
    remove_folder(folder)
    staged.rename(folder)


def remove_folder(folder: Path) -> None:
    """Delete `folder` atomically, so that a kill cannot leave half of it under its name."""
    doomed = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(doomed, ignore_errors=True)
    if folder.exists():
        shutil.rmtree(folder.rename(doomed))


def located(path: str | Path) -> Path:
    """Where a path that the user gave leads.

    A queued DVC experiment runs in a copy of the tracked files. That lacks `../photos`,
    `local.yaml` and new reviews, and has only part of a folder. DVC_ROOT names the project itself.
    """
    if not (root := os.environ.get("DVC_ROOT")):
        return Path(path)
    original, is_copy = Path(root, path), Path.cwd().is_relative_to(Path(root, ".dvc").resolve())
    is_here = os.path.isfile(path) if is_copy else os.path.exists(path)  # noqa: PTH110, PTH113
    return original if os.path.exists(original) and not is_here else Path(path)  # noqa: PTH110


def versioned_copy(path: str | Path) -> Path:
    """Where `dvc repro` keeps a copy of the user's `path`, for a clone that lacks it."""
    path = Path(path)
    parent = quote(path.parent.as_posix(), safe="")
    if len(f"in-{parent}") > LONGEST_NAME:  # quoting triples the bytes of a non-Latin name
        parent = path.parent.as_posix().replace("%", "%25").replace("/", "%2F")
    return INPUTS / f"in-{parent}" / path.name


def as_written(path: Path) -> Path:
    """Undo `located` and `versioned_copy`: the path as the user wrote it."""
    root = Path(os.environ.get("DVC_ROOT", "."))
    if path.is_relative_to(root) and not root.samefile("."):
        path = path.relative_to(root)
    if path.parent.parent == INPUTS:
        return Path(unquote(path.parent.name.removeprefix("in-")), path.name)
    return path


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file atomically."""
    with atomic(path) as temporary:
        temporary.write_bytes(content)


def append_bytes(path: Path, content: bytes) -> None:
    """Add to the end of a file, all or nothing, and wait until the disk has it."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            if file.write(content) != len(content):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def content_of(path: Path) -> bytes:
    """The file's bytes. Empty if there is none."""
    return path.read_bytes() if path.exists() else b""


def check_folder(path: Path) -> None:
    """Refuse a file whose folder has gone. Writing would make that folder again."""
    if not path.parent.is_dir():
        raise DidascaliaError(
            f"{path.parent} was moved or renamed. Stop this command, and run it on the new name."
        )


def stamp_of(path: Path) -> str:
    """Differs once the file has been written or replaced. Empty if there is none."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ino}"


def pending_file(table: Path) -> Path:
    """The file that says that a table lacks its latest captions."""
    return Path(f"{table}.pending")


def write_text(path: Path, text: str) -> None:
    """Replace the file atomically, as UTF-8."""
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    """Write indented JSON atomically."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_jsonl(path: Path, rows: Iterable[Any]) -> None:
    """Write a line of JSON for each row, atomically."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    write_text(path, "".join(encode(row) + "\n" for row in rows))


def read_json(path: Path) -> Any:
    """Read a file that we wrote. Users' files go through `didascalia.data.readers`."""
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None


def read_jsonl(path: Path) -> list[Any]:
    """Read JSON Lines that we wrote."""
    with path.open("rb") as lines:
        try:
            return [json.loads(line) for line in lines]
        except (ValueError, RecursionError) as error:
            raise damaged(path, error) from None


def damaged(path: Path, reason: object) -> DidascaliaError:
    """The error for a file of ours that cannot be read."""
    return DidascaliaError(
        f"{path} is damaged ({reason}). Restore it, or delete its folder and make it again."
    )


def check_format(path: Path | str, stored: object, known: int) -> None:
    """Refuse a stored record whose `format` is newer than this code."""
    found = stored.get("format") if isinstance(stored, dict) else None
    if not isinstance(found, int) or found < 1:
        raise DidascaliaError(f"{path} has no valid format version. Expected `format` {known}.")
    if found > known:
        raise DidascaliaError(
            f"{path} has format {found}, and this didascalia reads up to {known}. "
            "Upgrade didascalia."
        )


def digest(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    """The digest of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
