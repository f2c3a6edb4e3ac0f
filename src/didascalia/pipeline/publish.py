"""Copy a study's keyed report and models to results/, which is the user's folder too."""

import hashlib
import re
import shutil
from pathlib import Path
from typing import Any

from didascalia.models.folder import CARD
from didascalia.pipeline.digests import DIGESTS, Digests, job_name
from didascalia.pipeline.outputs import MANIFEST, verify
from didascalia.storage.files import atomic_folder, file_digest, read_json, write_bytes, write_json

PROVENANCE = "provenance.json"
CARD_KEYS = (
    b"base_model base_model_relation language library_name model-index pipeline_tag tags".split()
)
DATA_RULES = ("cut_corpus", "look_up_part", "translate_part", "gather_text", "encode_part")


def is_published(folder: Path, target: Path) -> bool:
    """Whether `target` holds the files of the finished output `folder`."""
    files = _listed(folder / MANIFEST)
    return bool(files) and all(is_copy(target / name, f["sha256"]) for name, f in files.items())


def is_copy(file: Path, sha256: str) -> bool:
    """Whether a file in results/ is as we wrote it, but for what its owner added to a card."""
    if not file.is_file():
        return False
    content = _split_card(file.read_bytes())[0] if file.name == CARD else file.read_bytes()
    return hashlib.sha256(content).hexdigest() == sha256


def is_recorded(folder: str, results: Path) -> bool:
    """Whether the digests in `results` have this output. Two keys may give the same tables."""
    file = results / DIGESTS
    return file.exists() and job_name(Path(folder)).encode() in file.read_bytes()


def record_digests(results: Path, report: Path, models: list[Path], lock: dict[str, Any]) -> None:
    """Write what `didascalia verify` holds the study against."""
    digests = Digests.of(report, _manifests([report, *models]), lock, _provenance(report))
    write_json(results / DIGESTS, digests.model_dump())


def publish(results: Path, report: Path, models: list[Path]) -> None:
    """Bring `results` up to date. Of what is there, only files that we wrote are removed."""
    files = verify(report)["files"]
    for model in models:
        _publish_model(model, results / "models" / model.stem)
    for name, written in _listed(results / PROVENANCE).items():
        is_inside = (results / name).resolve().is_relative_to(results.resolve())
        if name not in files and is_inside and is_copy(results / name, written["sha256"]):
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
        listed, card = _listed(target / MANIFEST), target / CARD
        added = _split_card(card.read_bytes())[1] if card.exists() else b""
        if card.exists() and not is_copy(card, listed.get(CARD, {}).get("sha256", "")):
            shutil.copyfile(card, staged / f"README.edited-{file_digest(card)[:6]}.md")
        for file in (staged / name for name in [*listed, *names]):
            if file.parent.resolve().is_relative_to(staged.resolve()):
                file.unlink(missing_ok=True)
        for name in names:
            (staged / name).parent.mkdir(parents=True, exist_ok=True)  # a plug-in's own folder
            shutil.copyfile(folder / name, staged / name)
        if added:
            text = (folder / CARD).read_bytes()
            (staged / CARD).write_bytes(text.replace(b"---\n", b"---\n" + added, 1))


def _split_card(card: bytes) -> tuple[bytes, bytes]:
    """A model's card without the metadata that its owner added, such as `license:`, and that."""
    if not (found := re.match(rb"(?s)\W*?---\r?\n(.*?\n)(---.*)", card)):
        return card, b""
    entries = re.split(rb"(?m)^(?=[\w#])", found[1].replace(b"\r\n", b"\n"))
    ours = b"".join(entry for entry in entries if entry.partition(b":")[0] in CARD_KEYS)
    added = b"".join(entry for entry in entries if entry.partition(b":")[0] not in CARD_KEYS)
    return b"---\n" + ours + found[2].replace(b"\r\n", b"\n"), added


def _listed(record: Path) -> dict[str, Any]:
    return read_json(record).get("files", {}) if record.exists() else {}


def _manifests(folders: list[Path]) -> dict[Path, Any]:
    """Those of these outputs, and of all that they were made from."""
    manifests, waiting = {}, [*folders]
    while waiting:
        folder = waiting.pop()
        if folder not in manifests and folder.exists():
            manifests[folder] = read_json(folder / MANIFEST)
            waiting += map(Path, manifests[folder]["inputs"])
    return manifests


def _provenance(report: Path) -> dict[str, Any]:
    """Outputs outlive the commit that made them, so each of these may have several values."""
    manifests = _manifests([report])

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
    }
