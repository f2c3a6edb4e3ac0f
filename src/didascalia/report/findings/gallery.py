"""Photographs with the kept models' captions and their references, like the paper's Figure 1."""

import zipfile
from base64 import b64encode
from itertools import chain
from typing import Any

from didascalia.data.captions import read_captions
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import THUMBNAILS
from didascalia.data.text.letters import base_language
from didascalia.report.findings.calibration import Calibration
from didascalia.report.findings.choice import choose
from didascalia.report.findings.entries import Inputs, ModelEntry, of_language

RANDOM, LEAST_SURE, EXTREMES = 48, 12, 4  # photographs in each section


def gallery(inputs: Inputs) -> dict[str, Any]:
    """A fair sample, the least sure captions, and those with the highest and lowest CIDEr."""
    split, inventories = inputs.split, inputs.inventories
    part_of = dict.fromkeys(shuffled(inventories[split].kept, 0), split)
    if (scored := len(part_of)) < RANDOM:
        part_of |= dict.fromkeys(shuffled(inventories["dev"].kept, 0), "dev")
    languages = [_Language(inputs, code) for code in inputs.languages]
    # A caption has no confidence where its photograph is unlike those that the model has seen.
    known = [language.confidences for language in languages if language.confidences]
    least = {image: min(values[image] or 0 for values in known) for image in part_of if known}
    cider = languages[0].best.image_ciders(split)
    by_cider = sorted(cider, key=cider.__getitem__)
    sections = {
        "least_sure": sorted(least, key=least.__getitem__)[:LEAST_SURE],
        "random": [*part_of][:RANDOM],
        "highest": by_cider[::-1][:EXTREMES],
        "lowest": by_cider[:EXTREMES],
    }
    cases = {}
    for image in dict.fromkeys(chain(*sections.values())):
        with zipfile.ZipFile(inputs.photographs[part_of[image]] / THUMBNAILS) as archive:
            picture = b64encode(archive.read(image)).decode()
        cases[image] = {"picture": picture, "languages": [each.of(image) for each in languages]}
    return {
        "sections": sections,
        "cases": cases,
        "scored": scored,
        "has_dev": len(part_of) > scored,
    }


class _Language:
    """What the gallery shows of one language."""

    def __init__(self, inputs: Inputs, code: str) -> None:
        models = of_language(inputs.models, code)
        self.code, self.best = code, choose(models)[0]
        self.captions = _captions(self.best)
        self.confidences = Calibration(self.best).values() if self.best.recipe.prior else {}
        alike = [m for m in models if m.cell | {"shards": 0} == self.best.cell | {"shards": 0}]
        self.others = {m.history["pairs"]: _captions(m) for m in alike if m is not self.best}
        self.references = read_captions(inputs.languages[code].references)

    def of(self, image: str) -> dict[str, Any]:
        return {
            "code": self.code,
            "tag": base_language(self.code),
            "caption": self.captions[image],
            "confidence": self.confidences.get(image),
            "others": [(pairs, captions[image]) for pairs, captions in self.others.items()],
            "references": [
                {"text": c.text, "human": c.human} for c in self.references if c.image == image
            ],
        }


def _captions(model: ModelEntry) -> dict[str, str]:
    return {caption.image: caption.text for caption in read_captions(model.captions)}
