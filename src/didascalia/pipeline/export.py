"""A language's best model on dev, as one folder that `Captioner` opens."""

import shutil
from itertools import product
from pathlib import Path

from didascalia.data.translation.translators import AnyTranslator, adaptation_files
from didascalia.models.encoders.features import encoder_weights
from didascalia.models.folder import Description
from didascalia.report.findings.calibration import Calibration
from didascalia.report.findings.choice import choose
from didascalia.report.findings.entries import ModelEntry


def keep_best(
    output: Path, models: list[ModelEntry], from_english: AnyTranslator | None = None
) -> None:
    """Pack the best model's files with its description and its confidence."""
    best, _ = choose(models)
    folders = filter(None, [best.model, best.decoded, best.adaptation])
    for folder, name in product(
        folders, best.recipe.files(with_captions=True) + adaptation_files()
    ):
        if (path := folder / name).exists():
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, output / name)
    translator = from_english if best.translator else None
    weights = encoder_weights([best.features])
    Description(cell=best.cell, encoder_weights=weights, translator=translator).save(
        output, best.recipe
    )
    if best.recipe.prior:
        Calibration(best).confidence.save(output)
