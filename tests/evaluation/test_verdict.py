from pathlib import Path

import numpy as np
import pytest

from didascalia.evaluation.report.choice import choose
from didascalia.evaluation.report.entries import Entry
from didascalia.evaluation.report.verdict import verdict
from didascalia.utils.files import write_json, write_jsonl


def entry(system, cider, seed, name=None):
    name = name or system
    scores = np.random.default_rng(seed).exponential(0.4, 100)
    scores += cider / 100 - scores.mean()
    write_jsonl(Path(name, "dev/images.jsonl"), ({"statistics": [1] * 11 + [s]} for s in scores))
    write_json(
        Path(name, "dev/scores.json"), {"cider": cider, "images": 100, "human_references": 100}
    )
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
        (46, 88, True, "lstm"),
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
