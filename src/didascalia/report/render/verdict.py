"""Plain sentences on a language's kept model, for a reader who has never heard of CIDEr."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from didascalia.data.translation.languages import language_name
from didascalia.evaluation.rightness import Tally
from didascalia.models.kinds import kind_of
from didascalia.report.findings.choice import Reason
from didascalia.report.findings.differences import LEVEL
from didascalia.report.findings.entries import Origin, unswept
from didascalia.report.findings.kept import Kept, Standing
from didascalia.report.findings.ratings import NAMES, rated_pairs
from didascalia.report.findings.study import Report

FEW_IMAGES = 300
CIDER_CANNOT_TELL = (
    "CIDEr cannot tell whether a caption is right: a model can score well and be wrong half of "
    "the time. To count the right ones, run `didascalia rate`."
)
RATE_TWENTY = (
    "That rule rests on German alone, so have a speaker rate 20 photographs: "
    "`didascalia rate --language {} --split dev --count 20`."
)
ANSWERS = {
    "yes": ("Yes, with spot checks.", "{count}."),
    "maybe": ("For drafts, and maybe more.", "{count}, but that is too few ratings to be sure."),
    "drafts": ("Only for drafts.", "{count}, so a person must check each one."),
    "too_wrong": ("No.", "Only {count}."),
    "stuck": ("No.", "It says the same thing of {commonest:.0f}% of the photographs."),
    "no_better": ("Not on this evidence.", "It scores no better than copying a training caption."),
    "on_dev": (
        "For drafts at most, so far.",
        "Only the dev photographs that chose it are rated. Run `didascalia rate` to count on test.",
    ),
    "unrated": (
        "For drafts at most, so far.",
        "Nobody has counted how many of its captions are right, so a person must check each one.",
    ),
}
WARNINGS = {
    "commonest": "{name} says the same thing for {share:.0f}% of the images. It has learnt the "
    "language and not the pictures: give it more pairs, or use the aligned recipe.",
    "cut": "{name} has {share:.0f}% of its captions cut at the length limit. Raise the recipe's "
    "`search.max_length`.",
    "looping": "{name} has {share:.0f}% of its captions cut at the length limit, because they "
    "repeat themselves. Train on more pairs, or set the recipe's `search.constrained`.",
    "hit_limit": "{name} was still improving when its training reached the limit of epochs, so "
    "its scores are too low. Raise the recipe's `training.epochs`, and any `training.max_updates`.",
    "unused_ratings": "The dev ratings did not choose the {language} model. That takes 20 "
    "photographs that are rated for {name} and for each other rated model. Rate more with "
    "`didascalia rate --split dev`.",
    "unadapted_references": "The {language} translator was adapted to people's sentences, but the "
    "references are still its plain translations, so the scores can fall as the captions improve. "
    "Validate the test captions with `didascalia review`, or run `didascalia rate`.",
    "untranslated": "The {language} translator failed on {counts} captions. They are left out. "
    "`didascalia review` can correct them.",
}


class Decision(NamedTuple):
    """What a report begins with."""

    question: str
    answer: str
    reason: str
    usage: str
    command: str  # empty for a model that learnt from a file of features
    verdict: str


def decision(report: Report, kept: Kept) -> Decision:
    """Whether the model is good enough, where it is, and how to use it."""
    language, rated = kept.cell["language"], kept.fair_count
    count = rated and f"{rated.right:,} of {rated.total:,} captions are right ({rated.raters})"
    if kept.rated and kept.person:
        count = f"{count}, beside {kept.person.right:,} of {kept.person.total:,} references"
    answer, reason = (text.format(count=count, **kept.figures) for text in ANSWERS[kept.answer])
    folder = f"results/{report.findings.study}/models/{language}"
    command = ["didascalia", "caption", "PHOTOS", "--model", folder, "--output", "captioned.csv"]
    translator = kept.translator or Origin()
    command += ["--translator", translator.service] if translator.service else []
    command += ["--allow-plugins"] if kept.plugins or translator.plugin else []
    usage = "To caption a folder, run this in the project:"
    if stored_recipe(report, kept)["encoder"]["kind"] == "file":
        usage, command = "It reads stored features, not photographs.", []
    name = language_name(language)
    has_namesake = [*map(language_name, report.findings.kept)].count(name) > 1
    question = f"Is the {name}{f' ({language})' * has_namesake} model good enough?"
    usage = f"The kept model, {kept.name}, is in `{folder}`. {usage}"
    return Decision(question, answer, reason, usage, shlex.join(command), verdict(report, kept))


def stored_recipe(report: Report, kept: Kept) -> dict[str, Any]:
    """The model's settings."""
    return report.results.settings["recipes"][kept.cell["recipe"]]


def verdict(report: Report, kept: Kept) -> str:
    """How it scores, how sure that is, why it was chosen, and what would help."""
    split = report.results.settings["score"]["split"]
    figures, seeds = kept.figures, kept.rivals["seeds"]
    is_human, model = figures["human_references"] > 50, f"best {kept.cell['language']} model"
    score = f"{kept.cider:.1f}, as the mean of {seeds} seeds," if seeds > 1 else f"{kept.cider:.0f}"
    sentences = [_share_right(model, kept.rated, split)] if kept.rated else []
    sentences += [
        f"{'It' if kept.rated else f'The {model}'} scores {score} on CIDEr, which grows with how "
        f"closely its captions match those that {'people wrote' if is_human else 'a machine made'} "
        "for the same photographs.",
        _against(kept.against["nearest"], "copying the most similar training photograph's caption"),
    ]
    if draft := kept.against.get("draft"):
        sentences.append(_against(draft, f"{draft.name} without training"))
        sentences += _rated_against_drafts(report, kept)
    few, (low, high) = "only " * (figures["images"] < FEW_IMAGES), kept.interval
    sentences.append(
        f"The score is from {few}{figures['images']:,} {split} photographs: on others of their "
        f"kind it could be from {low:.0f} to {high:.0f}, and on another kind far lower."
    )
    if not kept.rated:
        sentences.append(CIDER_CANNOT_TELL)
    if kept.rivals["recipes"] > 1:
        values = " and ".join(f"{setting} {value}" for setting, value in kept.swept.items())
        recipe = unswept(kept.cell["recipe"]) + (values and f" with {values}")
        sentences.append(f"Its recipe is {recipe}, chosen {chosen_by(kept.reason)}.")
    if kept.translator and kept.reason.underrated and not (kept.reason.ratings or kept.rated):
        sentences.append(RATE_TWENTY.format(kept.cell["language"]))
    return " ".join([*sentences, f"What would help most is {_advice(report, kept)}."])


def chosen_by(reason: Reason) -> str:
    """The words that follow "chosen"."""
    text = "by its mean dev CIDEr over seeds" if reason.by == "mean_cider" else "by dev CIDEr"
    if reason.underrated:
        base, margin = reason.underrated
        text = f"by the rule that {base} is kept unless another has {margin} times its dev CIDEr"
    if not reason.ratings:
        return text
    ratings = f"ratings of {reason.ratings.total:,} dev photographs ({reason.ratings.raters})"
    return f"{text}, after a tie in {ratings}" if reason.is_tied else f"by {ratings}"


def warning(found: Mapping[str, Any]) -> str:
    """The sentence for one of the findings' `warnings`."""
    counts = " and ".join(f"{n:,} {split}" for split, n in found.get("captions", {}).items())
    text = WARNINGS[found["code"]].format(counts=counts, **found)
    if (cells := found.get("cells", 1)) > 1:
        text += f" In all, {cells} cells have this fault."
    return text


def _share_right(model: str, rated: Tally, split: str) -> str:
    tenths = round(rated.percent / 10)
    share = {0: "Hardly any", 10: "Nearly all"}.get(tenths, f"About {tenths} in 10")
    return (
        f"{share} of the {model}'s captions are right: {rated.right:,} of {rated.total:,} on "
        f"{split} photographs ({rated.raters}), so from {rated.low:.0f}% to {rated.high:.0f}% on "
        "others of their kind."
    )


def _against(baseline: Standing, name: str) -> str:
    standing = (
        "better" if baseline.gap.low > 0 else "worse" if baseline.gap.high < 0 else "no better"
    )
    doubt = ", as far as this test can tell" if baseline.gap.low <= 0 < baseline.gap.high else ""
    return f"By that score it is {standing} than {name} ({baseline.cider:.0f}){doubt}."


def _rated_against_drafts(report: Report, kept: Kept) -> Iterator[str]:
    """Tuning can raise CIDEr by style alone."""
    if pair := rated_pairs(report.findings.ratings).get((NAMES["draft"], kept.name)):
        drafts, word = pair.first, "more" if pair.gain > 0 else "less"
        standing = f"right {word}" if pair.p < LEVEL else "not shown to be right more"
        yield (
            f"By the ratings it is {standing} often than that model, which has "
            f"{drafts.right:,} of {drafts.total:,} right."
        )


def _advice(report: Report, kept: Kept) -> str:
    if kept.translator:
        return (
            "a better translator from English. One that runs locally or on a server learns from "
            "your corrections in `didascalia review`"
        )
    if own := kind_of(stored_recipe(report, kept)).advice(report.findings.histories[kept.name]):
        return own
    language = report.findings.languages[kept.cell["language"]]
    counts = {row["status"]: row["sentences"] for row in language.corpus if row["split"] == "train"}
    if language.origin != Origin() and counts.get("unvalidated", 0) > counts.get("validated", 0):
        return "to have a speaker write captions, or correct the translations (`didascalia review`)"
    return "more captioned photographs of the kind that you want captioned"
