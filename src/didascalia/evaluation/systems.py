"""Score a study's systems, and keep what the report needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from didascalia.data.captions import read_captions, read_usable, texts_by_image
from didascalia.data.sources.base import Source
from didascalia.evaluation.bootstrap import COLUMNS
from didascalia.evaluation.diagnostics import diagnostics
from didascalia.evaluation.evaluate import Evaluation, evaluate
from didascalia.evaluation.metrics import DEFAULT, Metrics, plugin_columns
from didascalia.evaluation.metrics.meteor import meteor_scores
from didascalia.progress import log
from didascalia.storage.files import read_jsonl, write_json, write_jsonl

SCORES, IMAGES, METEOR = "scores.json", "images.jsonl", "meteor.json"


def score_system(
    output: Path,
    captions: Path | None,
    references: list[Path],
    splits: list[str],
    training: list[Path],
    language: str,
    java: bool,
    metrics: Metrics = DEFAULT,
    source: Source | None = None,
) -> None:
    """Score `captions` on each split's references. Without any, score the first reference."""
    training_captions = [caption.text for caption in read_usable(training)]
    for name, folder in zip(splits, references, strict=True):
        rows = read_captions(folder)
        reference_texts = texts_by_image(rows)
        if captions:
            candidates = {caption.image: caption.text for caption in read_captions(captions)}
        else:
            candidates = {image: texts[0] for image, texts in reference_texts.items()}
            reference_texts = {
                image: texts[1:] for image, texts in reference_texts.items() if texts[1:]
            }
        if len(reference_texts) < 2:  # as when each image had only that first reference
            continue
        images = [*reference_texts]
        paths = dict(zip(images, source.photographs(images), strict=True)) if source else None
        result = evaluate(reference_texts, candidates, language, java, metrics, paths)
        in_order = [candidates[image] for image in result.images]
        about = {
            "images": len(in_order),
            "human_references": 100 * sum(c.human for c in rows) / len(rows),
            "references": result.references_digest,
            "signature": result.signature,
        }
        write_json(
            output / name / SCORES,
            result.scores | diagnostics(in_order, training_captions, language) | about,
        )
        write_jsonl(output / name / IMAGES, _by_image(result, in_order, plugin_columns(metrics)))
        log.info(f"{name}: BLEU-4 {result.scores['bleu4']:.1f}, CIDEr {result.scores['cider']:.1f}")


def _by_image(
    result: Evaluation, in_order: list[str], extra: list[str]
) -> Iterator[dict[str, Any]]:
    for n, image in enumerate(result.images):
        statistics = result.statistics[n].tolist()
        values = dict(zip(extra, statistics[len(COLUMNS) :], strict=True))
        yield {
            "image": image,
            "caption": in_order[n],
            "candidate": result.candidates[n],
            "references": result.references[n],
            "statistics": statistics[: len(COLUMNS)],
        } | ({"metrics": values} if values else {})


def score_meteor(output: Path, scores: list[Path], languages: list[str], split: str) -> None:
    """METEOR for every system at once, since it takes ten seconds to start."""
    present = {
        folder.name: (language, folder / split)
        for language, folder in zip(languages, scores, strict=True)
        if (folder / split).exists()
    }
    systems = []
    for language, folder in present.values():
        rows = read_jsonl(folder / IMAGES)
        systems.append((language, [r["references"] for r in rows], [r["candidate"] for r in rows]))
    results = zip(present, meteor_scores(systems), strict=True)
    write_json(output / METEOR, {name: result._asdict() for name, result in results})
