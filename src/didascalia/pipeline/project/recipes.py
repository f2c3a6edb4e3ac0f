"""Which recipes a new project tries, why, and how long they will take."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from didascalia.models.compute import device_kind
from didascalia.models.kinds import recipe_from
from didascalia.models.spec import Size
from didascalia.net import hub
from didascalia.pipeline.plan.estimate import Estimate
from didascalia.pipeline.plan.resolved import Plan
from didascalia.pipeline.study import Study
from didascalia.settings.lock import Lock
from didascalia.settings.machine import usable_cores

TUNED_PAIRS = {"cpu": 400, "cuda": 10_000}  # it has little but a style to learn
TUNED_HELD_OUT = 150  # photographs in dev and again in test, on a CPU
LONG_RUN = 2 * 3600
BUSY = 0.85  # the share of the cores that a run keeps at work
FEWER_SHARDS = 2


class Amounts(NamedTuple):
    """How much data a run works through."""

    pairs: int
    photographs: int  # that the pairs are of
    held_out: int  # dev and test photographs


@dataclass
class Choice:
    """The recipes' settings by name, and the reason for them."""

    recipes: dict[str, dict[str, Any]]
    reason: str
    device: str = field(default_factory=device_kind)

    @property
    def is_tuned(self) -> bool:
        """Whether a recipe builds on the preset `tuned`."""
        return any(each.get("base", name) == "tuned" for name, each in self.recipes.items())

    def downloads(self) -> str:
        """The pretrained models that they need."""
        recipes = (recipe_from({"base": name} | each) for name, each in self.recipes.items())
        names = dict.fromkeys(name for recipe in recipes for name in recipe.networks()[::-1])
        return f"Downloads: {' and '.join(map(hub.with_size, names))}."


def choose_recipes(asked: str | None, are_photographs: bool, reaches: bool) -> Choice:
    """The `asked` one, or else `tuned` if a translator from English `reaches` the languages."""
    tuned: dict[str, Any] = {"vlm": {"max_pairs": TUNED_PAIRS[device_kind()]}}
    aligned = {"search": {"beam": 8, "check": True}}
    if asked:
        settings = {"tuned": tuned, "aligned": aligned}.get(asked, {})
        return Choice({asked: settings}, f"Recipe: {asked}, as you asked.")
    if not are_photographs:
        return Choice({"aligned": aligned}, "Recipe: aligned, which is quick.")
    if not reaches:
        reason = "Recipe: aligned, since no translator from English is known. See --translator."
        return Choice({"aligned": aligned}, reason)
    return Choice(
        {"tuned": tuned, "aligned": aligned},
        "Recipes: tuned and aligned. tuned is right far more often on everyday scenes, and is "
        "kept unless it fails or your ratings prefer aligned, which is quicker.",
    )


def duration(choice: Choice, study: dict[str, Any], language: str, amounts: Amounts) -> list[str]:
    """The lines that say how long `study` will take to run."""
    if choice.device == "cuda":
        return ["Time: not estimated, since it has not been timed on a GPU."]
    cores, shard_size = min(8, usable_cores()), study["corpus"]["shard_size"]

    def up_to(shards: int) -> list[int]:
        return [*(n for n in study["grid"][0]["shards"][:-1] if n < shards), shards]

    def seconds(pairs: int, recipes: dict[str, Any]) -> float:
        # The data is only counted, so drawn shapes stand in for it.
        shards = math.ceil(pairs / shard_size)
        grid = study["grid"][0] | {"shards": up_to(shards), "recipes": [*recipes]}
        source = {"kind": "shapes", "language": language}
        given = Study.model_validate(study | {"source": source, "grid": grid, "recipes": recipes})
        plan = Plan("", given, Lock(online=False))
        shard = Size(pairs / shards, min(pairs, amounts.photographs) / shards)
        scored = amounts.held_out / 2
        held_out = Size(scored * amounts.pairs / amounts.photographs, scored)
        sizes = {"train": Size(amounts.pairs, 0), "borrowed": Size(2300, 2300)}
        sizes |= {"dev": held_out, "test": held_out}
        return Estimate(plan, lambda part: sizes.get(part, shard)).of_study() / BUSY / cores

    whole = seconds(amounts.pairs, choice.recipes)
    lines = [f"Time: {_spoken(whole)} on {cores} cores, after the downloads."]
    fewer = FEWER_SHARDS * shard_size
    if whole > LONG_RUN and fewer < amounts.pairs:
        shorter = _spoken(seconds(fewer, choice.recipes))
        lines.append(
            f"warning: that is a long run. With `shards: {up_to(FEWER_SHARDS)}` in params.yaml, it "
            f"learns from {fewer / amounts.pairs:.0%} of the captions in {shorter}, "
            "and more can be added later."
        )
    elif choice.is_tuned and "aligned" in choice.recipes:
        quick = seconds(amounts.pairs, {"aligned": choice.recipes["aligned"]})
        lines[0] += f" With --recipe aligned it is {_spoken(quick)}."
    return lines


def _spoken(seconds: float) -> str:
    if seconds > 5400:
        return f"about {seconds / 3600:.0f} hours"
    minutes = max(2, round(seconds / 60) if seconds < 1200 else 5 * round(seconds / 300))
    return f"about {minutes} minutes"
