"""params.lock, which holds the lock of each study."""

from collections.abc import Sequence
from typing import Any

from filelock import FileLock

from didascalia.errors import DidascaliaError
from didascalia.settings.lock import LOCK_FILE, Lock
from didascalia.settings.machine import machine
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import check_format, located
from didascalia.storage.yaml_files import read_yaml, write_yaml

FORMAT = 1
HEADER = (
    "# What the settings in params.yaml stood for when each study first ran. Commit this file.\n"
    "# didascalia writes it, and `didascalia lock --update` settles it afresh.\n"
)


class LockFile(Settings):
    """Each study's entries, by name."""

    format: int
    studies: dict[str, dict[str, str | bool | int]]


def load_lock(study: str, online: bool = True, update: Sequence[str] = ()) -> Lock:
    """The study's lock, which is empty before its first run."""
    return Lock(study, _read().get(study, {}), online, update)


def save_lock(lock: Lock) -> None:
    """Write a study's entries if they have changed, and leave the other studies' alone."""
    if lock.entries == lock.stored:
        return
    machine().cache.mkdir(parents=True, exist_ok=True)
    with FileLock(machine().cache / ".params.lock"):  # two studies may start at once
        studies = _read() | {lock.study: dict(sorted(lock.entries.items()))}
        write_yaml(LOCK_FILE, {"format": FORMAT, "studies": dict(sorted(studies.items()))}, HEADER)


def _read() -> dict[str, dict[str, Any]]:
    if not (file := located(LOCK_FILE)).exists():
        return {}
    try:
        stored = read_yaml(file)
        check_format(file, stored, FORMAT)
        return validate(LockFile, stored, file).studies
    except DidascaliaError as error:
        raise DidascaliaError(
            f"{error} If the file is damaged, restore it with git, or delete it to settle afresh."
        ) from None
