"""Photographs beside the kept models' captions and their references, like the paper's Figure 1."""

import zipfile
from typing import Any, NamedTuple

from didascalia.data.captions import read_captions
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import THUMBNAILS
from didascalia.data.text.letters import base_language
from didascalia.evaluation.report.calibration import Calibration
from didascalia.evaluation.report.choice import best_on_dev
from didascalia.evaluation.report.entries import Entry, ReportInputs

RANDOM, LEAST_SURE, EXTREMES = 48, 12, 4  # photographs in each section


class Section(NamedTuple):
    """Some photographs, and how they were picked."""

    title: str
    note: str
    cases: list[dict[str, Any]]


class _Language:
    """What the gallery shows of one language."""

    def __init__(self, inputs: ReportInputs, code: str) -> None:
        models = [entry for entry in inputs.models if entry.cell["language"] == code]
        self.code, self.best = code, best_on_dev(models)
        self.captions = _captions(self.best)
        self.confidences = Calibration(self.best).values if self.best.has_signals() else {}
        alike = [m for m in models if m.cell | {"shards": 0} == self.best.cell | {"shards": 0}]
        self.others = {m.history["pairs"]: _captions(m) for m in alike if m is not self.best}
        language = next(language for language in inputs.languages if language.code == code)
        self.references = read_captions(language.references)

    def of(self, image: str) -> dict[str, Any]:
        confidence = self.confidences.get(image)
        return {
            "code": self.code,
            "tag": base_language(self.code),
            "caption": self.captions[image],
            "confidence": "no confidence" if confidence is None else f"confidence {confidence:.2f}",
            "others": {pairs: captions[image] for pairs, captions in self.others.items()},
            "references": [caption for caption in self.references if caption.image == image],
        }


def gallery(inputs: ReportInputs) -> list[Section]:
    """A fair sample, the least sure captions, and those with the highest and lowest CIDEr."""
    languages = [_Language(inputs, language.code) for language in inputs.languages]
    split, first, inventories = inputs.split, languages[0], inputs.inventories()
    order = shuffled(inventories[split].kept, 0)
    part_of = dict.fromkeys(order, split)
    note = f"A fair sample of the {split} photographs, which no model has trained on."
    if split != "dev" and len(order) < RANDOM:
        note += f" There are only {len(order)}, so dev photographs follow them."
        part_of |= dict.fromkeys(shuffled(inventories["dev"].kept, 0), "dev")

    def section(title: str, note: str, images: list[str]) -> Section:
        cases = []
        for image in images:
            with zipfile.ZipFile(inputs.photographs[part_of[image]] / THUMBNAILS) as archive:
                case = {"image": image, "picture": archive.read(image)}
            cases.append(case | {"languages": [language.of(image) for language in languages]})
        return Section(title, note, cases)

    # A caption has no confidence where its photograph is unlike those that the model has seen.
    known = [language.confidences for language in languages if language.confidences]
    least = {image: min(values[image] or 0 for values in known) for image in part_of if known}
    cider = first.best.image_ciders(split)
    ranked, by_cider = sorted(cider, key=cider.__getitem__), f"By the {first.code} caption."
    return [
        section(
            "The least sure",
            "Expect the most mistakes here. Confidence runs from 0 to 1. It ranks the captions, "
            "and is no probability. A photograph that is unlike the training ones may get none.",
            sorted(least, key=least.__getitem__)[:LEAST_SURE],
        ),
        section("At random", note, [*part_of][:RANDOM]),
        section("Highest CIDEr", by_cider, ranked[::-1][:EXTREMES]),
        section("Lowest CIDEr", by_cider, ranked[:EXTREMES]),
    ]


def _captions(model: Entry) -> dict[str, str]:
    assert model.captions
    return {caption.image: caption.text for caption in read_captions(model.captions)}
