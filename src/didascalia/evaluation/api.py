"""The scorer as a program or a person calls it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from didascalia.data.readers.model import Layout
from didascalia.data.text.language import wrong_language
from didascalia.evaluation.bootstrap import intervals, paired_test
from didascalia.evaluation.evaluate import evaluate
from didascalia.evaluation.inputs import (
    PLAIN,
    CaptionSet,
    checked,
    read_candidates,
    read_references,
)
from didascalia.evaluation.java import HOW_TO_GET_JAVA, has_java
from didascalia.evaluation.metrics.meteor import meteor_scores
from didascalia.evaluation.tokenizers import spelling_warnings
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.schema import validate

Result = dict[str, Any]


def score(
    references: str | os.PathLike[str] | Mapping[Any, Sequence[str]],
    candidates: str | os.PathLike[str] | Mapping[Any, str],
    language: str = "en",
    *,
    meteor: bool = True,
    layout: Mapping[str, Any] | None = None,
) -> Result:
    """Score one candidate caption per image against its references. Figures are × 100.

    Each side is any captions file, one of COCO's formats, or a mapping from image ids. `layout`
    is as in params.yaml, for an ambiguous file of references. `meteor` is the English-mode figure
    that the literature prints, `meteor_own` is `language`'s own, and both are None without Java.
    Doubtful input raises a UserWarning, and bad input a DidascaliaError.
    """
    given = validate(Layout, layout or {}, Path("the layout"))
    sides = (
        read_references(references, language, given),
        [read_with_shared_layout(candidates, given, language)],
    )
    (result,), doubts = score_systems(*sides, language, meteor)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return result


def read_with_shared_layout(candidates: Any, layout: Layout, language: str) -> CaptionSet:
    """One layout serves both sides, so candidates take its columns only if they need them."""
    try:
        return read_candidates(
            candidates, PLAIN.model_copy(update={"encoding": layout.encoding}), language
        )
    except DidascaliaError:
        return read_candidates(candidates, layout, language)


def score_systems(
    references: CaptionSet, systems: Sequence[CaptionSet], language: str, meteor: bool
) -> tuple[list[Result], list[str]]:
    """Each system's result on the images that all have, and what is doubtful about the input.

    Every system after the first also has its `difference` from the first, by a paired test.
    """
    each = [checked(references, system) for system in systems]
    doubts = list(dict.fromkeys(doubt for _, _, own in each for doubt in own))
    texts = {i: own for i, own in each[0][0].items() if all(i in found for _, found, _ in each)}
    if not texts:
        raise DidascaliaError("The candidates' files have no image in common. Score them apart.")
    if any(len(found) > len(texts) for _, found, _ in each):
        doubts.append(f"All systems are scored on the {len(texts):,} images that they share.")
    if found := wrong_language([text for own in texts.values() for text in own], language):
        doubts.append(f"The references look like {found}, not `{language}`. Check --language.")
    candidates = [text for _, captions, _ in each for text in captions.values()]
    doubts += spelling_warnings([text for own in texts.values() for text in own], candidates)
    java = has_java()
    evaluations = [evaluate(texts, captions, language, java) for _, captions, _ in each]
    results = [
        one.scores
        | {"meteor": None, "meteor_own": None, "images": len(texts)}
        | {"intervals": intervals([one.statistics]), "signature": one.signature}
        for one in evaluations
    ]
    for result, one in zip(results[1:], evaluations[1:], strict=True):
        gaps = paired_test([evaluations[0].statistics], [one.statistics])
        result["difference"] = {name: gap._asdict() for name, gap in gaps.items()}
    if meteor and java:
        meteors = meteor_scores([(language, one.references, one.candidates) for one in evaluations])
        for result, figures in zip(results, meteors, strict=True):
            result |= figures.scores | {"signature": f"{result['signature']}|{figures.signature}"}
    elif meteor:
        doubts.append(HOW_TO_GET_JAVA)
    return results, doubts
