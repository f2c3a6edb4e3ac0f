"""A few plain sentences on a language's best model, for a reader who has never heard of CIDEr."""

from statistics import fmean

from didascalia.evaluation.bootstrap import Difference, intervals, paired_test
from didascalia.evaluation.report.choice import choose, seeds_of
from didascalia.evaluation.report.entries import Entry
from didascalia.evaluation.rightness import Rightness

FEW_IMAGES, FEW_PAIRS = 300, 2000
CIDER_CANNOT_TELL = (
    "CIDEr cannot tell whether a caption is right: a model can score well and be wrong half of "
    "the time. To count the right ones, run `didascalia rate`."
)


def verdict(entries: list[Entry], split: str) -> str:
    """`entries` are one language's models and baselines."""
    models = [entry for entry in entries if entry.system == "model"]
    model, reason = choose(models)
    baselines = {
        e.system: e for e in entries if e.system != "model" and (e.scores / split).exists()
    }
    nearest = nearest_baseline(model, entries)
    figures, rated = model.figures(split), model.rightness(split)
    is_human = figures["human_references"] > 50
    whose = "people wrote" if is_human else "a machine made"
    seeds = seeds_of(model, models)
    low, high = intervals([seed.statistics(split) for seed in seeds])["cider"]
    mean = fmean(seed.figures(split)["cider"] for seed in seeds)
    score = f"{mean:.1f}, as the mean of {len(seeds)} seeds," if seeds[1:] else f"{mean:.0f}"
    subject = f"The best {model.cell['language']} model"
    sentences = [_share_right(subject, rated, split)] if rated else []
    sentences += [
        f"{'It' if rated else subject} scores {score} on CIDEr, which grows with "
        f"how closely its captions match those that {whose} for the same photographs.",
        _against(seeds, nearest, split, "copying the most similar training photograph's caption"),
    ]
    if draft := baselines.get("draft"):
        sentences.append(_against(seeds, draft, split, f"{draft.encoder} without training"))
    few = "only " * (figures["images"] < FEW_IMAGES)
    sentences.append(
        f"The score is from {few}{figures['images']:,} {split} photographs: on others of their "
        f"kind it could be from {low:.0f} to {high:.0f}, and on another kind far lower."
    )
    if not rated:
        sentences.append(CIDER_CANNOT_TELL)
    if len({rival.cell.get("recipe") for rival in models}) > 1:
        sentences.append(f"Its recipe is {model.recipe_label()}, chosen {reason}.")
    sentences.append(f"What would help most is {_advice(model, is_human)}.")
    return " ".join(sentences)


def nearest_baseline(model: Entry, entries: list[Entry]) -> Entry:
    """The system that copies a training caption, by the model's own encoder."""
    return max(
        (entry for entry in entries if entry.system == "nearest"),
        key=lambda entry: (
            entry.encoder == model.encoder,
            entry.cell.get("recipe") == model.cell.get("recipe"),
        ),
    )


def cider_gap(seeds: list[Entry], baseline: Entry, split: str) -> Difference:
    """How far a model's seeds are ahead of a baseline."""
    runs = [seed.statistics(split) for seed in seeds]
    return paired_test([baseline.statistics(split)], runs)["cider"]


def _share_right(subject: str, rated: Rightness, split: str) -> str:
    tenths = round(rated.percent / 10)
    share = {0: "Hardly any", 10: "Nearly all"}.get(tenths, f"About {tenths} in 10")
    low, high = rated.interval()
    return (
        f"{share} of t{subject[1:]}'s captions are right: {rated.right:,} of {len(rated.marks):,} "
        f"on {split} photographs ({rated.label()}), so from {low:.0f}% to {high:.0f}% on others "
        "of their kind."
    )


def _against(seeds: list[Entry], baseline: Entry, split: str, name: str) -> str:
    gap = cider_gap(seeds, baseline, split)
    standing = "better" if gap.low > 0 else "no better"
    doubt = ", as far as this test can tell" if gap.low <= 0 < gap.high else ""
    score = baseline.figures(split)["cider"]
    return f"By that score it is {standing} than {name} ({score:.0f}){doubt}."


def _advice(model: Entry, is_human: bool) -> str:
    history = model.history
    if model.translator:
        return "a better translator, since its captions are translated from English"
    if model.vlm:
        return "more captioned photographs of the kind that you want captioned"
    if history["pairs"] < FEW_PAIRS and not history["borrowed"]:
        return "more captions (for everyday scenes, also try `borrow: coco` in params.yaml)"
    if "alignment" not in history:
        return "the `tuned` or the `aligned` recipe"
    if not is_human:
        return "to have a speaker correct the translations (`didascalia review`)"
    return "more captioned photographs of the kind that you want captioned"
