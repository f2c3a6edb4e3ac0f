"""The scorer as a program or a person calls it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from didascalia.data.readers.model import Layout
from didascalia.data.text.language import wrong_language
from didascalia.evaluation.bootstrap import intervals
from didascalia.evaluation.evaluate import evaluate
from didascalia.evaluation.inputs import checked, read_candidates, read_references
from didascalia.evaluation.java import HOW_TO_GET_JAVA, has_java
from didascalia.evaluation.metrics.meteor import meteor_scores
from didascalia.utils.schema import validate


def score(
    references: str | os.PathLike[str] | Mapping[Any, Sequence[str]],
    candidates: str | os.PathLike[str] | Mapping[Any, str],
    language: str = "en",
    *,
    meteor: bool = True,
    layout: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score one candidate caption per image against its references. Figures are × 100.

    Each side is a file in one of COCO's formats, or a mapping from image ids; the references may
    be any captions file, with `layout` as in params.yaml if it is ambiguous. `meteor` is the
    English-mode figure that the literature prints, `meteor_own` is `language`'s own, and both
    are None without Java. Doubtful input raises a UserWarning, and bad input a DidascaliaError.
    """
    given = validate(Layout, layout or {}, Path("the layout"))
    sides = read_references(references, language, given), read_candidates(candidates, given)
    texts, captions, doubts = checked(*sides)
    if found := wrong_language([text for own in texts.values() for text in own], language):
        doubts.append(f"The references look like {found}, not `{language}`. Check --language.")
    java = has_java()
    evaluation = evaluate(texts, captions, language, java)
    result: dict[str, Any] = evaluation.scores | {"meteor": None, "meteor_own": None}
    signature = evaluation.signature
    if meteor and java:
        (figures,) = meteor_scores([(language, evaluation.references, evaluation.candidates)])
        result |= figures.scores
        signature += f"|{figures.signature}"
    elif meteor:
        doubts.append(HOW_TO_GET_JAVA)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    bounds = intervals([evaluation.statistics])
    return result | {"images": len(captions), "intervals": bounds, "signature": signature}
