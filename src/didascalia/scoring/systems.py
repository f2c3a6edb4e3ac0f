"""Score a study's systems, and keep what the report needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from didascalia.corpus.captions import read_captions, texts_by_image
from didascalia.files import read_jsonl, write_json, write_jsonl
from didascalia.progress import log
from didascalia.scoring.health import health
from didascalia.scoring.meteor import meteor_scores
from didascalia.scoring.metrics import Evaluation, evaluate

SCORES, IMAGES, METEOR = "scores.json", "images.jsonl", "meteor.json"


def score_system(
    output: Path,
    captions: Path | None,
    references: dict[str, Path],
    training: list[Path],
    language: str,
    java: bool,
) -> None:
    """Score `captions` on each set of references; or, without any, each image's first reference."""
    taught = [caption.text for folder in training for caption in read_captions(folder)]
    for name, folder in references.items():
        rows = read_captions(folder)
        wanted = texts_by_image(rows)
        if captions:
            given = {caption.image: caption.text for caption in read_captions(captions)}
        else:
            given = {image: texts[0] for image, texts in wanted.items()}
            wanted = {image: texts[1:] for image, texts in wanted.items() if texts[1:]}
        if len(wanted) < 2:  # one reference an image leaves none to compare it with
            continue
        result = evaluate(wanted, given, language, java)
        said = [given[image] for image in result.images]
        about = {
            "images": len(said),
            "human_references": 100 * sum(c.human for c in rows) / len(rows),
            "references": result.references_digest,
            "signature": result.signature,
        }
        write_json(output / name / SCORES, result.scores | health(said, taught, language) | about)
        write_jsonl(output / name / IMAGES, _by_image(result, said))
        log.info(f"{name}: BLEU-4 {result.scores['bleu4']:.1f}, CIDEr {result.scores['cider']:.1f}")


def _by_image(result: Evaluation, said: list[str]) -> Iterator[dict[str, Any]]:
    for n, image in enumerate(result.images):
        yield {
            "image": image,
            "caption": said[n],
            "candidate": result.candidates[n],
            "references": result.references[n],
            "statistics": result.statistics[n].tolist(),
        }


def score_meteor(output: Path, scored: dict[str, tuple[str, Path]]) -> None:
    """METEOR for every system at once, since it takes ten seconds to start."""
    present = {name: entry for name, entry in scored.items() if entry[1].exists()}
    systems = []
    for language, folder in present.values():
        rows = read_jsonl(folder / IMAGES)
        systems.append((language, [r["references"] for r in rows], [r["candidate"] for r in rows]))
    results = zip(present, meteor_scores(systems), strict=True)
    write_json(output / METEOR, {name: result._asdict() for name, result in results})
