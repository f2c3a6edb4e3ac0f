"""Recipes that are made from other recipes: by their `base`, or by a sweep over their settings."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from didascalia.models.kinds import PRESETS, overlay
from didascalia.models.spec import Recipe
from didascalia.settings.schema import suggest
from didascalia.storage.files import digest

LONGEST_NAME = 120  # it becomes part of a file's name


class Variant(NamedTuple):
    """A recipe with one value for each swept setting. Without a sweep, the recipe itself."""

    recipe: str
    values: dict[str, Any]  # by `section.setting`

    def texts(self) -> dict[str, str]:
        """The values as tables show them."""
        return {
            setting: value if isinstance(value, str) else json.dumps(value, default=str)
            for setting, value in self.values.items()
        }

    @property
    def name(self) -> str:
        """Such as `aligned+search.beam=3`. No recipe's own name has a plus."""
        name = "+".join([self.recipe, *map("=".join, sorted(self.texts().items()))])
        safe = re.sub(r"[^A-Za-z0-9_.+=-]", "_", name)[:LONGEST_NAME]
        return name if safe == name else f"{safe}_{digest(name)[:6]}"

    def applied_to(self, recipe: Recipe) -> dict[str, Any]:
        """The settings of `recipe` with these values, yet to be validated."""
        changes: dict[str, dict[str, Any]] = {}
        for path, value in self.values.items():
            section, _, setting = path.partition(".")
            changes.setdefault(section, {})[setting] = value
        return overlay(recipe.model_dump(exclude_unset=True), changes)


def variants(recipe: str, sweep: Mapping[str, list[Any]]) -> Iterator[Variant]:
    """A variant for each combination of the sweep's values."""
    for values in product(*sweep.values()):
        yield Variant(recipe, dict(zip(sweep, values, strict=True)))


def check_sweep(sweep: Any) -> Any:
    """Name a key that is not `section.setting`."""
    for path in sweep if isinstance(sweep, dict) else ():
        if not re.fullmatch(r"\w+\.\w+", str(path)):
            raise ValueError(
                f"`{path}` does not name a recipe's setting. Write its section, a dot and its "
                "name, as in `training.learning_rate: [0.01, 0.003]`"
            )
    return sweep


def on_presets(recipes: Mapping[str, Any]) -> dict[str, Any]:
    """Each recipe laid over those that it builds on, so that its base is a preset.

    A base comes before what builds on it, so that a mistake is named where it was made.
    """
    flat: dict[str, Any] = {}
    for name in recipes:
        parent = None
        for link in reversed(_lineage(name, recipes)):
            flat[link] = parent = _laid_over(parent, link, recipes[link])
    return flat


def _lineage(name: str, recipes: Mapping[str, Any]) -> list[str]:
    """`name`, its base, that one's base, and so on, short of the preset."""
    lineage = [name]
    while isinstance(recipe := recipes[name], dict) and recipe.get("base") is not None:
        if (base := str(recipe["base"])) in PRESETS:  # whatever the study makes of that preset
            break
        if base not in recipes:
            choices = [*dict.fromkeys(map(str, [*PRESETS, *recipes]))]
            raise ValueError(f"`{name}` has the unknown base `{base}`. {suggest(base, choices)}")
        if base in lineage:
            circle = " on ".join(f"`{link}`" for link in [*lineage, base])
            raise ValueError(f"a recipe builds on itself: {circle}. Give one a preset as its base")
        lineage.append(name := base)
    return lineage


def _laid_over(parent: Any, name: str, recipe: Any) -> Any:
    if not isinstance(recipe, dict):
        return recipe
    if isinstance(parent, dict):
        return overlay(parent, {key: recipe[key] for key in recipe if key != "base"})
    return {"base": name} | recipe if name in PRESETS else recipe
