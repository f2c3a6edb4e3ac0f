"""Copy a study's keyed report and models to results/, which is the user's folder too."""

import shutil
from pathlib import Path
from typing import Any

from didascalia.pipeline.outputs import MANIFEST, verify
from didascalia.utils.files import atomic_folder, file_digest, read_json, write_bytes, write_json

PROVENANCE = "provenance.json"
DATA_RULES = ("cut_corpus", "look_up_part", "translate_part", "gather_text", "encode_part")


def is_published(folder: Path, target: Path) -> bool:
    """Whether `target` holds the files of the finished output `folder`."""
    files = _listed(folder / MANIFEST)
    return bool(files) and all(_is_same(target / name, each) for name, each in files.items())


def publish(results: Path, report: Path, models: list[Path]) -> None:
    """Bring `results` up to date. Of what is there, only files that we wrote are removed."""
    files = verify(report)["files"]
    for model in models:
        _publish_model(model, results / "models" / model.stem)
    for name, written in _listed(results / PROVENANCE).items():
        is_inside = (results / name).resolve().is_relative_to(results.resolve())
        if name not in files and is_inside and _is_same(results / name, written):
            (results / name).unlink()  # a table of an earlier grid
    for name in files:
        write_bytes(results / name, (report / name).read_bytes())
    write_json(results / PROVENANCE, _provenance(report) | {"files": files})


def _publish_model(folder: Path, target: Path) -> None:
    """As a whole, so that one model's weights never lie beside another's vocabulary."""
    names = [*verify(folder)["files"], MANIFEST]
    with atomic_folder(target) as staged:
        staged.mkdir(parents=True)
        if target.exists():
            shutil.copytree(target, staged, symlinks=True, dirs_exist_ok=True)
        for name in filter(lambda name: "/" not in name, [*_listed(target / MANIFEST), *names]):
            (staged / name).unlink(missing_ok=True)
        for name in names:
            shutil.copyfile(folder / name, staged / name)


def _listed(record: Path) -> dict[str, Any]:
    return read_json(record).get("files", {}) if record.exists() else {}


def _is_same(file: Path, written: dict[str, Any]) -> bool:
    return file.is_file() and file_digest(file) == written["sha256"]


def _provenance(report: Path) -> dict[str, Any]:
    """Outputs outlive the commit that made them, so each of these may have several values."""
    manifests, waiting = {}, [report]
    while waiting:
        folder = waiting.pop()
        if folder not in manifests and folder.exists():
            manifests[folder] = read_json(folder / MANIFEST)
            waiting += map(Path, manifests[folder]["inputs"])

    def gathered(field: str) -> dict[str, list[str]]:
        pairs = sorted({pair for each in manifests.values() for pair in each[field].items()})
        return {name: [value for key, value in pairs if key == name] for name, _ in pairs}

    return {
        "format": 1,
        "commits": sorted({each["commit"] for each in manifests.values()} - {None}),
        "libraries": gathered("libraries"),
        "models": gathered("models"),
        "hardware": sorted({each["hardware"] for each in manifests.values()}),
        "data": {
            f"{folder.name}/{name}": file["sha256"]
            for folder in sorted(manifests)
            if folder.parent.name in DATA_RULES
            for name, file in manifests[folder]["files"].items()
            if name.endswith((".jsonl", ".gz", ".safetensors")) and not name.startswith("shard")
        },
    }
