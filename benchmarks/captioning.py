"""`didascalia caption` with the published models, in processor seconds with its start-up."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measure import KEPT, command_cost, drawn_photographs, unpack_last_release
from didascalia.data.sources import Flickr8k
from didascalia.models.folder import CAPTIONER
from didascalia.storage.files import read_json, remove_folder, write_json

ALIGNED = Path("results/flickr8k-aligned/models/en").absolute()
TUNED = Path("results/right-everyday/models/en").absolute()
DRAFTER = "HuggingFaceTB/SmolVLM-256M-Instruct"
CAPTION = sys.executable, "-m", "didascalia", "caption", "--model"
PHOTOGRAPHS, DRAFTED, TUNED_PHOTOGRAPHS = 500, 24, 100


def _merging(model: Path, folder: Path) -> Path:
    """A copy that does the work of a model trained with `encoder.merge: 80`."""
    stored = read_json(shutil.copytree(model, folder) / CAPTIONER)
    write_json(folder / CAPTIONER, stored | {"encoder": stored["encoder"] | {"merge": 80}})
    return folder


def aligned() -> dict[str, Any]:
    """The baseline is SmolVLM in the last release, and its time is scaled up from a few."""
    with tempfile.TemporaryDirectory() as scratch:
        one, batch, few, many = (
            drawn_photographs(Path(scratch, str(n)), n) for n in (1, 8, DRAFTED, PHOTOGRAPHS)
        )
        ours = command_cost(*CAPTION, ALIGNED, many)
        merged = command_cost(*CAPTION, _merging(ALIGNED, Path(scratch, "merged")), many)
        single = command_cost(*CAPTION, ALIGNED, one)
        unpack_last_release(scratch)
        drafting = "env", f"PYTHONPATH={scratch}/src", *CAPTION, DRAFTER
        first, all_few = (command_cost(*drafting, folder)["seconds"] for folder in (batch, few))
    seconds = first + (all_few - first) * (PHOTOGRAPHS - 8) / (DRAFTED - 8)
    return {
        "ratio": round(seconds / ours["seconds"], 1),
        "photographs": PHOTOGRAPHS,
        "ours": ours,
        "merged": merged | {"ratio": round(seconds / merged["seconds"], 1)},
        "baseline": {"seconds": round(seconds)},
        "one_photograph": single,
    }


def tuned() -> dict[str, Any]:
    """On Flickr8k's first dev photographs. Both sides' captions are kept, for `didascalia rate`."""
    source, folder = Flickr8k(kind="flickr8k"), KEPT / "caption-tuned"
    names = sorted({caption.image for caption in source.load()["dev"]})[:TUNED_PHOTOGRAPHS]
    remove_folder(folder)
    (photographs := folder / "photographs").mkdir(parents=True)
    for path in source.photographs(names):
        shutil.copy(path, photographs)
    ours = command_cost(*CAPTION, TUNED, photographs, "--output", folder / "ours.csv")
    plain = sys.executable, "-m", "benchmarks.plain_generate", TUNED, photographs
    baseline = command_cost(*plain, folder / "baseline.csv")
    ratio = round(baseline["seconds"] / ours["seconds"], 2)
    return {"ratio": ratio, "photographs": len(names), "ours": ours, "baseline": baseline}
