"""What needs a CUDA card. `python -m benchmarks.gpu` checks the updates and the search."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from didascalia import Captioner
from didascalia.data.sources.scenes import Scene
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.lstm import fit as fitting
from didascalia.models.lstm.settings import TrainingSettings
from didascalia.models.lstm.update import Updater
from didascalia.storage.files import file_digest, read_json
from support.every_rule import STUDY
from support.models import KINDS, random_model, random_pairs, tiny_siglip
from support.projects import PIXELS, TINY, Project
from support.vlms import tiny_vlm

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
CPU, CUDA = torch.device("cpu"), torch.device("cuda")
PICTURES = [Scene.named(f"test-{number:05}.png").draw() for number in range(12)]


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(
    "name", ["torchvision/inception_v3", "timm/resnet50.a1_in1k", "facebook/dinov2-small"]
)
def test_a_card_encodes_as_the_cpu_does(name, bfloat16):
    settings = EncoderSettings(name=name, regions=2, random_weights=True)
    plain = Encoder(settings, CPU)
    card = Encoder(settings.model_copy(update={"bfloat16": bfloat16}), CUDA)
    assert card.weights_digest == plain.weights_digest
    expected, found = (each.encode(PICTURES).float() for each in (plain, card))
    assert (found - expected).norm() / expected.norm() < (0.05 if bfloat16 else 0.005)


def fitted(path, kind, fast, killed_after=math.inf):
    pairs, dev, updates = random_pairs(320)[0], random_pairs(seed=1)[0], []
    pairs.features, dev.features = pairs.features.to(CUDA), dev.features.to(CUDA)

    def count():
        updates.append(1)
        if len(updates) > killed_after:
            raise KeyboardInterrupt

    settings = TrainingSettings(
        optimizer="adamw", learning_rate=0.01, schedule="cycle", epochs=4, min_updates=0
    )
    decoder = random_model(kind, dropout=0.3).decoder.to(CUDA)
    fitting.fit(Updater(decoder, settings, fast), pairs, dev, 1, path, count)
    return decoder.state_dict()


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_resumed_run_equals_an_undisturbed_one(monkeypatch, kind, fast):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    whole = fitted(Path("a"), kind, fast)
    with pytest.raises(KeyboardInterrupt):
        fitted(Path("b"), kind, fast, killed_after=25)
    torch.testing.assert_close(fitted(Path("b"), kind, fast), whole, rtol=0, atol=0)


@pytest.mark.parametrize("fast", [False, True])
def test_a_study_runs_on_a_card_and_its_models_caption_on_the_cpu(tmp_path, empty_cache, fast):
    grid = [TINY["grid"][0], TINY["grid"][0] | {"languages": ["it"], "recipes": ["frugal"]}]
    recipes = TINY["recipes"] | {"frugal": PIXELS}
    project = Project.create(tmp_path, TINY | {"grid": grid, "recipes": recipes})
    project.variables = {"DIDASCALIA_DEVICE": "cuda"}
    Path("local.yaml").write_text(f"fast_gpu: {fast}")
    project.run("snakemake")
    assert (pd.read_csv(project.scores)["cider"] > 10).all()
    hardware = read_json(Path("results/tiny/provenance.json"))["hardware"]
    assert any(torch.cuda.get_device_name() in each for each in hardware)
    for name, rows in pd.read_csv("results/tiny/captions.csv").groupby("name"):
        for device in ("cpu", "cuda"):
            captioner = Captioner.load(f"results/tiny/models/{name[:2]}", device)
            assert np.mean(captioner.caption(PICTURES) == rows["caption"]) > 0.9


@pytest.mark.parametrize("fast", [False, True])
def test_the_pretrained_recipes_give_the_same_bytes_twice_on_a_card(tmp_path, fast):
    recipes = {name: STUDY["recipes"][name] for name in ("frugal", "aligned", "tuned")}
    study = {"source": STUDY["source"], "corpus": STUDY["corpus"], "recipes": recipes}
    study |= {"score": {"draft_baseline": "vlm"}}
    study |= {"grid": {"languages": "en", "shards": 1, "recipes": [*recipes]}}
    made = []
    for name in ("first", "second"):
        project = Project.create(tmp_path / name, study)
        project.variables = {
            "DIDASCALIA_DEVICE": "cuda",
            "DIDASCALIA_CACHE": f"{tmp_path}/{name}/c",
        }
        tiny_siglip(project.folder / "siglip"), tiny_vlm(project.folder / "vlm")
        (project.folder / "local.yaml").write_text(f"fast_gpu: {fast}")
        project.run("snakemake")
        files = [*project.outputs("*/*/*.safetensors"), *project.outputs("*/*/captions.jsonl")]
        made.append({str(f.relative_to(project.folder)): file_digest(f) for f in files})
    assert any("train_cell" in name for name in made[0])
    assert made[0] == made[1]
