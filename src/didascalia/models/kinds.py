"""The registry of the kinds of model, and the way from what a user wrote to one of them."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from didascalia.models.lstm.recipe import LstmRecipe
from didascalia.models.plugin.recipe import PluginRecipe
from didascalia.models.server.spec import Served
from didascalia.models.spec import ModelSpec, Recipe
from didascalia.models.vlm.recipe import SMOLVLM, TunedRecipe, Untrained
from didascalia.settings.schema import suggest

# Order matters: the first kind that claims a recipe, or knows a model's name, is used.
TRAINED: list[type[Recipe]] = [PluginRecipe, LstmRecipe, TunedRecipe]
READY: list[Callable[[str], ModelSpec | None]] = [Served.named, Untrained.named]

DEFAULT_MODEL = SMOLVLM  # of a command that names none
PRESETS = {name: preset for kind in TRAINED for name, preset in kind.presets.items()}


def kind_of(written: Mapping[str, Any]) -> type[Recipe]:
    """The class of a recipe as it is written or stored."""
    if not isinstance(base := written.get("base"), str) or base not in PRESETS:
        problem = f"unknown base `{base}`" if base else "the key `base` is missing"
        raise ValueError(f"{problem}. {suggest(str(base), [*PRESETS])}")
    return next(kind for kind in TRAINED if kind.claims(written))


def with_preset(written: Mapping[str, Any]) -> dict[str, Any]:
    """`written`, laid over those sections of its preset that its kind has."""
    sections, preset = kind_of(written).model_fields, PRESETS[written["base"]]
    return overlay({name: preset[name] for name in preset if name in sections}, written)


def recipe_from(written: Any) -> Any:
    """The `Recipe` for what a user wrote."""
    is_written = isinstance(written, dict)
    return kind_of(written).model_validate(with_preset(written)) if is_written else written


def ready_model(name: str) -> ModelSpec | None:
    """The model that needs no training, if `name` is the address, folder or hub name of one."""
    return next(filter(None, (named(name) for named in READY)), None)


def overlay(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """Two recipes as they are written, merged section by section. `upper` prevails."""
    shared = (name for name in lower.keys() & upper.keys() if _is_alike(lower[name], upper[name]))
    return {**lower, **upper} | {name: lower[name] | upper[name] for name in shared}


def _is_alike(lower: Any, upper: Any) -> bool:
    """Whether two sections are merged. A change to or from a plug-in or a file starts afresh."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return False
    kinds = [str(section.get("kind", "")) for section in (lower, upper)]
    return kinds[1] in ("", kinds[0]) or not any(":" in kind or kind == "file" for kind in kinds)


AnyRecipe = Annotated[SerializeAsAny[Recipe], BeforeValidator(recipe_from)]
