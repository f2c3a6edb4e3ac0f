"""Photographs with their references and captions, like the paper's Figure 1."""

import zipfile
from typing import Any

from didascalia.data.corpus.captions import read_captions
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import THUMBNAILS
from didascalia.data.text.tokens import base_language
from didascalia.evaluation.report.choice import best_on_dev
from didascalia.evaluation.report.entries import Entry, ReportInputs

CASES = 4


def gallery(inputs: ReportInputs) -> tuple[str, dict[str, list[dict[str, Any]]]]:
    """The model whose CIDEr ranks the images, and the best, worst and random cases."""
    series = {each.code: _series(inputs, each.code) for each in inputs.languages}
    judge = next(iter(series.values()))[-1]
    cider = {row["image"]: 100 * row["statistics"][-1] for row in judge.images(inputs.split)}
    references = {each.code: read_captions(each.references) for each in inputs.languages}
    shared = set(cider).intersection(*({c.image for c in own} for own in references.values()))
    ranked = sorted(shared if len(shared) >= 3 * CASES else cider, key=lambda n: (-cider[n], n))
    captions = {
        entry.name: {caption.image: caption.text for caption in read_captions(entry.captions)}
        for own in series.values()
        for entry in own
        if entry.captions
    }

    def case(image: str) -> dict[str, Any]:
        with zipfile.ZipFile(inputs.photographs[inputs.split] / THUMBNAILS) as album:
            picture = album.read(image)
        languages = [
            {"code": code, "tag": base_language(code)}
            | {"references": [c for c in references[code] if c.image == image]}
            | {"captions": [(entry.cell, captions[entry.name][image]) for entry in own]}
            for code, own in series.items()
        ]
        return {"image": image, "picture": picture, "cider": cider[image], "languages": languages}

    chosen = {"Random": shuffled(ranked, 0), "Best": ranked, "Worst": ranked[::-1]}
    return judge.name, {title: [*map(case, images[:CASES])] for title, images in chosen.items()}


def _series(inputs: ReportInputs, language: str) -> list[Entry]:
    """The language's best model on dev, and its like at the other shard counts."""
    own = [entry for entry in inputs.models if entry.cell["language"] == language]
    best = best_on_dev(own).cell
    alike = [e for e in own if all(e.cell[axis] == best[axis] for axis in ("recipe", "embedding"))]
    by_shards = {entry.cell["shards"]: entry for entry in reversed(alike)}
    return [by_shards[count] for count in sorted(by_shards)]
