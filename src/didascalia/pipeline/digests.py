"""results/STUDY/digests.json: the bytes of every output behind a table, and how a run differs."""

import csv
import json
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from didascalia.errors import DidascaliaError, some
from didascalia.pipeline.outputs import MANIFEST, PHASES, file_digests, phase_of
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import check_format, read_json

DIGESTS, FORMAT = "digests.json", 1
# Of all the libraries, those most likely to change a byte.
NUMERIC = (
    "ctranslate2 didascalia gensim java matplotlib numpy pandas pillow python scipy timm torch "
    "torchvision transformers"
).split()


class Output(Settings):
    """One job's version, and each of its files' SHA-256."""

    version: int
    files: dict[str, str]


class Difference(NamedTuple):
    """An output that is not as recorded."""

    folder: Path
    files: list[str]  # none if no job with its key is recorded


class Digests(Settings):
    """What a study's published run made, and with what."""

    format: int = FORMAT
    lock: dict[str, Any]
    hardware: list[str]
    libraries: dict[str, list[str]]
    split: str
    cider: dict[str, float]  # by cell
    outputs: dict[str, Output]  # by `job_name`

    @classmethod
    def of(
        cls, report: Path, manifests: Mapping[Path, Any], lock: Any, provenance: Mapping[str, Any]
    ) -> "Digests":
        """The digests of a finished report, from the manifests of all that it was made from."""
        with (report / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return cls(
            lock=dict(sorted(lock.items())),
            hardware=provenance["hardware"],
            libraries=provenance["libraries"],
            split=rows[0]["split"],
            cider={row["name"]: float(row["cider"]) for row in rows},
            outputs={
                job_name(folder): Output(
                    version=manifests[folder]["version"],
                    files={name: f["sha256"] for name, f in manifests[folder]["files"].items()},
                )
                for folder in by_phase(sorted(manifests))
            },
        )

    def differences(self, folders: Iterable[Path]) -> list[Difference]:
        """Read these outputs afresh, and list those whose files are not as recorded."""
        found = []
        for folder in by_phase(folders):
            if (recorded := self.outputs.get(job_name(folder))) is None:
                found.append(Difference(folder, []))
            elif changed := file_digests(folder).items() ^ recorded.files.items():
                found.append(Difference(folder, sorted({name for name, _ in changed})))
        return found

    def causes(self, difference: Difference, lock: Mapping[str, Any]) -> list[str]:
        """What may explain the first difference, from its manifest and today's `lock`."""
        folder = difference.folder
        made = read_json(folder / MANIFEST)
        if not difference.files:
            return self._other_key(folder, made["version"], lock)
        libraries = [
            f"{name} {version} (was {' or '.join(self.libraries[name])})"
            for name, version in sorted(
                made["libraries"].items(), key=lambda i: i[0] not in NUMERIC
            )
            if version not in self.libraries.get(name, [version])
        ]
        causes = [f"library: {some(libraries, 6)}"] if libraries else []
        if made["hardware"] not in self.hardware:
            causes.insert(0, f"processor: it was {some(self.hardware)}, and is {made['hardware']}")
        if phase_of(folder) == "corpus" or folder.parent.name == "gather_text":
            causes.insert(0, "data: this stage does little but read it")
        return causes or [
            "not the processor, nor a library. A file, a cache or the code differs between the runs"
        ]

    def _other_key(self, folder: Path, version: int, lock: Mapping[str, Any]) -> list[str]:
        causes = [
            f"`{name}` in the lock was {self.lock[name]}, and is {value}"
            for name, value in lock.items()
            if self.lock.get(name, value) != value
        ]
        rule = folder.parent.name
        versions = {job.version for name, job in self.outputs.items() if f"/{rule}/" in name}
        if versions and version not in versions:
            causes.append(f"didascalia: this stage had version {max(versions)}, and has {version}")
        java = ", or Java was there for only one run" * (phase_of(folder) == "score")
        return causes or [f"a setting or one of your files has changed since{java}"]

    def movement(self, folders: Iterable[Path]) -> str:
        """How far CIDEr moved in the cells that were scored, beside the spread of their seeds."""
        now = {
            folder.stem: read_json(folder / self.split / "scores.json")["cider"]
            for folder in folders
            if folder.parent.name == "score_system" and (folder / self.split).exists()
        }
        moves = {cell: now[cell] - was for cell, was in self.cider.items() if cell in now}
        moved = [cell for cell, move in moves.items() if abs(move) > 0.01]
        lines = [f"CIDEr moved in {len(moved)} of {len(moves)} cells."]
        for cell in sorted(moved, key=lambda cell: -abs(moves[cell]))[:10]:
            seeds = [cider for name, cider in self.cider.items() if _group(name) == _group(cell)]
            spread = f"its {len(seeds)} seeds span {max(seeds) - min(seeds):.1f}"
            lines.append(
                f"  {cell}: {self.cider[cell]:.1f} to {now[cell]:.1f} ({moves[cell]:+.1f}); "
                + (spread if len(seeds) > 1 else "it has one seed, so no spread is known")
            )
        return "\n".join(lines)


def job_name(folder: Path) -> str:
    """`train/train_cell/NAME.KEY`, wherever the folder lies."""
    return "/".join(folder.parts[-3:])


def by_phase(folders: Iterable[Path]) -> list[Path]:
    """In the order of their phases, and otherwise as they came."""
    return sorted(folders, key=lambda folder: PHASES.index(phase_of(folder)))


def load_digests(results: Path, against: str | None) -> tuple[Digests, str]:
    """The digests to hold a study against, and where they are from.

    A run overwrites `results`. So where git's last commit has digests of the same models, those
    are the ones to reproduce.
    """
    if against and Path(against).is_dir():
        return _read(Path(against)), f"{against}/{DIGESTS}"
    place = f"{against or 'HEAD'}:./{results.as_posix()}/{DIGESTS}"
    committed = _from_git(place)
    if against and not committed:
        raise DidascaliaError(f"{against} is not a folder, and git has no {place}. Check the name.")
    if committed and (
        against or not (results / DIGESTS).exists() or _models(committed) == _models(_read(results))
    ):
        return committed, f"{results / DIGESTS} as committed at {against or 'HEAD'}"
    return _read(results), str(results / DIGESTS)


def _read(results: Path) -> Digests:
    if not (file := results / DIGESTS).exists():
        raise DidascaliaError(f"There is no {file}. `snakemake` writes it with the study's tables.")
    return _parse(file.read_bytes(), file)


def _from_git(place: str) -> Digests | None:
    command = ["git", "cat-file", "blob", "--end-of-options", place]
    try:
        return _parse(subprocess.check_output(command, stderr=subprocess.DEVNULL), place)
    except (OSError, subprocess.CalledProcessError):  # no git, or no such file
        return None


def _parse(content: bytes, place: Path | str) -> Digests:
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DidascaliaError(f"{place} is damaged ({error}). Restore it with git.") from None
    check_format(place, stored, FORMAT)
    return validate(Digests, stored, place)


def _models(digests: Digests) -> set[str]:
    return {name for name in digests.outputs if name.startswith(("train/", "decode/"))}


def _group(cell: str) -> str:
    return re.sub(r"-seed\d+(?=@|$)", "", cell)
