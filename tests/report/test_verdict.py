"""The findings on a language's kept model. test_wording.py has the words for them."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from didascalia.data.captions import Caption, write_captions
from didascalia.data.corpus.photographs import THUMBNAILS, Inventory
from didascalia.data.ratings import MATCHED
from didascalia.models.folder import SIGNALS
from didascalia.models.kinds import recipe_from
from didascalia.report.findings.choice import choose
from didascalia.report.findings.entries import Entry, Inputs, LanguageEntry, ModelEntry
from didascalia.report.findings.gallery import gallery
from didascalia.report.findings.kept import Kept
from didascalia.report.findings.study import unused_ratings
from didascalia.storage.files import write_json, write_jsonl


def entry(system, cider, seed, name=None, base="paper", **more):
    name = name or system
    scores = np.random.default_rng(seed).exponential(0.4, 100)
    scores += cider / 100 - scores.mean()
    rows = [
        {"image": str(n), "caption": "A", "statistics": [1] * 11 + [s]}
        for n, s in enumerate(scores)
    ]
    write_jsonl(Path(name, "dev/images.jsonl"), rows)
    figures = {"cider": cider, "images": 100, "human_references": 100, "commonest": 5}
    write_json(Path(name, "dev/scores.json"), figures)
    cell = {"language": "sw", "recipe": name.partition("-seed")[0], "seed": seed}
    about = {
        "system": system,
        "name": name,
        "cell": cell,
        "networks": ["one"],
        "scores": name,
    } | more
    if system != "model":
        return Entry(**about)
    signals = {str(n): [1, -n, 0, 0, 0] for n in range(100)}  # ever less probable
    write_json(Path(name, SIGNALS), {"signals": signals, "check_accuracy": None})
    folders = dict.fromkeys(("model", "features", "decoded", "captions"), name)
    return ModelEntry(**about, **folders, recipe=recipe_from({"base": base}))


@pytest.mark.parametrize(("cider", "signs"), [(90, [1, 1]), (53, [-1, 1]), (20, [-1, -1])])
def test_a_model_is_tested_against_the_nearest_caption_and_never_a_person(cider, signs):
    kept = Kept.of(
        [entry("model", cider, 0)], [entry("nearest", 50, 1), entry("human", 95, 2)], "dev"
    )
    (standing,) = kept.against.values()
    assert (standing.cider, standing.gap.value) == pytest.approx((50, cider - 50))
    assert np.sign([standing.gap.low, standing.gap.high]).tolist() == signs


def test_a_model_is_held_against_the_nearest_caption_by_its_own_encoder():
    own, other = entry("nearest", 50, 1), entry("nearest", 95, 2, "other", networks=["another"])
    for baselines in ([own, other], [other, own]):
        assert Kept.of([entry("model", 90, 0)], baselines, "dev").against["nearest"].cider == 50


@pytest.mark.parametrize(
    ("tuned", "lstm", "is_translated", "kept"),
    [
        (108, 120, True, "tuned"),
        (98, 184, True, "tuned"),
        (16, 70, True, "lstm"),
        (60, 70, False, "lstm"),  # it was tuned on Swahili itself, of which nothing is known
    ],
)
def test_cider_alone_must_be_clear_to_overrule_the_likelier_recipe(
    tuned, lstm, is_translated, kept
):
    first = entry("model", tuned, 0, "tuned", "tuned", translator={} if is_translated else None)
    model, reason = choose([first, entry("model", lstm, 1, "lstm")])
    assert (model.name, reason.underrated) == (kept, ("tuned", 2.5) if is_translated else None)


@pytest.mark.parametrize(("rated", "kept", "codes"), [(19, "b", []), (12, "a", ["unused_ratings"])])
def test_dev_ratings_choose_despite_a_skip_or_else_there_is_a_warning(rated, kept, codes):
    models = []
    for name, cider in (("a", 90), ("b", 40)):
        verdicts = {str(n): {"A": (name == "b", "person")} for n in range(rated)}
        write_json(Path(name, MATCHED), verdicts)
        models.append(entry("model", cider, 0, name, ratings=name))
    found = Kept.of(models, [entry("nearest", 20, 9)], "dev")
    assert found.name == kept
    assert [each["code"] for each in unused_ratings({"sw": found}, models)] == codes


@pytest.mark.parametrize(("rights", "is_tied"), [((10, 20), False), ((20, 20), True)])
def test_the_ratings_that_chose_a_model_never_vouch_for_it(rights, is_tied):
    models = []
    for name, right in zip("ab", rights, strict=True):
        write_json(Path(name, MATCHED), {str(n): {"A": (n < right, "person")} for n in range(20)})
        models.append(entry("model", 90, 0, name, ratings=name))
    kept = Kept.of(models, [entry("nearest", 20, 9)], "dev").model_copy(update={"rated": None})
    assert (kept.answer, kept.fair_count, kept.reason.is_tied) == ("on_dev", None, is_tied)


def test_the_best_is_chosen_by_its_mean_over_seeds():
    ciders = {"a+search.beam=1": [70, 8], "a+search.beam=2": [50, 61]}
    models = [
        entry("model", cider, seed, f"{recipe}-seed{seed}")
        for recipe, seeds in ciders.items()
        for seed, cider in enumerate(seeds)
    ]
    kept = Kept.of(models, [entry("nearest", 20, 9)], "dev")
    assert (kept.name, kept.cider, kept.reason.by) == ("a+search.beam=2-seed1", 55.5, "mean_cider")
    assert kept.rivals == {"models": 4, "recipes": 2, "seeds": 2}


@pytest.mark.parametrize(
    ("cider", "right", "rated", "answer"),
    [
        (300, 0, 0, "unrated"),
        (53, 0, 0, "no_better"),
        (300, 40, 100, "too_wrong"),
        (20, 70, 100, "drafts"),
        (90, 20, 20, "maybe"),
        (90, 98, 100, "yes"),
    ],
)
def test_only_enough_ratings_make_a_model_good_enough(cider, right, rated, answer):
    write_json(Path(MATCHED), {str(n): {"A": [n < right, "person"]} for n in range(rated)})
    model = entry("model", cider, 0, ratings=".")
    assert Kept.of([model], [entry("nearest", 50, 1)], "dev").answer == answer


def test_the_gallery_has_the_least_sure_of_all_captions_and_48_at_random():
    model, images = entry("model", 50, 0, base="tuned"), [*map(str, range(100))]
    write_captions(model.captions, [Caption(image, image, "A", human=False) for image in images])
    Inventory(images, {}, 1).save(Path())
    with zipfile.ZipFile(THUMBNAILS, "w") as archive:
        for image in images:
            archive.writestr(image, "")
    language = LanguageEntry(code="sw", origin={}, references="model", statistics=".")
    inputs = Inputs("", {"score": {"split": "dev"}}, [model], [], {"sw": language}, {"dev": Path()})
    sections = gallery(inputs)["sections"]
    assert sections["least_sure"] == images[::-1][:12]
    assert len(set(sections["random"])) == 48
