"""How a plug-in is found, checked and keyed."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.cache.identity import identity
from didascalia.pipeline.study import load_study
from support.mirrors import put
from support.projects import changed, own_data, write_params

DECODER = "recipes.paper.decoder"


def study_with(path, value):
    write_params(Path(), changed(path, value))
    return load_study()[1]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (DECODER, {"kind": "atentive"}, "Did you mean `attentive`"),
        (DECODER, {"kind": "absent:Net"}, "No module named 'absent'. Its file must be in this"),
        (DECODER, {"kind": "transformer:Net"}, "has no attribute 'Net'"),
        (DECODER, {"kind": "recall:Recall"}, r"subclass of `didascalia\.Decoder`"),
        (DECODER, {"kind": "broken:Net"}, r"broken\.py, line 2: ZeroDivisionError"),
        (DECODER, {"kind": "typo:Net"}, r"typo\.py, line 1"),
        (DECODER, {"kind": "empty:Net"}, "must define forward"),
        (DECODER, {"kind": "transformer:Transformer", "layer": 1}, "Did you mean `layers`"),
        (DECODER, {"kind": "transformer:Transformer", "layers": 0}, r"decoder\.layers: .*not 0"),
        ("score.metrics", ["recall:Recall"] * 2, "two metrics are called `Recall`"),
        ("score.metrics", [{"kind": "recall:Recall", "name": "cider"}], r"metrics\.0\.name"),
        ("source", {"root": "."}, "the key `kind` is missing"),
        ("recipes.aligned.encoder", {"kind": "manual:Colours"}, "needs a SigLIP"),
        ("recipes.paper.model", {"kind": "retrieval:Retrieval"}, "unknown key `decoder`"),
    ],
)
def test_a_mistake_is_named_before_any_job(path, value, message):
    put(Path("broken.py"), "x = 0\n1 / x\n")
    put(Path("typo.py"), "class Net(:\n")
    put(Path("empty.py"), "from didascalia import Decoder\nclass Net(Decoder): pass\n")
    with pytest.raises(DidascaliaError, match=rf"^params\.yaml: studies\.tiny.*{message}"):
        study_with(path, value)


def test_a_plugin_keeps_its_own_defaults_and_the_rest_of_the_preset():
    study = study_with("recipes.aligned.decoder", {"kind": "transformer:Transformer", "layers": 3})
    stored = study.model_dump(mode="json")["recipes"]["aligned"]
    expected = {"kind": "transformer:Transformer", "width": 192, "dropout": 0.2, "layers": 3}
    assert (stored["decoder"], stored["training"]["optimizer"]) == (expected, "adamw")


def test_the_fourth_walks_settings_sweep_the_example_beside_aligned():
    page = (Path(__file__).parents[2] / "docs/walk-idea.md").read_text()
    Path(own_data(Path("flickr"))["captions"]).rename("flickr.csv")
    own_data(Path("photos"))
    put(Path("params.yaml"), re.findall(r"(?s)```yaml\n(.*?)```", page)[0].replace("../", ""))
    study = load_study()[1]
    recipes = [study.recipe(cell.recipe) for cell in study.cells()]
    assert [(recipe.decoder.kind, recipe.training.learning_rate) for recipe in recipes[::2]] == [
        ("aligned", 0.002),
        ("transformer:Transformer", 0.002),
        ("transformer:Transformer", 0.0005),
    ]


def test_its_key_follows_its_file_and_what_that_imports_of_the_project():
    put(Path("lab/__init__.py"), "")
    put(Path("lab/scores.py"), "from recall import Recall\ndef late():\n    from . import tools\n")
    put(Path("lab/tools.py"), "import json, shared\n")
    put(Path("shared.py"), "")
    metric = study_with("score.metrics", ["lab.scores:Recall"]).score.metrics[0]
    for name in ("lab/scores", "lab/tools", "lab/__init__", "recall", "shared", "transformer"):
        before, file = identity(metric), Path(f"{name}.py")
        file.write_text(file.read_text() + "# edited\n")
        assert (identity(metric) == before) == (name == "transformer")


def test_a_job_finds_the_class_also_in_a_queued_experiments_copy(monkeypatch):
    metric = study_with(
        "score.metrics", [{"kind": "recall:Recall", "min_letters": 7}]
    ).score.metrics
    Path("copy").mkdir()
    monkeypatch.setenv("DVC_ROOT", "..")
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[0].min_letters)"
    command = [sys.executable, "-P", "-c", program]
    assert subprocess.check_output(command, input=pickle.dumps(metric), cwd="copy") == b"7\n"
