"""A copy of the user's own captions and photographs, which DVC versions with the outputs."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from didascalia.data.sources.added import Added
from didascalia.data.sources.own import Own
from didascalia.images.finding import CAPTION_SUFFIXES, SUFFIXES, scan_images
from didascalia.pipeline.params import PARAMS
from didascalia.pipeline.study import Study
from didascalia.settings.schema import Settings, user_path
from didascalia.storage.files import INPUTS, as_written, atomic, versioned_copy
from didascalia.storage.yaml_files import read_yaml


def copy_inputs(study: Study) -> None:
    """Copy the files that the study reads to `INPUTS`, and remove the copies that are unused."""
    wanted = {
        versioned_copy(as_written(given)) / file.relative_to(given): file
        for given, section in _user_paths(study)
        if as_written(given).name not in ("", "..")  # every clone has `.` and `..`
        for file in _files_read(given, section)
        if file.is_file()
    }
    INPUTS.mkdir(parents=True, exist_ok=True)
    in_use = _copies_in_use()
    for path in sorted(INPUTS.rglob("*"), reverse=True):
        if path.is_file() and path not in wanted and in_use.isdisjoint([path, *path.parents]):
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    for copy, file in wanted.items():
        if not (copy.exists() and filecmp.cmp(file, copy)):
            with atomic(copy) as temporary:
                shutil.copyfile(file, temporary)
            # With the same size and time, the next comparison reads neither.
            os.utime(copy, ns=(file.stat().st_mtime_ns,) * 2)


def missing_inputs(study: Study) -> list[str]:
    """A warning for each of the user's paths whose copy is read instead."""
    return [
        f"There is no {as_written(given)} here, so its copy in {INPUTS} is used."
        for given, _ in _user_paths(study)
        if versioned_copy(as_written(given)).resolve() == given.resolve()
    ]


def _copies_in_use() -> set[Path]:
    """The files and folders in `INPUTS` that any study reads. Their originals are not here."""
    paths = (user_path(text) for text, _ in _values(read_yaml(PARAMS)) if isinstance(text, str))
    home, places = INPUTS.resolve(), [path.resolve() for path in filter(os.path.exists, paths)]
    return {INPUTS / place.relative_to(home) for place in places if place.is_relative_to(home)}


def _user_paths(study: Study) -> list[tuple[Path, Any]]:
    """Each path in the study's settings, with the section that holds it."""
    # An outside system's file may be made by a rule. An old copy must not take its place.
    sections = [value for name, value in study if name != "systems"]
    return [(value, section) for value, section in _values(sections) if isinstance(value, Path)]


def _files_read(path: Path, section: Any) -> list[Path]:
    """The file `path`, or the files in that folder that `section` reads."""
    if not path.is_dir():
        return [path]
    if not isinstance(section, Own | Added):
        return [file for file in path.rglob("*") if file.suffix.lower() not in SUFFIXES]
    files = [path / name for name in section.read().present()] if path == section.images else []
    if path == section.captions:  # it may also hold videos, RAW files and private documents
        folders = {above for name in scan_images(path)[0] for above in Path(name).parents}
        beside = (file for folder in folders for file in (path / folder).glob("[!.]*"))
        files += [file for file in beside if file.suffix.lower() in CAPTION_SUFFIXES]
        files += path.glob("metadata.*")
    return files


def _values(value: Any, section: Any = None) -> Iterator[tuple[Any, Any]]:
    """Each plain value in nested settings, with the section that holds it."""
    if isinstance(value, Settings | dict | list):
        for item in value if isinstance(value, list) else dict(value).values():
            yield from _values(item, value)
    else:
        yield value, section
