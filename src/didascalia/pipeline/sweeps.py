"""Recipes that are made from other recipes: by their `base`, or by a sweep over their settings."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from didascalia.models.recipes import PRESETS, Recipe
from didascalia.utils.files import digest
from didascalia.utils.schema import suggest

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
        return Recipe.overlay(recipe.model_dump(exclude_unset=True), changes)


def variants(recipe: str, sweep: Mapping[str, list[Any]]) -> Iterator[Variant]:
    """One for each combination of the sweep's values."""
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


def on_preset(name: str, recipes: Mapping[str, Any], children: tuple[str, ...] = ()) -> Any:
    """The recipe `name`, laid over the recipes that it builds on, so that its base is a preset."""
    if not isinstance(recipe := recipes[name], dict):
        return recipe
    base = recipe.get("base", name if name in PRESETS else None)
    if base is None:
        return recipe
    if (base := str(base)) in PRESETS:  # always the preset itself, whatever the study makes of it
        return recipe | {"base": base}
    if base not in recipes:
        choices = [*dict.fromkeys(map(str, [*PRESETS, *recipes]))]
        raise ValueError(f"`{name}` has the unknown base `{base}`. {suggest(base, choices)}")
    if base in (chain := (*children, name)):
        circle = " on ".join(f"`{link}`" for link in [*chain, base])
        raise ValueError(f"a recipe builds on itself: {circle}. Give one a preset as its base")
    if not isinstance(parent := on_preset(base, recipes, chain), dict):
        raise ValueError(f"`{base}` must hold `key: value` lines")
    return Recipe.overlay(parent, {key: value for key, value in recipe.items() if key != "base"})
