"""A few plain sentences on a language's best model, for a reader who has never heard of CIDEr."""

from didascalia.evaluation.bootstrap import intervals, paired_test
from didascalia.evaluation.report.entries import Entry, best_on_dev

FEW_IMAGES, FEW_PAIRS = 300, 2000


def verdict(entries: list[Entry], split: str) -> str:
    """`entries` are one language's models and baselines."""
    model = best_on_dev([entry for entry in entries if entry.system == "model"])
    baselines = {
        e.system: e for e in entries if e.system != "model" and (e.scores / split).exists()
    }
    nearest = max(  # by the model's own encoder
        (entry for entry in entries if entry.system == "nearest"),
        key=lambda entry: (
            entry.encoder == model.encoder,
            entry.cell.get("recipe") == model.cell.get("recipe"),
        ),
    )
    figures = model.figures(split)
    is_human = figures["human_references"] > 50
    whose = "people wrote" if is_human else "a machine made"
    low, high = intervals([model.statistics(split)])["cider"]
    sentences = [
        f"The best {model.cell['language']} model scores {figures['cider']:.0f} on CIDEr, which "
        f"grows with how closely its captions match those that {whose} for the same photographs.",
        _against(model, nearest, split, "copying the most similar training photograph's caption"),
    ]
    if draft := baselines.get("draft"):
        sentences.append(_against(model, draft, split, f"{draft.encoder} without training"))
    if human := baselines.get("human"):
        who = "A person's caption" if is_human else "One of those machine-made captions"
        sentences.append(f"{who} scores {human.figures(split)['cider']:.0f} against the others.")
    few = "only " * (figures["images"] < FEW_IMAGES)
    sentences += [
        f"The score is from {few}{figures['images']:,} {split} photographs: on others of their "
        f"kind it could be from {low:.0f} to {high:.0f}, and on another kind far lower.",
        f"What would help most is {_advice(model, is_human)}.",
    ]
    return " ".join(sentences)


def _against(model: Entry, baseline: Entry, split: str, name: str) -> str:
    gap = paired_test([baseline.statistics(split)], [model.statistics(split)])["cider"]
    standing = "better" if gap.low > 0 else "no better"
    doubt = ", as far as this test can tell" if gap.low <= 0 < gap.high else ""
    score = baseline.figures(split)["cider"]
    return f"It is {standing} than {name} ({score:.0f}){doubt}."


def _advice(model: Entry, is_human: bool) -> str:
    history = model.history
    if history["pairs"] < FEW_PAIRS and not history["borrowed"]:
        return "more captions, your own or borrowed ones (`borrow: coco` in params.yaml)"
    if "alignment" not in history:
        return "the `aligned` recipe"
    if not is_human:
        return "to have a speaker correct the translations (`didascalia review`)"
    return "more captioned photographs of the kind that you want captioned"
