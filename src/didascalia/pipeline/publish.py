"""results/STUDY/ as a view of a study's keyed outputs. It is the user's folder too."""

import hashlib
import re
import shutil
from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

from didascalia.models.folder import CARD
from didascalia.pipeline.digests import DIGESTS, Digests, job_name
from didascalia.pipeline.flow import PACKAGE
from didascalia.pipeline.migrations import cards_in_manifests
from didascalia.pipeline.outputs import MANIFEST, verify
from didascalia.storage.files import (
    atomic_folder,
    digest,
    file_digest,
    read_json,
    write_bytes,
    write_json,
    write_text,
)

PROVENANCE = "provenance.json"
# Every file that we have written there. Git does not track it, so no checkout makes it forget one.
LEDGER = "untracked/written.json"
CARD_KEYS = (
    b"base_model base_model_relation language library_name model-index pipeline_tag tags".split()
)
DATA_RULES = ("cut_corpus", "look_up_part", "translate_part", "gather_text", "encode_part")


def is_published(results: Path, findings: Path, models: list[Path]) -> bool:
    """Whether `results` holds just these outputs, rendered by today's code."""
    digests = (results / DIGESTS).read_text("utf-8") if (results / DIGESTS).exists() else ""
    return (
        all(folder.exists() and job_name(folder) in digests for folder in [findings, *models])
        and _stored(results / LEDGER).get("renderer") == _renderer()
        and all(
            is_copy(copy_of(folder, results) / name, sha256)
            for folder in [findings, *models]
            for name, sha256 in _listed(folder / MANIFEST).items()
        )
        and not changed_files(results, missing_too=True)
    )


def changed_files(results: Path, missing_too: bool = False) -> list[Path]:
    """The files that are not as provenance.json lists them, and those that another grid left."""
    listed = _listed(results / PROVENANCE)
    changed = [results / name for name in listed if not is_copy(results / name, listed[name])]
    return [file for file in changed if missing_too or file.exists()] + _leftovers(results, listed)


def copy_of(folder: Path, results: Path) -> Path:
    """Where an output of the phase `report` is published."""
    return results / "models" / folder.stem if folder.parent.name == "keep_model" else results


def is_copy(file: Path, *digests: str) -> bool:
    """Whether a file is as we wrote it, but for what its owner added to a card's metadata."""
    if not file.is_file():
        return False
    content = _split_card(file.read_bytes())[0] if file.name == CARD else file.read_bytes()
    return hashlib.sha256(content).hexdigest() in digests


def publish(results: Path, findings: Path, models: list[Path], lock: dict[str, Any]) -> None:
    """Copy the findings and the models, render the rest, and record what `verify` checks."""
    written = _written(results)
    for model in models:
        _publish_model(model, copy_of(model, results))
    data = {name: (findings / name).read_bytes() for name in verify(findings)["files"]}
    provenance = _provenance(findings)
    _write(results, data | rendered_from(findings), provenance, written)
    digests = Digests.of(findings, _manifests([findings, *models]), lock, provenance)
    write_json(results / DIGESTS, digests.model_dump())


def render_again(results: Path) -> None:
    """Rewrite a results folder's prose, tables and plots from its own data."""
    provenance = _stored(results / PROVENANCE)
    data = {
        name: (results / name).read_bytes()
        for name in provenance.get("data_files", ())
        if (results / name).exists()
    }
    _write(results, data | rendered_from(results), provenance, _written(results))


def rendered_from(folder: Path) -> dict[str, bytes]:
    """The files that are rendered from the findings in `folder`."""
    from didascalia.report.findings.study import Report  # pandas and matplotlib are slow to load
    from didascalia.report.render.build import render

    return render(Report.load(folder))


def _write(
    results: Path, files: dict[str, bytes], provenance: dict[str, Any], written: dict[str, set[str]]
) -> None:
    """Write the files, and remove our earlier ones. The user's own files stay."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, sha256 in digests.items():
        written[name].add(sha256)
    known = {name: sorted(each) for name, each in written.items()}
    write_text(results / "untracked/.gitignore", "*\n")
    write_json(results / LEDGER, {"files": known})  # first, so that a kill leaves no file unlisted
    for file in _leftovers(results, digests):
        file.unlink()
    for name, content in files.items():
        file = results / name
        if name.startswith("models/") and file.exists():
            if not is_copy(file, *known[name]):
                shutil.copyfile(file, file.with_name(f"README.edited-{file_digest(file)[:6]}.md"))
            content = content.replace(b"---\n", b"---\n" + _split_card(file.read_bytes())[1], 1)
        write_bytes(file, content)
    listed = {
        name: {"bytes": len(files[name]), "sha256": sha256} for name, sha256 in digests.items()
    }
    write_json(results / PROVENANCE, provenance | {"files": listed})
    write_json(results / LEDGER, {"files": known, "renderer": _renderer()})


def _written(results: Path) -> dict[str, set[str]]:
    """The digests that each of our files has had, by the ledger and by the files that list them."""
    written: dict[str, set[str]] = defaultdict(set)
    for name, digests in _stored(results / LEDGER).get("files", {}).items():
        written[name].update(digests)
    for name, sha256 in [*_listed(results / PROVENANCE).items(), *cards_in_manifests(results)]:
        written[name].add(sha256)
    return written


def _leftovers(results: Path, current: Container[str]) -> list[Path]:
    """Our files that are no longer among the `current` ones. A model always stays."""
    return [
        results / name
        for name, digests in _written(results).items()
        if name not in current and not name.startswith("models/")
        if (results / name).resolve().is_relative_to(results.resolve())
        and is_copy(results / name, *digests)
    ]


def _renderer() -> str:
    """A digest of the code that holds the report's words."""
    patterns = "report/render/*.*", "models/*/recipe.py", "models/spec.py"
    return digest(sorted(file_digest(file) for each in patterns for file in PACKAGE.glob(each)))


def _publish_model(folder: Path, target: Path) -> None:
    """Replace a model whole, so that one's weights never lie beside another's vocabulary."""
    names = [*verify(folder)["files"], MANIFEST]
    with atomic_folder(target) as staged:
        staged.mkdir(parents=True)
        if target.exists():
            shutil.copytree(target, staged, symlinks=True, dirs_exist_ok=True)
        for name in {*_listed(target / MANIFEST), *names} - {CARD}:
            if (staged / name).parent.resolve().is_relative_to(staged.resolve()):
                (staged / name).unlink(missing_ok=True)
        for name in names:
            (staged / name).parent.mkdir(parents=True, exist_ok=True)  # a plug-in's own folder
            shutil.copyfile(folder / name, staged / name)


def _split_card(card: bytes) -> tuple[bytes, bytes]:
    """Split a model's card into what we wrote, and its owner's metadata, such as `license:`."""
    if not (found := re.match(rb"(?s)\W*?---\r?\n(.*?\n)(---.*)", card)):
        return card, b""
    entries = re.split(rb"(?m)^(?=[\w#])", found[1].replace(b"\r\n", b"\n"))
    ours = b"".join(entry for entry in entries if entry.partition(b":")[0] in CARD_KEYS)
    added = b"".join(entry for entry in entries if entry.partition(b":")[0] not in CARD_KEYS)
    return b"---\n" + ours + found[2].replace(b"\r\n", b"\n"), added


def _stored(file: Path) -> dict[str, Any]:
    return read_json(file) if file.exists() else {}


def _listed(record: Path) -> dict[str, str]:
    return {name: file["sha256"] for name, file in _stored(record).get("files", {}).items()}


def _manifests(folders: list[Path]) -> dict[Path, Any]:
    """The manifests of these outputs, and of all that they were made from."""
    manifests, waiting = {}, [*folders]
    while waiting:
        folder = waiting.pop()
        if folder not in manifests and folder.exists():
            manifests[folder] = read_json(folder / MANIFEST)
            waiting += map(Path, manifests[folder]["inputs"])
    return manifests


def _provenance(findings: Path) -> dict[str, Any]:
    """What made the findings. Its jobs may have run at different commits, so each is a list."""
    manifests = _manifests([findings])

    def gathered(field: str) -> dict[str, list[str]]:
        pairs = sorted(
            {pair for manifest in manifests.values() for pair in manifest[field].items()}
        )
        return {name: [value for key, value in pairs if key == name] for name, _ in pairs}

    return {
        "format": 1,
        "commits": sorted({manifest["commit"] for manifest in manifests.values()} - {None}),
        "libraries": gathered("libraries"),
        "models": gathered("models"),
        "hardware": sorted({manifest["hardware"] for manifest in manifests.values()}),
        "data": {
            f"{folder.name}/{name}": file["sha256"]
            for folder in sorted(manifests)
            if folder.parent.name in DATA_RULES
            for name, file in manifests[folder]["files"].items()
            if name.endswith((".jsonl", ".gz", ".safetensors")) and not name.startswith("shard")
        },
        "data_files": [*manifests[findings]["files"]],
    }
