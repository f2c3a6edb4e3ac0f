"""Tokenise one system's captions, and take every metric of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from didascalia.cache.identity import identity
from didascalia.data.text.letters import DOTTED_I, base_language
from didascalia.evaluation.bootstrap import COLUMNS
from didascalia.evaluation.metrics import DEFAULT, REQUIRED, plugin_columns
from didascalia.evaluation.metrics.base import CorpusMetric, Sample
from didascalia.evaluation.tokenizers import choose_tokenizer, tokenized
from didascalia.storage.files import digest


@dataclass
class Evaluation:
    """Every list has one entry per image, in the order of `images`."""

    images: list[str]
    references: list[list[str]]  # tokenised
    candidates: list[str]
    statistics: np.ndarray  # `COLUMNS`, and then each plug-in metric's value
    scores: dict[str, float]
    references_digest: str
    signature: str


def evaluate(
    references: Mapping[str, list[str]],
    candidates: Mapping[str, str],
    language: str,
    java: bool,
    metrics: Sequence[CorpusMetric] = DEFAULT,
    photographs: Mapping[str, Path] | None = None,
) -> Evaluation:
    """Score one candidate for each image that has references, by `REQUIRED` and `metrics`."""
    images = sorted(references)
    flat = [text for image in images for text in references[image]]
    tokenizer = choose_tokenizer(flat, language, java)
    lines = iter(tokenized([*flat, *(candidates[image] for image in images)], tokenizer, language))
    reference_words = [[next(lines) for _ in references[image]] for image in images]
    candidate_words, paths = list(lines), photographs or {}
    samples = [
        Sample(candidates[image], references[image], paths.get(image), language, words, wanted)
        for image, words, wanted in zip(images, candidate_words, reference_words, strict=True)
    ]
    scores: dict[str, float] = {}
    columns = {"images": np.ones(len(images))}
    for metric in [*REQUIRED, *(metric for metric in metrics if metric not in REQUIRED)]:
        measured = metric.measure(samples)
        scores |= measured.scores
        columns |= measured.statistics
    statistics = np.column_stack([columns[name] for name in (*COLUMNS, *plugin_columns(metrics))])
    plain = [(image, sorted(" ".join(t.split()) for t in references[image])) for image in images]
    references_digest = digest(plain)[:12]
    libraries = (f"{name}:{version(name)}" for name in ("didascalia", "pycocoevalcap", "sacrebleu"))
    case = "+dotted-i" if base_language(language) in DOTTED_I else ""
    plugins = [f"{m.kind}@{identity(m)[:8]}" for m in metrics if m.is_plugin]
    conditions = [f"tok:{tokenizer}{case}", f"lang:{language}", f"refs:{references_digest}"]
    conditions += ["chrf:mixed-case"] if "chrf" in scores else []
    signature = "|".join([*libraries, *conditions, *plugins])
    return Evaluation(
        images, reference_words, candidate_words, statistics, scores, references_digest, signature
    )
