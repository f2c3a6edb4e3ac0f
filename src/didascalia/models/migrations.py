"""Bring the stored files of older formats up to today's, as they are read."""

from typing import Any

RENAMED = {"training": {"rate": "learning_rate"}, "search": {"steps": "max_length"}}
# Before captioners 5 and results 2, every recipe stored the sections of an LSTM.
LSTM_SECTIONS = ("vocabulary", "decoder", "training", "search")
READ_BY_TUNED = {
    "training": "learning_rate epochs batch_size clip weight_decay dev_pairs".split(),
    "search": ["beam", "max_length"],
}


def upgraded_captioner(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of `captioner.json`. Formats 1 to 4 name no preset."""
    if stored["format"] >= 5:
        return stored
    return upgraded_recipe({"base": "tuned" if stored.get("vlm") else "paper"} | stored)


def upgraded_confidence(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of `confidence.json`. Format 1 always faded."""
    return stored | {"fading": 0.1} if stored["format"] == 1 else stored


def upgraded_recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored recipe with today's names, and with only the settings that its kind reads."""
    recipe = {key: value for key, value in stored.items() if value is not None}
    for section in LSTM_SECTIONS:
        if not isinstance(settings := recipe.get(section), dict):
            continue
        settings = {RENAMED.get(section, {}).get(key, key): v for key, v in settings.items()}
        if "model" in recipe or "vlm" in recipe:
            read = READ_BY_TUNED.get(section, ()) if "vlm" in recipe else ()
            settings = {key: value for key, value in settings.items() if key in read}
        recipe[section] = settings
    return {key: value for key, value in recipe.items() if value or key not in LSTM_SECTIONS}
