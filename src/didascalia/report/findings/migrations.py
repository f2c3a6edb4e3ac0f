"""Open the results of format 1, which had no `findings.json`."""

import math
from typing import Any

import pandas as pd

from didascalia.models.migrations import upgraded_recipe

ADDED_COLUMNS = ("repeating", "cut")  # which the first results lack


def upgraded_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """The settings in `settings.json`, under today's names."""
    settings = stored["settings"]
    if stored["format"] > 1:
        return settings
    recipes = {name: upgraded_recipe(r) for name, r in settings.get("recipes", {}).items()}
    languages = {
        code: {"pivot_baseline" if key == "rival" else key: value for key, value in each.items()}
        for code, each in settings.get("languages", {}).items()
    }
    return settings | {"recipes": recipes, "languages": languages}


def facts_in_scores(scores: pd.DataFrame) -> dict[str, Any]:
    """The facts of `findings.json` that `scores` holds. Adds its missing columns in place."""
    for column in (column for column in ADDED_COLUMNS if column not in scores):
        scores[column] = math.nan
    networks = {name: None for names in scores["encoder"] for name in names.split(" and ")}
    overlap = scores["near_duplicates"].max() if "near_duplicates" in scores else 0
    return {"data": scores["data"].iloc[0], "networks": [*networks], "overlap": overlap}
