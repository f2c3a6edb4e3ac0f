"""The corpus stage and the scorer."""

import json
import os
import random
import subprocess
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Work, in_turns
from didascalia.data.captions import read_captions, texts_by_image
from didascalia.data.corpus.parts import CorpusSettings, build_corpus
from didascalia.data.sources import Coco, mscoco_it
from didascalia.evaluation.bootstrap import intervals
from didascalia.pipeline.listing import list_outputs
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


def _our_scoring() -> Work:
    command = ["snakemake", "score", "--cores", "1", "--config", "study=demo"]
    subprocess.run(command, check=True, capture_output=True)
    return lambda: (
        subprocess.run([*command, "-R", "score"], check=True, capture_output=True).returncode
    )


def _plain_scoring() -> Work:
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    def tokenized(folder: Path) -> dict[str, list[str]]:
        grouped = texts_by_image(c for c in read_captions(folder) if c.image.startswith("test"))
        return PTBTokenizer().tokenize({k: [{"caption": t} for t in v] for k, v in grouped.items()})

    outputs = list_outputs("demo").folders

    def work() -> None:
        for decoded in (each for each in outputs if each.parent.name == "decode_cell"):
            pattern = f"choose_references/{decoded.name.split('-')[0]}-test.*"
            references = tokenized(next(each for each in outputs if each.match(pattern)))
            candidates = tokenized(decoded)
            for scorer in (Bleu, Meteor, Rouge, Cider):
                with redirect_stdout(None):
                    scorer().compute_score(references, candidates)

    return work


def score() -> dict[str, Any]:
    """Ours is the whole phase through Snakemake, with dev and the baselines as well."""
    timings = in_turns({"ours": _our_scoring, "baseline": _plain_scoring}, 1)
    sides = {name: {"seconds": round(each.seconds, 1)} for name, each in timings.items()}
    return {"ratio": round(timings["baseline"].seconds / timings["ours"].seconds, 2)} | sides
