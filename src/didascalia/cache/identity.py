"""The one identity of a component, which both its jobs' keys and its cache's name take."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.cache.store import folder_digest, remembered_digests
from didascalia.settings.schema import Settings
from didascalia.storage.files import digest

Memo = dict[int, tuple[Settings, str]]  # by id; the settings are kept, so no id is reused


class Unkeyed(NamedTuple):
    """A param that cannot change the job's output, and so stays out of its key."""

    value: Any


def identity(value: Any, memo: Memo | None = None) -> Any:
    """`value` without what cannot change a result, and with files by their bytes, not place.

    Settings become a digest of all their fields, defaults included.
    """
    memo = {} if memo is None else memo
    if isinstance(value, Unkeyed):
        return None
    if isinstance(value, Settings):
        if id(value) not in memo:
            fields = {name: field for name, field in value if name not in value.unkeyed}
            files = value.pin.value if value.pin else value.fingerprint()
            memo[id(value)] = value, digest([identity(fields, memo), files, *value.code()])
        return memo[id(value)][1]
    if isinstance(value, Mapping):
        return {name: identity(item, memo) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [identity(item, memo) for item in value]
    if isinstance(value, Path):
        return folder_digest(value) if value.is_dir() else remembered_digests([value])
    return value.isoformat() if hasattr(value, "isoformat") else value
