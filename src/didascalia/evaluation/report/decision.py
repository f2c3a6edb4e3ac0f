"""Whether a language's kept model is good enough to use, where it is, and how to use it."""

import shlex
from typing import Any, NamedTuple

from didascalia.data.translation.languages import language_name
from didascalia.evaluation.report.choice import best_on_dev, seeds_of
from didascalia.evaluation.report.entries import Entry, ReportInputs
from didascalia.evaluation.report.tables import SAME_EVERYWHERE
from didascalia.evaluation.report.verdict import cider_gap, nearest_baseline, verdict

# Percentages of right captions: the least that the interval allows, and the share that was found.
FOR_USE, FOR_DRAFTS = 90, 50


class Decision(NamedTuple):
    """What a report begins with."""

    question: str
    answer: str
    reason: str
    verdict: str
    folder: str  # in the project
    command: str  # empty for a model that learnt from a file of features

    def usage(self) -> str:
        """What stands before the command."""
        if not self.command:
            return f"The model is in `{self.folder}`. It reads stored features, not photographs."
        return f"The model is in `{self.folder}`. To caption a folder, run this in the project:"


def decide(inputs: ReportInputs, language: str) -> Decision:
    """For the language's best model on dev."""
    entries = [entry for entry in inputs.entries if entry.cell["language"] == language]
    model = best_on_dev([entry for entry in entries if entry.system == "model"])
    folder = f"results/{inputs.study}/models/{language}"
    return Decision(
        f"Is the {language_name(language)} model good enough?",
        *good_enough(model, entries, inputs.split),
        verdict(entries, inputs.split),
        folder,
        _command(model, folder, inputs.settings),
    )


def _command(model: Entry, folder: str, settings: dict[str, Any]) -> str:
    recipe = settings["recipes"][model.cell["recipe"]]
    if recipe["encoder"].get("kind") == "file":
        return ""
    command = ["didascalia", "caption", "PHOTOS", "--model", folder, "--output", "captioned.csv"]
    parts = [recipe.get(section) for section in ("encoder", "decoder", "model")]
    if model.translator:
        language = settings["languages"].get(model.cell["language"], {})
        parts.append(language.get("from_english") or language.get("translator"))
        if (kind := (parts[-1] or {}).get("kind")) in ("server", "azure"):  # which must be named
            command += ["--translator", parts[-1].get("address", kind)]
    if any(":" in part.get("kind", "") for part in parts if part):
        command.append("--allow-plugins")
    return shlex.join(command)


def good_enough(model: Entry, entries: list[Entry], split: str) -> tuple[str, str]:
    """An answer and its reason. Only ratings can give a yes."""
    if rated := model.rightness(split) or model.rightness("dev"):
        count = f"{rated.right:,} of {len(rated.marks):,} captions are right ({rated.label()})"
        if rated.interval()[0] >= FOR_USE:
            return "Yes, with spot checks.", f"{count}."
        if rated.percent >= FOR_USE:
            return (
                "For drafts, and maybe more.",
                f"{count}, but that is too few ratings to be sure.",
            )
        if rated.percent >= FOR_DRAFTS:
            return "Only for drafts.", f"{count}, so a person must check each one."
        return "No.", f"Only {count}."
    if (share := model.figures(split)["commonest"]) >= SAME_EVERYWHERE:
        return "No.", f"It says the same thing of {share:.0f}% of the photographs."
    seeds = seeds_of(model, [entry for entry in entries if entry.system == "model"])
    if cider_gap(seeds, nearest_baseline(model, entries), split).low <= 0:
        return "Not on this evidence.", "It scores no better than copying a training caption."
    return (
        "For drafts at most, so far.",
        "Nobody has counted how many of its captions are right, so a person must check each one.",
    )
