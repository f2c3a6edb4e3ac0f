"""Lay people's decisions over machine translations, for training, references and Table 1."""

from pathlib import Path

from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.reviews import review_key
from didascalia.data.text.tokens import tokenize
from didascalia.errors import DidascaliaError
from didascalia.storage.files import write_json

Decisions = list[tuple[str, str, str]]  # image, source sentence, validated translation
ENOUGH_VALIDATED = 100  # images; CIDEr's weights mean little on fewer
STATISTICS = "statistics.json"
STATUSES = ("validated", "unvalidated", "partial", "untranslated")


def reviewed(folder: Path, decisions: Decisions) -> list[Caption]:
    """A folder's captions, with each decided one replaced and marked as a person's."""
    texts = {(image, source): text for image, source, text in decisions}
    return [
        c._replace(text=text, human=True, untranslated=False)
        if (text := texts.get(review_key(c.image, c.source or "")))
        else c
        for c in read_captions(folder)
    ]


def apply_reviews(
    output: Path, captions: Path, decisions: Decisions, human: Path | None = None, most: int = 0
) -> None:
    """Store a part's corrected captions. The first `most` of `human` count as reviews too."""
    stand_ins = read_captions(human)[:most] if human else []
    simulated = [(*review_key(c.image, c.source or ""), c.text) for c in stand_ins]
    write_captions(output, reviewed(captions, simulated + decisions))


def choose_references(
    output: Path, captions: Path, images: Path, decisions: Decisions, validated_only: bool | None
) -> None:
    """Store a split's references: all, or only the validated ones once there are enough."""
    usable = set(Inventory.load(images).kept)
    references = [
        c for c in reviewed(captions, decisions) if c.image in usable and not c.untranslated
    ]
    validated = [caption for caption in references if caption.human]
    if validated_only is None:
        covered, total = (len({c.image for c in captions}) for captions in (validated, references))
        validated_only = covered >= min(ENOUGH_VALIDATED, total)
    _write_references(output, validated if validated_only else references)


def share_references(output: Path, references: Path, others: list[Path]) -> None:
    """Keep the images that every language has references for."""
    shared = set.intersection(*({c.image for c in read_captions(folder)} for folder in others))
    _write_references(output, [c for c in read_captions(references) if c.image in shared])


def _write_references(output: Path, references: list[Caption]) -> None:
    if (images := len({caption.image for caption in references})) < 2:
        raise DidascaliaError(
            f"Only {images} images have references, and scoring needs at least 2. Check this "
            "language's `references` and `validated_only` in params.yaml."
        )
    write_captions(output, references)


def corpus_statistics(
    output: Path, train: list[Path], dev: Path, test: Path, decisions: Decisions, language: str
) -> None:
    """The paper's Table 1. A partially validated image counts among the validated ones too."""
    rows = []
    for split, folders in {"train": train, "dev": [dev], "test": [test]}.items():
        captions = [caption for folder in folders for caption in reviewed(folder, decisions)]
        touched = {caption.image for caption in captions if caption.human}
        by_status: dict[str, list[Caption]] = {status: [] for status in STATUSES}
        for caption in captions:
            unchecked = "partial" if caption.image in touched else "unvalidated"
            status = "validated" if caption.human else unchecked
            status = "untranslated" if caption.untranslated else status
            by_status[status].append(caption)
        rows += [
            {"split": split, "status": status}
            | {"images": len({c.image for c in group}), "sentences": len(group)}
            | {"words": sum(len(tokenize(c.text, language)) for c in group)}
            for status, group in by_status.items()
            if group
        ]
    write_json(output / STATISTICS, rows)
