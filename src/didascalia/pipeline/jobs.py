"""A job is one call of a stage's function. Its key is a digest of all that the call depends on."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.cache import remembered_digests
from didascalia.files import digest
from didascalia.images import find_images
from didascalia.pipeline.code import code_digest
from didascalia.schema import Settings

KEY_LENGTH = 10
PHASES = {
    "corpus": ("download", "cut_corpus", "check_photographs"),
    "translate": ("translate_part", "choose_references", "count_words"),
    "features": ("encode_part",),
    "embeddings": ("gather_text", "train_skipgram", "align_vectors"),
    "train": ("train_cell",),
    "decode": ("decode_cell", "caption_baseline"),
    "score": ("score_system", "score_meteor"),
    "report": ("keep_model", "write_report"),
}
PHASE_OF = {rule: phase for phase, rules in PHASES.items() for rule in rules}


class Job:
    def __init__(
        self,
        home: Path,
        rule: str,
        name: str,
        function: str,
        arguments: dict[str, Any],
        after: Sequence["Job"] = (),
        reads: Sequence[Path] = (),
    ) -> None:
        """`after` only has to finish first. `reads` are files that no argument names."""
        self.rule, self.function, self.arguments, self.after = rule, function, arguments, after
        self.code = code_digest(function.rpartition(".")[0])
        self.inputs: dict[Job, list[str]] = {}  # with the parts of each that are read
        keyed = _mapped([arguments, [*reads]], self._keyed)
        self.key = digest([function, self.code, keyed])[:KEY_LENGTH]
        self.folder = home / PHASE_OF[rule] / rule / f"{name}.{self.key}"

    def __truediv__(self, inside: str) -> "Inside":
        return Inside(self, inside)

    def order(self) -> dict[str, Any]:
        """What a worker needs in order to do this job, as JSON."""
        return {
            "function": self.function,
            "code": self.code,
            "arguments": _mapped(self.arguments, _spelt_out),
            "inputs": {str(job.folder): parts for job, parts in self.inputs.items()},
        }

    def _keyed(self, value: Any) -> Any:
        if isinstance(value, Inside):
            self.inputs.setdefault(value.job, []).append(value.path)
            return [value.job.key, value.path]
        if isinstance(value, Job):
            self.inputs.setdefault(value, []).append(".")
            return value.key
        return _by_content(value)


class Inside(NamedTuple):
    """A file or folder in a job's output."""

    job: Job
    path: str

    @property
    def folder(self) -> Path:
        return self.job.folder / self.path


def _mapped(value: Any, leaf: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(each, leaf) for key, each in value.items()}
    return [_mapped(each, leaf) for each in value] if isinstance(value, list) else leaf(value)


def _spelt_out(value: Any) -> Any:
    if isinstance(value, Job | Inside):
        return str(value.folder)
    return value.model_dump(mode="json") if isinstance(value, Settings) else value


def _by_content(value: Any) -> Any:
    """Settings without what cannot change a result, and files by their bytes, not their place."""
    if isinstance(value, Settings):
        kept = {name: each for name, each in value if name not in value.unkeyed}
        return [_mapped(kept, _by_content), [*map(_stand_in_digest, value.stand_ins())]]
    if isinstance(value, Path):
        return _content_digest(value.absolute())
    return value.isoformat() if hasattr(value, "isoformat") else value


@cache
def _content_digest(path: Path) -> str:
    if not path.is_dir():
        return remembered_digests([path])[0]
    files = [
        *find_images(path),
        *sorted(path.rglob("*.[tT][xX][tT]")),
        *sorted(path.glob("metadata.*")),
    ]
    names = [file.relative_to(path).as_posix() for file in files]
    return digest([names, remembered_digests(files)])


@cache
def _stand_in_digest(path: Path) -> str:
    if not path.is_dir():
        return _content_digest(path)
    # A published set's photographs: reading all 20 GB would cost more than the study.
    return digest(sorted((each.name, each.stat().st_size) for each in os.scandir(path)))


def forget_files() -> None:
    """Have the next plan look at the user's files afresh."""
    _content_digest.cache_clear()
    _stand_in_digest.cache_clear()
