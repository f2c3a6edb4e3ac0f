"""Tokenise one system's captions, and take every metric of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from didascalia.data.text.tokens import DOTTED_I, base_language
from didascalia.evaluation.bootstrap import COLUMNS
from didascalia.evaluation.metrics import metrics
from didascalia.evaluation.tokenizers import choose_tokenizer, tokenized
from didascalia.utils.files import digest


@dataclass
class Evaluation:
    """Every list has one entry per image, in the order of `images`."""

    images: list[str]
    references: list[list[str]]  # tokenised
    candidates: list[str]
    statistics: np.ndarray
    scores: dict[str, float]
    references_digest: str
    signature: str


def evaluate(
    references: Mapping[str, list[str]], candidates: Mapping[str, str], language: str, java: bool
) -> Evaluation:
    """Score one candidate for each image that has references."""
    images = sorted(references)
    flat = [text for image in images for text in references[image]]
    tokenizer = choose_tokenizer(flat, java)
    lines = iter(tokenized([*flat, *(candidates[image] for image in images)], tokenizer, language))
    reference_words = [[next(lines) for _ in references[image]] for image in images]
    candidate_words = list(lines)
    scores: dict[str, float] = {}
    columns = {"images": np.ones(len(images))}
    for metric in metrics():
        measured = metric.measure(reference_words, candidate_words)
        scores |= measured.scores
        columns |= measured.statistics
    statistics = np.column_stack([columns[name] for name in COLUMNS])
    plain = [(image, sorted(" ".join(t.split()) for t in references[image])) for image in images]
    references_digest = digest(plain)[:12]
    libraries = (f"{name}:{version(name)}" for name in ("didascalia", "pycocoevalcap", "sacrebleu"))
    case = "+dotted-i" if base_language(language) in DOTTED_I else ""
    signature = "|".join(
        [*libraries, f"tok:{tokenizer}{case}", f"lang:{language}", f"refs:{references_digest}"]
    )
    return Evaluation(
        images, reference_words, candidate_words, statistics, scores, references_digest, signature
    )
