"""The scorer as a program or a person calls it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from didascalia.evaluation.bootstrap import intervals
from didascalia.evaluation.evaluate import evaluate
from didascalia.evaluation.inputs import checked, read_candidates, read_references
from didascalia.evaluation.java import HOW_TO_GET_JAVA, has_java
from didascalia.evaluation.metrics.meteor import meteor_scores


def score(
    references: str | os.PathLike[str] | Mapping[Any, Sequence[str]],
    candidates: str | os.PathLike[str] | Mapping[Any, str],
    language: str = "en",
    *,
    meteor: bool = True,
) -> dict[str, Any]:
    """Score one candidate caption per image against its references. Figures are × 100.

    Each side is a file in one of COCO's formats, or a mapping from image ids. `meteor` is the
    English-mode figure that the literature prints, `meteor_own` is `language`'s own, and both
    are None without Java. Doubtful input raises a UserWarning, and bad input a DidascaliaError.
    """
    texts, captions, doubts = checked(read_references(references), read_candidates(candidates))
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
