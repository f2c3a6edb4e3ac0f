"""Samples of every stored format, as a release wrote them. They must open for good."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from didascalia import Captioner, DidascaliaError
from didascalia.collection.table import CaptionTable
from didascalia.data.ratings import Ratings
from didascalia.data.reviews import Reviews
from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.outputs import verify
from didascalia.pipeline.study import load_study
from didascalia.report.runs import open_results


@pytest.fixture(autouse=True)
def _among_the_samples():
    shutil.copytree(Path(__file__).parent / "formats/1", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("language", ["en", "it"])
def test_a_model_says_what_it_said(language):
    said = pd.read_csv("results/captions.csv").query("name.str.startswith(@language)")
    scenes = [Scene.named(name).draw() for name in said["image"]]
    assert Captioner.load(f"models/{language}").caption(scenes) == said["caption"].tolist()


def test_a_model_opens_by_its_name_on_the_hub(hub, didascalia, monkeypatch):
    shutil.copytree("models/it", hub.root)
    (hub.root / "code.py").touch()
    image, caption = pd.read_csv("results/captions.csv").iloc[-1][["image", "caption"]]
    Scene.named(image).draw().save("scene.png")
    for name in ("some/model", f"some/model@{hub.COMMIT}"):
        assert didascalia("caption", "scene.png", "--model", name)[1] == f"scene.png\t{caption}\n"
    assert not any(path.endswith(".py") for path in hub.requests)

    hub.gate = "Ask its owner."
    status, _, error = didascalia("caption", "scene.png", "--model", "some/other")
    assert status == 1
    assert "Could not load the model some/other" in error
    with pytest.raises(DidascaliaError, match=r"some/model has no captioner\.json"):
        Captioner.load(Path("some/model"))  # a path is never a name
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert Captioner.load("some/model").caption(["scene.png"]) == [caption]


def test_format_2_opens_too():
    samples = Path(__file__).parent / "formats/2"
    said = pd.read_csv(samples / "said.csv")
    scenes = [Scene.named(name).draw() for name in said["image"]]
    rated = Captioner.load(samples / "models/en").caption_with_confidence(scenes)
    assert [each.caption for each in rated] == said["caption"].tolist()
    assert [each.confidence for each in rated] == pytest.approx(said["confidence"], abs=0.01)

    shutil.copytree(samples, ".", dirs_exist_ok=True)
    assert [text for *_, text in Reviews("tiny", "it").validated()] == ["Una stella."]
    with CaptionTable(Path("table.csv")) as table:
        found = [(row.name, *row.entries["it"][:4]) for row in table.rows]
    assert found == [("a.png", "Giusta", 0.25, "x", "Bozza"), ("b.png", "In attesa", 0.5, "", "")]


def test_a_tuned_model_and_ratings_open():
    """Its base model and encoder are tiny and random, so it writes nonsense."""
    shutil.copytree(Path(__file__).parent / "formats/3", ".", dirs_exist_ok=True)
    said = pd.read_csv("said.csv")
    scenes = [Scene.named(name).draw() for name in said["image"]]
    rated = pd.DataFrame(Captioner.load("tuned").caption_with_confidence(scenes))
    assert rated["caption"].tolist() == said["caption"].tolist()
    assert [*rated["confidence"]] == pytest.approx([*said["confidence"]], abs=0.01, nan_ok=True)
    (rating,) = Ratings.of_study("tiny", "en").lines
    assert (rating.text, rating.right, rating.by) == ("A red circle.", False, "model")


def test_a_shared_model_opens():
    samples = Path(__file__).parent / "formats/4"
    said = pd.read_csv(samples / "said.csv")
    scenes = [Scene.named(name).draw() for name in said["image"]]
    assert Captioner.load(samples / "shared").caption(scenes) == said["caption"].tolist()


def test_results_reviews_settings_and_outputs_open():
    assert open_results("results", None).scores["recipe"].tolist() == ["frugal", "paper"]
    assert [text for *_, text in Reviews("tiny", "it").validated()] == ["Un cerchio è rosso."]
    assert len(load_study()[1].cells()) == 2
    assert list(verify(Path("output"))["files"]) == ["vocabulary.json"]


@pytest.mark.parametrize(
    ("file", "opening"),
    [
        ("models/it/captioner.json", lambda: Captioner.load("models/it")),
        ("models/it/decoder.json", lambda: Captioner.load("models/it")),
        ("models/it/vocabulary.json", lambda: Captioner.load("models/it")),
        ("results/settings.json", lambda: open_results("results", None)),
        ("reviews/tiny/it.jsonl", lambda: Reviews("tiny", "it")),
        ("output/manifest.json", lambda: verify(Path("output"))),
        ("params.yaml", load_study),
    ],
)
def test_a_newer_format_is_refused(file, opening):
    Path(file).write_text(re.sub(r'(format"?: )1', r"\g<1>99", Path(file).read_text()))
    with pytest.raises(DidascaliaError, match=rf"{file}.* has format 99.*Upgrade"):
        opening()


def test_truncated_weights_are_named():
    weights = Path("models/it/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(DidascaliaError, match=r"weights\.safetensors is damaged"):
        Captioner.load("models/it")


def test_a_tables_record_opens_with_the_decision_that_the_table_lacks():
    shutil.copytree(Path(__file__).parent / "formats/2", ".", dirs_exist_ok=True)
    with CaptionTable(Path("recorded.csv"), ["it"]) as table:
        assert [row.is_machines("it") for row in table.rows] == [False, True]
    assert pd.read_csv("recorded.csv")["it"].tolist() == ["Giusta", "Bozza"]
