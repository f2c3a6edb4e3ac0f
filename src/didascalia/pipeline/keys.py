"""A job's key: a digest of its rule's inputs and params, which ends its output's name."""

from collections.abc import Mapping
from typing import Any

from didascalia.cache.identity import Memo, identity
from didascalia.storage.files import digest

KEY_LENGTH = 10


def job_key(rule: str, inputs: Mapping[str, Any], params: Mapping[str, Any], memo: Memo) -> str:
    """The key of a job. Each input is another job's folder, or a list of them."""
    input_keys = {
        name: [path[-KEY_LENGTH:] for path in ([folders] if isinstance(folders, str) else folders)]
        for name, folders in inputs.items()
    }
    return digest([rule, input_keys, identity(params, memo)])[:KEY_LENGTH]
