"""The corpus stage and the bootstrap."""

import json
import os
import random
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Work, in_turns
from didascalia.data.corpus.parts import CorpusSettings, build_corpus
from didascalia.data.sources import Coco, mscoco_it
from didascalia.evaluation.bootstrap import intervals
from didascalia.storage.files import file_digest

COCO = {"captions_train2014.json": range(82_783), "captions_val2014.json": range(82_783, 123_400)}
ITALIAN = [
    range(82_783),
    range(82_783, 117_378),
    *(range(117_378 + 1500 * n, 118_878 + 1500 * n) for n in range(4)),
]


def _cutting(folder: Path) -> Work:
    os.environ |= {
        "DIDASCALIA_MIRROR_COCO": str(folder),
        "DIDASCALIA_MIRROR_MSCOCO_IT": str(folder),
    }
    source = Coco(
        kind="coco", checksums={p.name: f"sha256:{file_digest(p)}" for p in folder.glob("*.gz")}
    )
    return partial(build_corpus, folder / "corpus", source, CorpusSettings())


def corpus() -> dict[str, Any]:
    """The paper's source: 617,000 English captions, joined with as many Italian ones."""
    words, draw = [f"word{n}"[: 3 + n % 5] for n in range(1000)], random.Random(0).choices
    italian = (resource.name for resource in mscoco_it.files({}).values())
    with tempfile.TemporaryDirectory() as folder:
        for name, numbers in (COCO | dict(zip(italian, ITALIAN, strict=True))).items():
            images = [
                {"id": n, "file_name": f"COCO_val2014_{n:012}.jpg", "url": "u" * 120}
                for n in numbers
            ]
            rows = [
                {"id": 5 * n + k, "image_id": n, "caption": " ".join(draw(words, k=10))}
                for n in numbers
                for k in range(5)
            ]
            Path(folder, name).write_text(json.dumps({"images": images, "annotations": rows}))
        (timing,) = in_turns({"ours": partial(_cutting, Path(folder))}, 1).values()
    return {"seconds": round(timing.seconds, 1), "peak_mb": timing.peak_mb}


def _resampling() -> Work:
    return partial(intervals, [np.random.default_rng(0).random((5000, 12))])


def bootstrap() -> dict[str, Any]:
    (timing,) = in_turns({"ours": _resampling}).values()
    return {"seconds": round(timing.seconds, 2), "peak_mb": timing.peak_mb}
