"""The plan, without Snakemake: a stand-in for `made` names each job."""

import re

import pytest

from didascalia.models.spec import Size
from didascalia.pipeline.plan.estimate import Estimate
from didascalia.pipeline.plan.folders import Folders
from didascalia.pipeline.plan.resolved import Plan
from didascalia.pipeline.plan.systems import Systems
from didascalia.pipeline.study import Study
from didascalia.settings.lock import Lock
from support.projects import TINY, changed


def folders(study):
    def made(rule, **wildcards):
        return re.sub(
            r"_[0-9a-f]{6}\b", "", " ".join([rule, *map(str, wildcards.values())]).strip()
        )

    return Folders(Plan("tiny", Study.model_validate(study), Lock(online=False)), made)


def test_each_encoder_has_its_own_nearest_image_whatever_the_recipes_are_called():
    recipes = {
        "a": {"base": "frugal", "encoder": {"name": "timm/resnet18.a1_in1k"}},
        "b": {"base": "frugal", "encoder": {"name": "pixels", "regions": 2}},
        "c": {"base": "frugal", "encoder": {"name": "pixels", "regions": 4}},
    }
    grid = [{"languages": "en", "shards": 1, "recipes": [*recipes]}]
    grid += [{"languages": "en", "shards": 2, "recipes": "c"}]
    baselines = Systems(folders(TINY | {"recipes": recipes, "grid": grid})).baselines()
    nearest = {(*e["networks"], e["cell"]["shards"]) for e in baselines if e["system"] == "nearest"}
    assert nearest == {("timm/resnet18.a1_in1k", 1), ("pixels", 2)}


def test_recipes_that_differ_only_in_their_search_share_a_model():
    sweep = {"search.beam": [1, 2], "training.epochs": [3, 4]}
    plan = folders(changed("grid", TINY["grid"][0] | {"sweep": sweep})).plan
    assert (len(plan.recipes), len(plan.trainings), len(plan.encoders)) == (4, 2, 1)


def test_a_recipe_that_learns_english_has_one_model_and_no_pivot():
    study = changed("grid", {"languages": "it", "shards": 1, "recipes": ["tuned"]})
    found = folders(
        changed("languages.it", {"translator": {"kind": "azure"}, "pivot_baseline": True}, study)
    )
    italian, english = found.plan.cells
    assert found.model(italian) == found.model(english) == "train_cell en 1 random tuned 1"
    assert found.cell_captions(italian).startswith("translate_cell it")
    assert found.plan.twin(italian) == (english, found.plan.english_route("it"))
    assert "pivot" not in {entry["system"] for entry in Systems(found).baselines()}


def test_added_and_borrowed_pairs_follow_the_shards():
    found = folders(changed("borrow", "flickr8k"))
    english, italian = found.plan.cells
    assert found.training_captions(english) == ["copy_part shard-001", "borrow_pairs"]
    assert found.training_captions(italian) == [
        "look_up_part it existing shard-001",
        "translate_borrowed it",
    ]
    assert found.plan.training_parts(italian) == ["shard-001", "borrowed"]


def test_the_estimate_counts_a_shared_job_once():
    def seconds(seeds):
        plan = folders(
            changed("grid", {"languages": "en", "shards": 1, "recipes": "aligned", "seeds": seeds})
        ).plan
        return Estimate(plan, lambda part: Size(1000, 200)).of_study(), plan.recipes["aligned"]

    (one, recipe), (two, _) = seconds([1]), seconds([1, 2])
    more = recipe.training_seconds(Size(1000, 200)) + 400 * recipe.caption_seconds()
    assert two - one == pytest.approx(more, abs=1.01)  # and two starts
