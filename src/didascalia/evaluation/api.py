"""The scorer as a program or a person calls it."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any
from warnings import warn

from didascalia.data.readers.model import Layout
from didascalia.data.text.language import wrong_language
from didascalia.errors import DidascaliaError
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
from didascalia.settings.schema import validate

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
    columns = validate(Layout, layout or {}, Path("the layout"))
    wanted = read_references(references, language, columns)
    system = read_with_shared_layout(candidates, columns, language)
    (result,), warnings = score_systems(wanted, [system], language, meteor)
    for warning in warnings:
        warn(warning, stacklevel=2)
    return result


def read_with_shared_layout(candidates: Any, layout: Layout, language: str) -> CaptionSet:
    """One layout serves both sides, so candidates take its columns only if they need them."""
    without_columns = PLAIN.model_copy(update={"encoding": layout.encoding})
    try:
        return read_candidates(candidates, without_columns, language)
    except DidascaliaError:
        return read_candidates(candidates, layout, language)


def score_systems(
    references: CaptionSet, systems: Sequence[CaptionSet], language: str, meteor: bool
) -> tuple[list[Result], list[str]]:
    """Each system's result on the images that all have, and what is doubtful about the input.

    Every system after the first also has its `difference` from the first, by a paired test.
    """
    wanted, outputs, notes = zip(*(checked(references, system) for system in systems), strict=True)
    warnings = list(dict.fromkeys(chain(*notes)))
    texts = {i: found for i, found in wanted[0].items() if all(i in output for output in outputs)}
    if not texts:
        raise DidascaliaError("The candidates' files have no image in common. Score them apart.")
    if any(len(output) > len(texts) for output in outputs):
        warnings.append(f"All systems are scored on the {len(texts):,} images that they share.")
    if found := wrong_language([*chain(*texts.values())], language):
        warnings.append(f"The references look like `{found}`, not `{language}`. Check --language.")
    candidates = [text for output in outputs for text in output.values()]
    warnings += spelling_warnings([*chain(*texts.values())], candidates)
    java = has_java()
    evaluations = [evaluate(texts, output, language, java) for output in outputs]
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
        warnings.append(HOW_TO_GET_JAVA)
    return results, warnings
