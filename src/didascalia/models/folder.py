"""A trained model's folder: the files that every kind has, and `captioner.json`."""

from pathlib import Path
from typing import Any

from didascalia.data.translation.translators import AnyTranslator
from didascalia.errors import DidascaliaError
from didascalia.models.kinds import kind_of
from didascalia.models.migrations import upgraded_captioner
from didascalia.models.spec import Recipe
from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import check_format, read_json, write_json

CAPTIONER, CARD, FORMAT = "captioner.json", "README.md", 5
HISTORY, SIGNALS = "history.json", "signals.json"  # in the outputs of training and of captioning


class Description(Settings):
    """What `captioner.json` holds beside the sections of the recipe."""

    format: int = FORMAT
    cell: dict[str, Any]
    encoder_weights: str
    translator: AnyTranslator | None = None  # from the model's English to the cell's language

    def save(self, folder: Path, recipe: Recipe) -> None:
        """Write the file."""
        write_json(
            folder / CAPTIONER, self.model_dump(mode="json") | recipe.model_dump(mode="json")
        )


def read_captioner(folder: Path) -> tuple[type[Recipe], dict[str, Any]]:
    """The model's kind and its `captioner.json`, in today's format. No plug-in is imported."""
    if not (path := folder / CAPTIONER).is_file():
        raise DidascaliaError(
            f"{folder} has no {CAPTIONER}. Name a folder such as results/STUDY/models/LANGUAGE."
        )
    check_format(path, stored := read_json(path), FORMAT)
    stored = upgraded_captioner(stored) | {"format": FORMAT}
    try:
        return kind_of(stored), stored
    except ValueError as error:
        raise DidascaliaError(f"{path}: {error}") from None


def open_captioner(folder: Path) -> tuple[Description, Recipe]:
    """The two halves of a folder's `captioner.json`."""
    kind, stored = read_captioner(folder)
    about = {name: stored.pop(name) for name in Description.model_fields if name in stored}
    path = folder / CAPTIONER
    return validate(Description, about, path), validate(kind, stored, path)
