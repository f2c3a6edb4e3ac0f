"""Copy a study's keyed report and models to results/, where people look.

The last rule calls `python -m didascalia.pipeline.publish data/STUDY`.
"""

import filecmp
import sys
from pathlib import Path
from typing import Any

from didascalia.errors import exit_status
from didascalia.files import read_json, write_bytes, write_json
from didascalia.pipeline.outputs import MANIFEST, ORDERS, replicate, verify
from didascalia.scoring.java import HOW_TO_GET_JAVA

RESULTS = Path("results")


def publish(home: Path) -> None:
    results, folders = RESULTS / home.name, [*map(Path, read_json(home / ORDERS))]
    for folder in folders:
        if folder.parent.name == "keep_model":
            _publish_model(folder, results / "models" / folder.stem)
        elif folder.parent.name == "write_report":
            _publish_report(folder, results)
    write_json(results / "provenance.json", _provenance(folders))
    print("\n" + (results / "summary.txt").read_text("utf-8"))
    wanted = read_json(results / "settings.json")["settings"]["score"]["meteor"]
    if wanted and not any(folder.parent.name == "score_meteor" for folder in folders):
        print(HOW_TO_GET_JAVA)
    print(f"The tables, plots, report.html and models are in {results}/")


def _publish_model(folder: Path, target: Path) -> None:
    """As a whole, so that one model's weights never lie beside another's vocabulary."""
    if not all(_same(folder / name, target / name) for name in verify(folder)["files"]):
        replicate(folder, target, linked=False)  # the user may edit it


def _publish_report(folder: Path, target: Path) -> None:
    names = verify(folder)["files"]
    for name in names:
        if not _same(folder / name, target / name):
            write_bytes(target / name, (folder / name).read_bytes())
    for stale in {*target.glob("tables/*.csv")} - {target / name for name in names}:
        stale.unlink()  # a table of an earlier grid


def _same(file: Path, copy: Path) -> bool:
    return copy.exists() and filecmp.cmp(file, copy, shallow=False)


def _provenance(folders: list[Path]) -> dict[str, Any]:
    """Outputs outlive the commit that made them, so each of these may have several values."""
    manifests = {folder: read_json(folder / MANIFEST) for folder in folders}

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
            for folder, manifest in manifests.items()
            if folder.parent.name in ("cut_corpus", "translate_part", "gather_text", "encode_part")
            for name, file in manifest["files"].items()
            if name.endswith((".jsonl", ".gz", ".safetensors")) and not name.startswith("shard")
        },
    }


if __name__ == "__main__":
    sys.exit(exit_status(lambda: publish(Path(sys.argv[1]))))
