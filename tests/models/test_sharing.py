"""A shared model holds no training caption, and works."""

import json
import shutil
from pathlib import Path

import pytest

from didascalia import Captioner
from didascalia.data.sources.scenes import Scene

FORMATS = Path(__file__).parents[1] / "formats"
SCENES = [Scene.named(name).draw() for name in "abc"]


def test_a_tuned_model_is_shared_without_its_neighbours_captions(didascalia):
    shutil.copytree(FORMATS / "3", ".", dirs_exist_ok=True)
    Path("tuned/notes.txt").write_text("Private")
    captions = json.loads(Path("tuned/neighbours.json").read_text())
    assert "hf upload OWNER/NAME shared" in didascalia("share", "tuned", "shared")[1]
    shared = b"".join(file.read_bytes() for file in Path("shared").iterdir())
    assert not any(text.encode() in shared for text in [*captions, "Private"])
    assert all(Captioner.load("shared").caption(SCENES))

    assert "exists already" in didascalia("share", "tuned", "shared")[2]
    didascalia("share", "tuned", "whole", "--with-captions")
    assert Captioner.load("whole").caption(SCENES) == Captioner.load("tuned").caption(SCENES)


@pytest.mark.parametrize("constrained", [False, True])
def test_an_lstm_is_shared_as_it_captions_without_consensus(didascalia, constrained):
    shutil.copytree(FORMATS / "2/models/en", "model")
    stored = json.loads((file := Path("model/captioner.json")).read_text())
    stored["search"]["constrained"] = constrained
    file.write_text(json.dumps(stored))
    didascalia("share", "model", "shared")
    assert not Path("shared/examples.safetensors").exists()
    assert "holds no training captions" in Path("shared/README.md").read_text()
    stored["search"]["consensus"] = False
    file.write_text(json.dumps(stored))
    rated = Captioner.load("shared").caption_with_confidence(SCENES)
    assert [each.caption for each in rated] == Captioner.load("model").caption(SCENES)


def test_a_plugins_files_are_shared_only_when_asked(didascalia):
    shutil.copytree(FORMATS / "2/models/en", "model")
    stored = json.loads((file := Path("model/captioner.json")).read_text())
    file.write_text(json.dumps(stored | {"model": {"kind": "retrieval:Retrieval"}}))
    assert "may hold training captions" in didascalia("share", "model", "shared")[2]
    assert not Path("shared").exists()
