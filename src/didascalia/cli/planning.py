"""Which recipes a new project tries, why, and how long they will take."""

import math
from dataclasses import dataclass, field
from typing import Any

from didascalia.data.text.letters import base_language
from didascalia.models.compute import device_kind
from didascalia.models.recipes import PRESETS, SIGLIP
from didascalia.models.settings import SMOLVLM, VlmSettings
from didascalia.settings.machine import usable_cores

TUNED_PAIRS = {"cpu": 400, "cuda": 10_000}  # it has little but a style to learn
TUNED_HELD_OUT = 150  # photographs in dev and again in test, on a CPU
LONG_RUN = 2 * 3600
# Seconds on one core of an AMD EPYC without bfloat16, from the study right-everyday.
SECONDS = {
    "start": 60,
    "encoded photograph": 0.3,
    "LSTM": 80,  # mostly for its words' vectors
    "LSTM pair": 0.035,
    "tuned photograph": 2.7,
    "tuned pair": 0.4,
    "tuned caption": 4.9,
    "translated pair": 0.13,
}
BUSY = 0.85  # the share of the cores that a run keeps at work
MOST_LSTM_PAIRS = 14_000  # beyond these, `max_updates` shortens the epochs


@dataclass
class Size:
    """How much data a run works through."""

    pairs: int
    photographs: int  # that the pairs are of
    held_out: int  # dev and test photographs


@dataclass
class Plan:
    """The recipes' settings by name, and the reason for them."""

    recipes: dict[str, dict[str, Any]]
    reason: str
    device: str = field(default_factory=device_kind)

    @property
    def is_tuned(self) -> bool:
        """Whether a vision-language model is among them."""
        return any("vlm" in settings for settings in self.recipes.values())

    def downloads(self) -> str:
        """The pretrained models that they need."""
        sizes = {}
        if self.is_tuned or "aligned" in self.recipes:
            sizes[SIGLIP] = "1.5 GB"
        if self.is_tuned:
            sizes[SMOLVLM] = "1 GB"
        for name in self.recipes.keys() & {"frugal", "paper"}:
            sizes[PRESETS[name].get("encoder", {}).get("name", "InceptionV3")] = "0.1 GB"
        return f"Downloads: {' and '.join(f'{name} ({size})' for name, size in sizes.items())}."


def choose_recipes(asked: str | None, language: str, are_photographs: bool) -> Plan:
    """The `asked` one, or else those that have been best on such data, for dev to choose from."""
    plan = Plan({}, "")
    tuned: dict[str, Any] = {"vlm": {"max_pairs": TUNED_PAIRS[plan.device]}}
    aligned = {"search": {"beam": 8, "check": True}}
    if asked:
        plan.recipes = {asked: {"tuned": tuned, "aligned": aligned}.get(asked, {})}
        plan.reason = f"Recipe: {asked}, as you asked."
    elif not are_photographs:
        plan.recipes, plan.reason = {"aligned": aligned}, "Recipe: aligned, which is quick."
    elif base_language(language) == "en":
        plan.recipes = {"tuned": tuned, "aligned": aligned}
        plan.reason = (
            "Recipes: tuned and aligned. tuned is right far more often on everyday scenes, and "
            "aligned is quicker. The dev photographs decide which is kept."
        )
    else:
        direct = {"base": "tuned", "vlm": tuned["vlm"] | {"english": False}}
        plan.recipes = {"aligned": aligned, "tuned": tuned, "tuned-direct": direct}
        plan.reason = (
            f"Recipes: aligned, and tuned both through English and directly in {language}. "
            "SmolVLM knows only English, so aligned is kept unless dev shows another to be better."
        )
    return plan


def duration(plan: Plan, size: Size, languages: int, translated: int) -> list[str]:
    """What to say of the time that the run will take."""
    if plan.device == "cuda":
        return ["Time: not estimated, since it has not been timed on a GPU."]
    cores = min(8, usable_cores())
    seconds = _core_seconds(plan, size, languages, translated) / cores
    lines = [f"Time: {_spoken(seconds)} on {cores} cores, after the downloads."]
    if seconds > LONG_RUN and (share := 4600 / size.pairs) < 1:
        fewer = Size(4600, min(4600, size.photographs), size.held_out)
        shorter = _core_seconds(plan, fewer, languages, translated) / cores
        lines.append(
            f"warning: that is a long run. With `shards: [2]` in params.yaml, it learns from "
            f"{share:.0%} of the captions in {_spoken(shorter)}, and more can be added later."
        )
    elif plan.is_tuned and len(plan.recipes) > 1:
        quick = _core_seconds(Plan({"aligned": {}}, ""), size, languages, translated) / cores
        lines[0] += f" With --recipe aligned it is {_spoken(quick)}."
    return lines


def _core_seconds(plan: Plan, size: Size, languages: int, translated: int) -> float:
    tunings = sum("vlm" in settings for settings in plan.recipes.values())
    lstms = (len(plan.recipes) - tunings) * languages
    pairs = min(size.pairs, TUNED_PAIRS["cpu"])
    photographs = pairs * size.photographs / size.pairs
    epochs = math.ceil(VlmSettings().min_pairs / pairs)
    amounts = {
        "start": 1,
        "encoded photograph": size.photographs + size.held_out,
        "LSTM": lstms,
        "LSTM pair": lstms * min(size.pairs, MOST_LSTM_PAIRS),
        "tuned photograph": tunings * photographs,
        "tuned pair": tunings * pairs * epochs,
        "tuned caption": tunings * size.held_out,
        "translated pair": translated * size.pairs,
    }
    return sum(SECONDS[work] * amount for work, amount in amounts.items()) / BUSY


def _spoken(seconds: float) -> str:
    if seconds > 5400:
        return f"about {seconds / 3600:.0f} hours"
    minutes = max(2, round(seconds / 60) if seconds < 1200 else 5 * round(seconds / 300))
    return f"about {minutes} minutes"
