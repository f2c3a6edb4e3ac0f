"""A copy of the user's own captions and photographs, which DVC versions with the outputs."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from didascalia.data.sources.added import Added
from didascalia.data.sources.own import Own
from didascalia.images.finding import SUFFIXES
from didascalia.pipeline.study import Study
from didascalia.progress import log
from didascalia.settings.schema import Settings
from didascalia.storage.files import INPUTS, as_written, atomic, versioned_copy


def copy_inputs(study: Study) -> None:
    """Make `INPUTS` hold the files that the study reads, and no others."""
    wanted: dict[Path, Path] = {}
    # Outside systems' captions may be made by a rule, which must never meet a stand-in.
    for given, files in _user_files([value for name, value in study if name != "systems"]):
        if (copy := versioned_copy(written := as_written(given))).resolve() == given.resolve():
            log.warning(f"There is no {written} here, so its copy in {INPUTS} is used.")
        if written.name not in ("", ".."):  # those are never missing
            wanted |= {copy / file.relative_to(given): file for file in files if file.is_file()}
    INPUTS.mkdir(parents=True, exist_ok=True)
    for path in sorted(INPUTS.rglob("*"), reverse=True):
        if path.is_file() and path not in wanted:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    for copy, file in wanted.items():
        if not (copy.exists() and filecmp.cmp(file, copy)):
            with atomic(copy) as temporary:
                shutil.copyfile(file, temporary)
            # With the same size and time, the next comparison reads neither.
            os.utime(copy, ns=(file.stat().st_mtime_ns,) * 2)


def _user_files(value: Any) -> Iterator[tuple[Path, list[Path]]]:
    """Each path in some settings, with the files there that are read."""
    if isinstance(value, Own | Added):
        yield value.images, [value.images / name for name in value.read().present()]
        value = value.captions
    if isinstance(value, Path):
        inside = (file for file in value.rglob("*") if file.suffix.lower() not in SUFFIXES)
        yield value, [*inside] if value.is_dir() else [value]
    elif isinstance(value, Settings | dict | list):
        for item in value if isinstance(value, list) else dict(value).values():
            yield from _user_files(item)
