"""Gather the captions to rate, from a study's outputs or from files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from didascalia.collection.rating.session import Systems
from didascalia.collection.sheets import read_sheet
from didascalia.data.readers.collection import Collection
from didascalia.data.readers.columns import heading
from didascalia.data.readers.matching import match_images
from didascalia.data.readers.model import Layout
from didascalia.evaluation.systems import IMAGES, SCORES
from didascalia.pipeline.study import Study
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.files import read_json, read_jsonl
from didascalia.utils.progress import log
from didascalia.utils.schema import suggest

SCORING_RULES = ("score_system", "score_baseline", "score_outside")


def of_study(
    study: Study, folders: Sequence[Path], language: str, split: str, wanted: Sequence[str]
) -> Systems:
    """The `wanted` systems, or else each recipe's best cell on dev, drafts and outside systems."""
    scores = {folder.stem: folder for folder in folders if folder.parent.name in SCORING_RULES}
    cells = [cell for cell in study.cells() if cell.language == language]
    drafts = [f"{cell.name}-draft" for cell in cells if f"{cell.name}-draft" in scores]
    outside = [name for name, system in study.systems.items() if system.language == language]
    known = [*(cell.name for cell in cells), *drafts, *outside]
    for name in wanted:
        if name not in known:
            raise DidascaliaError(f"The study has no system `{name}`. {suggest(name, known)}")
    if not all(scores[name].exists() for name in known):
        raise DidascaliaError("The study's captions are not all made yet. Run `snakemake` first.")
    ranked = sorted(cells, key=lambda cell: read_json(scores[cell.name] / "dev" / SCORES)["cider"])
    best = {cell.recipe: cell.name for cell in ranked}
    captions = {
        name: {row["image"]: row["caption"] for row in read_jsonl(file)}
        for name in wanted or [*best.values(), *drafts, *outside]
        if (file := scores[name] / split / IMAGES).exists()
    }
    if not captions:
        raise DidascaliaError(f"They have no {split} captions. Give another --split.")
    names = sorted({image for texts in captions.values() for image in texts})
    return Systems(captions, dict(zip(names, study.source.photographs(names), strict=True)))


def of_files(files: Sequence[Path], images: Path | None, language: str | None) -> Systems:
    """Each file is a system, with one caption for each photograph."""
    systems = Systems({}, {}, {})
    for file in files:
        collection = Collection.read(file, images or file.parent, Layout(), language)
        present, texts = set(collection.files), {}
        paths = {name: (collection.folder / name).resolve() for name in collection.present()}
        if missing := sorted({pair.image for pair in collection.pairs} - present):
            log.warning(f"{file}: left out, since {collection.folder} lacks them: {some(missing)}")
        for pair in (pair for pair in collection.pairs if pair.image in present):
            if str(paths[pair.image]) in texts:
                problem = f"{pair.image} has a second caption. Keep one for each photograph."
                raise collection.reading.error(pair.place, problem)
            texts[str(paths[pair.image])] = pair.text
        systems.captions[str(file)] = texts
        systems.photographs.update({str(path): path for path in paths.values()})
        if collection.reading.is_ours and file.suffix.lower() in (".csv", ".xlsx"):
            systems.confidences[str(file)] = _confidences(collection, paths, language)
    return systems


def _confidences(
    collection: Collection, paths: Mapping[str, Path], language: str | None
) -> dict[str, float]:
    """Those in a table that `caption` wrote, by photograph."""
    rows = [cells for _, cells in read_sheet(collection.reading.path, ["image"])]
    columns = [name for name in rows[0] if name.endswith(f"{heading(language or '')}confidence")]
    names = match_images(collection.reading, collection.files)
    return {
        str(paths[names[row["image"]]]): float(value)
        for row in (rows if len(columns) == 1 else ())
        if names.get(row["image"]) in paths
        and (value := row[columns[0]].replace(",", ".")).replace(".", "", 1).isdecimal()
    }
