"""What is known of a language's kept model, and whether it is good enough to use."""

from statistics import fmean
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from didascalia.data.translation.translators import adaptation_files
from didascalia.evaluation.bootstrap import Difference, Runs, intervals, paired_test
from didascalia.evaluation.rightness import Tally
from didascalia.report.findings.calibration import Calibration
from didascalia.report.findings.choice import Reason, choose, seeds_of
from didascalia.report.findings.entries import Entry, ModelEntry, Origin

# The percentages of right captions that a model needs. For a yes, its whole interval must pass.
FOR_USE, FOR_DRAFTS = 90, 50
SAME_EVERYWHERE = 80  # percent of the images
Answer = Literal["yes", "maybe", "drafts", "too_wrong", "stuck", "no_better", "unrated", "on_dev"]


class Standing(NamedTuple):
    """A baseline's CIDEr, and how far the model's seeds are ahead of it."""

    name: str
    cider: float
    gap: Difference


class Kept(BaseModel):
    """The best model on dev. Its figures are of the scored split, except those in `dev`."""

    name: str
    cell: dict[str, Any]
    swept: dict[str, str]
    reason: Reason
    rivals: dict[str, int]  # how many `models`, `recipes` and `seeds` of its own there were
    cider: float  # the mean over those seeds
    interval: tuple[float, float]
    figures: dict[str, Any]
    dev: dict[str, Any]
    rated: Tally | None
    rated_on_dev: Tally | None
    person: Tally | None = None  # the ratings of one person's reference for each photograph
    against: dict[str, Standing]  # the `nearest` caption, and any `draft`
    calibration: tuple[int, float | None] | None  # its ratings, and its correlation with CIDEr
    translator: Origin | None  # of its English captions
    networks: list[str]
    base_model: str | None
    plugins: list[str]
    caption_files: list[str]  # of its folder, those that hold training captions

    @property
    def fair_count(self) -> Tally | None:
        """Its count of right captions. Ratings that chose it would flatter it, and are not used."""
        return self.rated or (None if self.reason.ratings else self.rated_on_dev)

    @property
    def answer(self) -> Answer:
        """Whether it is good enough. Only ratings can give a yes."""
        if rated := self.fair_count:
            if rated.percent >= FOR_USE:
                return "yes" if rated.low >= FOR_USE else "maybe"
            return "drafts" if rated.percent >= FOR_DRAFTS else "too_wrong"
        if self.figures["commonest"] >= SAME_EVERYWHERE:
            return "stuck"
        if self.reason.ratings:
            return "on_dev"
        return "unrated" if self.against["nearest"].gap.low > 0 else "no_better"

    @classmethod
    def of(cls, models: list[ModelEntry], baselines: list[Entry], split: str) -> "Kept":
        """From one language's entries."""
        model, reason = choose(models)
        seeds, recipe = seeds_of(model, models), model.recipe
        runs = [seed.statistics(split) for seed in seeds]
        calibration = Calibration(model) if recipe.prior else None
        rated, on_dev = model.rightness(split), model.rightness("dev")
        humans = [entry for entry in baselines if entry.system == "human"]
        person = humans[0].rightness(split) if humans else None
        recipes = {each.cell["recipe"] for each in models}
        files = {*adaptation_files()} - {*adaptation_files(with_captions=False)}
        examples = [
            name for name in files if model.adaptation and (model.adaptation / name).exists()
        ]
        fitted = calibration and (calibration.ratings, calibration.correlation(split))
        return cls(
            **model.model_dump(include={"name", "cell", "swept", "networks", "translator"}),
            reason=reason,
            rivals={"models": len(models), "recipes": len(recipes), "seeds": len(seeds)},
            cider=fmean(seed.figures(split)["cider"] for seed in seeds),
            interval=intervals(runs)["cider"],
            figures=model.figures(split),
            dev=model.figures("dev"),
            rated=rated.tally(calibration.values() if calibration else {}) if rated else None,
            rated_on_dev=on_dev.tally() if on_dev else None,
            person=person.tally() if person else None,
            against=_standings(model, runs, baselines, split),
            calibration=fitted,
            base_model=recipe.base_model(),
            plugins=recipe.plugins(),
            caption_files=recipe.caption_files() + examples,
        )


def _standings(
    model: ModelEntry, runs: Runs, baselines: list[Entry], split: str
) -> dict[str, Standing]:
    """The model against `nearest` and `draft`, preferring those with its encoder and recipe."""

    def likeness(entry: Entry) -> tuple[bool, bool]:
        return entry.networks == model.networks[-1:], entry.cell["recipe"] == model.cell["recipe"]

    standings: dict[str, Standing] = {}
    for entry in sorted(baselines, key=likeness):
        if entry.system in ("nearest", "draft"):
            gap = paired_test([entry.statistics(split)], runs)["cider"]
            cider = entry.figures(split)["cider"]
            standings[entry.system] = Standing(entry.networks[0], cider, gap)
    return standings
