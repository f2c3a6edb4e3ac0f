"""A job's key: a digest of its rule's inputs and params, which ends its output's name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.utils.cache import remembered_digests
from didascalia.utils.files import digest
from didascalia.utils.schema import Settings

KEY_LENGTH = 10
Memo = dict[int, tuple[Settings, str]]  # by id; holding the settings keeps that id theirs


class Unkeyed(NamedTuple):
    """A param that cannot change the job's output, and so stays out of its key."""

    value: Any


def job_key(rule: str, inputs: Mapping[str, Any], params: Mapping[str, Any], memo: Memo) -> str:
    """The key of a job. Each input is another job's folder, or a list of them."""
    input_keys = {
        name: [each[-KEY_LENGTH:] for each in ([folders] if isinstance(folders, str) else folders)]
        for name, folders in inputs.items()
    }
    return digest([rule, input_keys, canonical(params, memo)])[:KEY_LENGTH]


def canonical(value: Any, memo: Memo) -> Any:
    """`value` without what cannot change a result, and with files by their bytes, not place."""
    if isinstance(value, Unkeyed):
        return None
    if isinstance(value, Settings):
        if id(value) not in memo:
            # Defaults are left out, so that a release which adds a setting changes no key.
            declared = type(value).model_fields
            chosen = {name: each for name, each in value if each != declared[name].default}
            fields = {name: each for name, each in chosen.items() if name not in value.unkeyed}
            memo[id(value)] = value, digest([canonical(fields, memo), value.fingerprint()])
        return memo[id(value)][1]
    if isinstance(value, Mapping):
        return {name: canonical(each, memo) for name, each in value.items()}
    if isinstance(value, list):
        return [canonical(each, memo) for each in value]
    if isinstance(value, Path):
        return remembered_digests([value])
    return value.isoformat() if hasattr(value, "isoformat") else value
