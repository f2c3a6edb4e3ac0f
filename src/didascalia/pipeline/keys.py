"""A job's key: a digest of its rule's inputs and params, which ends its output's name."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from didascalia.cache.identity import Memo, identity
from didascalia.pipeline.outputs import phase_of
from didascalia.storage.files import digest

KEY_LENGTH = 10


def job_key(rule: str, inputs: Mapping[str, Any], params: Mapping[str, Any], memo: Memo) -> str:
    """The key of a job. Each input is another job's folder, or a list of them."""
    input_keys = {
        name: [path[-KEY_LENGTH:] for path in _listed(each)] for name, each in inputs.items()
    }
    # Code counts by the rule's `version`, so a stage's function may move.
    settings = {name: value for name, value in params.items() if name != "stage"}
    return digest([rule, input_keys, identity(settings, memo)])[:KEY_LENGTH]


class Graph:
    """The keyed folders of a workflow's `rules`. Nothing here knows any particular rule."""

    def __init__(self, rules: Any, memo: Memo) -> None:
        self.rules, self.memo = rules, memo
        self.inputs: dict[str, list[str]] = {}  # of each folder that has been named, in order
        self.folder, self.is_forced = cache(self._folder), cache(self._is_forced)

    def forget(self) -> None:
        """Have the keys worked out afresh."""
        self.folder.cache_clear()
        self.inputs.clear()

    def _folder(self, rule: str, **wildcards: str) -> str:
        """Evaluate the rule's input and params, as Snakemake will, and fill in its output."""
        definition, w = getattr(self.rules, rule), SimpleNamespace(**wildcards)
        inputs = {name: function(w) for name, function in definition.input.items()}
        params = {name: p(w) if callable(p) else p for name, p in definition.params.items()}
        key = job_key(rule, inputs, params, self.memo)
        folder = str(definition.output[0]).format(**wildcards, key=key)
        self.inputs[folder] = [str(path) for each in inputs.values() for path in _listed(each)]
        return folder

    def _is_forced(self, folder: str, names: frozenset[str]) -> bool:
        """Whether -R names this folder, its rule, its phase, or anything that it is made from."""
        is_named = names.intersection(["*", folder, phase_of(folder), Path(folder).parent.name])
        return bool(is_named) or any(self.is_forced(each, names) for each in self.inputs[folder])


def _listed(folders: str | list[str]) -> list[str]:
    return [folders] if isinstance(folders, str) else folders
