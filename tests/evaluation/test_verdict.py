from pathlib import Path

import numpy as np
import pytest

from didascalia.evaluation.report.entries import Entry
from didascalia.evaluation.report.verdict import verdict
from didascalia.utils.files import write_json, write_jsonl


def entry(system, cider, seed):
    scores = np.random.default_rng(seed).exponential(0.4, 100)
    scores += cider / 100 - scores.mean()
    write_jsonl(Path(system, "dev/images.jsonl"), ({"statistics": [1] * 11 + [s]} for s in scores))
    write_json(
        Path(system, "dev/scores.json"), {"cider": cider, "images": 100, "human_references": 100}
    )
    write_json(Path(system, "history.json"), {"pairs": 300, "borrowed": 0})
    folders = dict.fromkeys(("scores", "model"), system)
    return Entry(system=system, name=system, cell={"language": "sw"}, encoder="", **folders)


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
    for part in (f"sw model scores {cider}", "person's caption scores 95", "only 100", "borrow"):
        assert part in said


def test_a_model_is_held_against_the_nearest_caption_by_its_own_encoder():
    own, other = entry("nearest", 50, 1), entry("human", 95, 2)
    other = other.model_copy(update={"system": "nearest", "encoder": "another"})
    for baselines in ([own, other], [other, own]):
        assert "photograph's caption (50)" in verdict([entry("model", 90, 0), *baselines], "dev")
