import zipfile
from pathlib import Path

import numpy as np
import pytest

from didascalia.data.captions import Caption, write_captions
from didascalia.data.corpus.photographs import THUMBNAILS, Inventory
from didascalia.data.ratings import MATCHED
from didascalia.evaluation.report.choice import choose
from didascalia.evaluation.report.decision import good_enough
from didascalia.evaluation.report.entries import Entry, ReportInputs
from didascalia.evaluation.report.gallery import gallery
from didascalia.evaluation.report.verdict import verdict
from didascalia.models.folder import SIGNALS
from didascalia.storage.files import write_json, write_jsonl


def entry(system, cider, seed, name=None):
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
    write_json(Path(name, "history.json"), {"pairs": 300, "borrowed": 0})
    folders = dict.fromkeys(("scores", "model"), name)
    cell = {"language": "sw", "recipe": name.partition("-seed")[0], "seed": seed}
    return Entry(system=system, name=name, cell=cell, encoder="", **folders)


@pytest.mark.parametrize(
    ("cider", "standing"), [(90, "is better"), (53, "is no better"), (20, "is no better")]
)
def test_a_model_is_called_better_than_the_nearest_caption_only_if_the_test_shows_it(
    cider, standing
):
    said = verdict(
        [entry("model", cider, 0), entry("nearest", 50, 1), entry("human", 95, 2)], "dev"
    )
    assert f"{standing} than copying the most similar training photograph's caption (50)" in said
    assert ("as far as this test can tell" in said) == (cider == 53)
    for part in (f"sw model scores {cider}", "cannot tell whether", "only 100", "borrow"):
        assert part in said


def test_a_model_is_held_against_the_nearest_caption_by_its_own_encoder():
    own, other = entry("nearest", 50, 1), entry("human", 95, 2)
    other = other.model_copy(update={"system": "nearest", "encoder": "another"})
    for baselines in ([own, other], [other, own]):
        assert "photograph's caption (50)" in verdict([entry("model", 90, 0), *baselines], "dev")


def test_no_score_reads_as_better_than_a_person():
    entries = [entry("model", 120, 0), entry("nearest", 50, 1), entry("human", 97, 2)]
    assert "97" not in verdict(entries, "dev")


@pytest.mark.parametrize(
    ("tuned", "lstm", "is_source_english", "kept"),
    [
        (108, 120, True, "tuned"),
        (98, 184, True, "tuned"),
        (16, 70, True, "lstm"),
        (72, 70, False, "lstm"),
        (110, 70, False, "tuned"),
    ],
)
def test_cider_alone_must_be_clear_to_overrule_the_likelier_recipe(
    tuned, lstm, is_source_english, kept
):
    changes = {"vlm": "a/model", "is_source_english": is_source_english}
    models = [entry("model", tuned, 0, "tuned").model_copy(update=changes)]
    assert choose([*models, entry("model", lstm, 1, "lstm")]).model.name == kept


def test_the_best_is_chosen_by_its_mean_over_seeds_and_the_verdict_quotes_that():
    ciders = {"a+search.beam=1": [70, 8], "a+search.beam=2": [50, 61]}
    models = [
        entry("model", cider, seed, f"{recipe}-seed{seed}")
        for recipe, seeds in ciders.items()
        for seed, cider in enumerate(seeds)
    ]
    models[3].swept = {"search.beam": "2"}
    assert choose(models).model.name == "a+search.beam=2-seed1"
    said = verdict([*models, entry("nearest", 20, 9)], "dev")
    assert "scores 55.5, as the mean of 2 seeds, on CIDEr" in said
    assert "is a with search.beam 2, chosen by its mean dev CIDEr over seeds" in said


@pytest.mark.parametrize(
    ("cider", "right", "rated", "answer"),
    [
        (300, 0, 0, "For drafts at most"),
        (53, 0, 0, "Not on this evidence"),
        (300, 40, 100, "No."),
        (20, 70, 100, "Only for drafts"),
        (90, 20, 20, "For drafts, and maybe more"),
        (90, 98, 100, "Yes"),
    ],
)
def test_only_enough_ratings_make_a_model_good_enough(cider, right, rated, answer):
    write_json(Path(MATCHED), {str(n): {"A": [n < right, "person"]} for n in range(rated)})
    model = entry("model", cider, 0).model_copy(update={"ratings": Path()})
    assert good_enough(model, [model, entry("nearest", 50, 1)], "dev")[0].startswith(answer)


def test_the_gallery_has_the_least_sure_of_all_captions_and_48_at_random():
    model = entry("model", 50, 0).model_copy(update={"captions": Path(), "vlm": "a/model"})
    images = [*map(str, range(100))]
    write_captions(Path(), [Caption(image, image, "A", human=False) for image in images])
    signals = {image: [1, -int(image), 0, 0, 0] for image in images}  # ever less probable
    write_json(Path(SIGNALS), {"signals": signals, "check_accuracy": None})
    Inventory(images, {}, 1).save(Path())
    with zipfile.ZipFile(THUMBNAILS, "w") as archive:
        for image in images:
            archive.writestr(image, "")
    inputs = ReportInputs(
        study="",
        data="",
        settings={"score": {"split": "dev"}},
        entries=[model],
        languages=[{"code": "sw", "translator": "", "references": ".", "statistics": "."}],
        photographs={"dev": "."},
        meteor=None,
    )
    least_sure, fair, *_ = ([case["image"] for case in part.cases] for part in gallery(inputs))
    assert least_sure == images[::-1][:12]
    assert len(set(fair)) == 48
