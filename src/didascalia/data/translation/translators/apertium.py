"""Apertium's rule-based translators, chained through a pivot language."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field

from didascalia.cache.store import remembered_digests
from didascalia.data.translation.languages import same_language
from didascalia.data.translation.translators.base import Translator
from didascalia.errors import DidascaliaError
from didascalia.settings.lock import Lock
from didascalia.storage.files import digest

BATCH = 4000
_RESERVED = re.compile(r"([\\\[\]{}^$/@<>])")


class Apertium(Translator):
    """Apertium's programs, which must be installed."""

    kind: Literal["apertium"]
    modes: list[str] = Field(min_length=1)  # such as [eng-spa, spa-ita]
    cheap: ClassVar[bool] = True

    def resolved(self, lock: Lock) -> Self:
        """Pin the version of its dictionaries and rules."""
        return self.pinned(lock, f"apertium {' '.join(self.modes)}")

    def resolved_for(self, lock: Lock, source: str, target: str) -> Self:
        """The modes must lead from `source` to `target`."""
        chain = "-".join(self.modes).split("-")
        for language, code in ((source, chain[0]), (target, chain[-1])):
            # Apertium's `hbs` is Bosnian, Croatian and Serbian, and its `nor` both Norwegians.
            if code[:3] not in ("hbs", "nor") and not same_language(language, code):
                raise DidascaliaError(
                    f"{self.name(source, target)} does not translate {source} to {target}. "
                    "Correct this translator's `modes` in params.yaml."
                )
        return self.resolved(lock)

    def local_state(self) -> str | None:
        """A digest of the files that its modes read, if they are installed."""
        modes = [*map(_mode_file, self.modes)]
        if not all(map(Path.exists, modes)):
            return None
        named = [Path(word) for mode in modes for word in shlex.split(mode.read_text())]
        files = [path for path in named if path.is_absolute() and path.is_file()]
        return f"data {digest(remembered_digests(files))[:16]}"

    def model_name(self, source: str, target: str) -> str:
        return f"Apertium {' + '.join(self.modes)}"

    def name(self, source: str, target: str) -> str:
        return self.model_name(source, target)

    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        pipelines = [_pipeline(mode) for mode in self.modes]
        for start in range(0, len(sentences), BATCH):
            texts = batch = sentences[start : start + BATCH]
            for pipeline in pipelines:
                texts = _translate(pipeline, texts)
            yield dict(zip(batch, texts, strict=True))


def _mode_file(mode: str) -> Path:
    usual = Path(shutil.which("apertium") or "/").resolve().parent.parent / "share/apertium"
    return Path(os.environ.get("APERTIUM_DATADIR", usual)) / "modes" / f"{mode}.mode"


def _pipeline(mode: str) -> list[str]:
    """The mode's shell commands, set to flush at each NUL."""
    file = _mode_file(mode)
    if not (shutil.which("apertium") and file.exists()):
        raise DidascaliaError(
            f"Apertium's {mode} is not installed. "
            f"On Debian or Ubuntu: sudo apt-get install apertium apertium-{mode}"
        )
    (commands,) = _run(f"apertium-wblank-mode -z {shlex.quote(str(file))}", [""])
    return [command.strip() for command in commands.split(" | ")]


def _translate(pipeline: list[str], sentences: Sequence[str]) -> list[str]:
    # The full stop and empty block are what Apertium's own text filter would add.
    blocks = [_RESERVED.sub(r"\\\1", sentence) + " .[][\n]" for sentence in sentences]
    for is_tagger, commands in groupby(
        pipeline, lambda command: command.startswith("apertium-tagger")
    ):
        blocks = (_tag if is_tagger else _run)(" | ".join(commands), blocks)
    bare = (re.sub(r"\.?\[\]|\[\n\]", "", block) for block in blocks)
    return [" ".join(re.sub(r"\\(.)", r"\1", text).split()) for text in bare]


def _tag(tagger: str, blocks: list[str]) -> list[str]:
    """Tag each sentence as if it stood alone.

    A word with a new ambiguity class changes how the tagger treats every later sentence, so
    translations would depend on the order of jobs. Such sentences get a process of their own.
    """
    reports = _run(f"{tagger.replace(' ', ' -d ', 1)} 2>&1", blocks)
    alone = ["new ambiguity class" in report for report in reports]
    rest = iter(_run(tagger, [b for b, apart in zip(blocks, alone, strict=True) if not apart]))
    return [
        _run(tagger, [block])[0] if apart else next(rest)
        for block, apart in zip(blocks, alone, strict=True)
    ]


def _run(command: str, blocks: list[str]) -> list[str]:
    """A NUL after each block flushes every stage, so no word drifts into a neighbour."""
    done = subprocess.run(
        # The mode's $1 is -n: no marks on unknown words.
        ["bash", "-o", "pipefail", "-c", command, "apertium", "-n"],
        input="".join(f"{block}\0" for block in blocks).encode(),
        capture_output=True,
        env=os.environ | {"LC_ALL": "C.UTF-8"},
    )
    answers = done.stdout.decode(errors="replace").split("\0")
    if done.returncode or len(answers) < len(blocks):
        reason = " ".join(done.stderr.decode(errors="replace").split())[-300:]
        raise DidascaliaError(
            f"Apertium's {command.split()[0]} failed ({reason or 'it lost sentences'}). "
            "Install Apertium again, or choose another translator."
        )
    return answers[: len(blocks)]
