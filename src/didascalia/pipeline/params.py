"""The top level of params.yaml. It loads in a moment, unlike a study's settings."""

from pathlib import Path
from typing import Any

from didascalia.errors import DidascaliaError
from didascalia.settings.schema import Name, Settings, suggest, validate
from didascalia.storage.files import check_format
from didascalia.storage.yaml_files import read_yaml

PARAMS, FORMAT = Path("params.yaml"), 1


class Params(Settings):
    """The studies, and the one that runs."""

    format: int = FORMAT
    study: Name
    studies: dict[Name, Any]  # only the one that runs is checked: others may name absent files


def read_study(name: str | None = None, path: Path = PARAMS) -> tuple[str, Any]:
    """The study called `name`, or the one that `path` picks, as it is written."""
    if not path.exists():
        raise DidascaliaError(
            f"There is no {path} here. Go to your project, or make one with `didascalia init`."
        )
    content = {"format": FORMAT} | read_yaml(path)
    check_format(path, content, FORMAT)
    params = validate(Params, content, path)
    name = name or params.study
    if name not in params.studies:
        raise DidascaliaError(f"{path}: no study `{name}`. {suggest(name, [*params.studies])}")
    return name, params.studies[name]
