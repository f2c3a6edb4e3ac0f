"""Gather the captions to rate, from a study's outputs or from files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from didascalia.collection.entry import PERSON
from didascalia.collection.rating.session import Systems
from didascalia.data.captions import first_by_people, read_captions
from didascalia.data.readers.collection import Collection
from didascalia.data.readers.matching import match_images
from didascalia.data.readers.model import Layout, Pair
from didascalia.errors import DidascaliaError, some
from didascalia.evaluation.systems import IMAGES, SCORES
from didascalia.models.folder import CAPTIONER
from didascalia.pipeline.study import Cell, Study
from didascalia.progress import log
from didascalia.report.findings.choice import ranked
from didascalia.report.findings.entries import unswept
from didascalia.settings.schema import suggest
from didascalia.storage.files import read_json, read_jsonl

SCORING_RULES = ("score_system", "score_baseline", "score_outside")
REFERENCE_RULES = ("choose_references", "choose_test_references")


def of_study(
    study: Study, folders: Sequence[Path], language: str, split: str, wanted: Sequence[str]
) -> Systems:
    """The `wanted` systems, or else the kept model, each recipe's best, drafts and outside systems.

    `split` may also name one of the study's other test sets.
    """
    scores = {folder.stem: folder for folder in folders if folder.parent.name in SCORING_RULES}
    cells = [cell for cell in study.cells() if cell.language == language]
    drafts = [f"{cell.name}-draft" for cell in cells if f"{cell.name}-draft" in scores]
    outside = [name for name, system in study.systems.items() if system.language == language]
    known = [*(cell.name for cell in cells), *drafts, *outside]
    for name in wanted:
        if name not in known:
            raise DidascaliaError(f"The study has no system `{name}`. {suggest(name, known)}")
    source, ending, part = study.source, "", split
    if split in study.test_sets:
        source, ending, part = study.test_sets[split], f"@{split}", "test"
    scored = {name: scores[name + ending] for name in known if name + ending in scores}
    if not all(folder.exists() for folder in [*map(scores.__getitem__, known), *scored.values()]):
        raise DidascaliaError("The study's captions are not all made yet. Run `snakemake` first.")
    on_dev = (
        cell._asdict()
        | {"name": cell.name, "dev_cider": read_json(scores[cell.name] / "dev" / SCORES)["cider"]}
        for cell in cells
    )
    best = {unswept(cell["recipe"]): cell["name"] for cell in ranked(on_dev)[::-1]}
    usual = [*best.values(), *_kept(folders[0].parents[2].name, language), *drafts, *outside]
    captions = {
        name: {row["image"]: row["caption"] for row in read_jsonl(file)}
        for name in wanted or usual
        if name in scored and (file := scored[name] / part / IMAGES).exists()
    }
    if not captions:
        raise DidascaliaError(f"They have no {split} captions. Give another --split.")
    names = sorted({image for texts in captions.values() for image in texts})
    if person := _person(folders, f"{language}{ending or f'-{split}'}", names):
        captions[PERSON] = person
    return Systems(captions, dict(zip(names, source.photographs(names), strict=True)))


def _person(folders: Sequence[Path], part: str, images: Sequence[str]) -> dict[str, str]:
    """Each image's first reference, where a person wrote that. It is the systems' yardstick."""
    found = (f for f in folders if f.stem == part and f.parent.name in REFERENCE_RULES)
    first = first_by_people(caption for folder in found for caption in read_captions(folder))
    return {name: first[name] for name in images if name in first}


def _kept(study: str, language: str) -> list[str]:
    """The name of the model in results/, which ratings may have chosen."""
    file = Path("results", study, "models", language, CAPTIONER)
    return [Cell(**read_json(file)["cell"]).name] if file.exists() else []


def of_files(files: Sequence[Path], images: Path | None, language: str | None) -> Systems:
    """Each file is a system, with one caption for each photograph."""
    systems = Systems({}, {}, {})
    for file in files:
        collection = Collection.read(file, images or file.parent, Layout(), language)
        reading, texts, confidences = collection.reading, {}, {}
        paths = {name: (collection.folder / name).resolve() for name in collection.present()}
        if missing := sorted({pair.image for pair in collection.pairs} - paths.keys()):
            log.warning(f"{file}: left out, since {collection.folder} lacks them: {some(missing)}")
        for pair in (pair for pair in collection.pairs if pair.image in paths):
            if (image := str(paths[pair.image])) in texts:
                problem = f"{pair.image} has a second caption. Keep one for each photograph."
                raise reading.error(pair.place, problem)
            texts[image], systems.photographs[image] = pair.text, paths[pair.image]
            if pair.place in reading.confidences:
                confidences[image] = reading.confidences[pair.place]
        blank = replace(reading, pairs=[Pair(name, "", None, name) for name in reading.blank])
        for name in match_images(blank, collection.files).values():
            texts.setdefault(image := str((collection.folder / name).resolve()), "")
            systems.photographs[image] = Path(image)
        systems.captions[str(file)] = texts
        if confidences:
            systems.confidences[str(file)] = confidences
    return systems
