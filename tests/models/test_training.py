import copy
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from didascalia import Decoder, DidascaliaError
from didascalia.data.captions import Caption, write_captions
from didascalia.data.text.vocabulary import END, START
from didascalia.models import kernels
from didascalia.models.cells import decode_cell, train_cell
from didascalia.models.device import can_train_fast, choose_device, has_bfloat16
from didascalia.models.encoders.features import save_features
from didascalia.models.kernels import Dropout
from didascalia.models.kinds import recipe_from
from didascalia.models.lstm import fit as fitting
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.settings import TrainingSettings
from didascalia.models.lstm.update import Updater
from didascalia.models.tensors import save_tensors
from didascalia.storage.files import read_json
from support.models import KINDS, SHAPE, random_model, random_pairs

CYCLE = {"optimizer": "adamw", "learning_rate": 0.01, "schedule": "cycle", "weight_decay": 0.1}


def plain_loss(decoder, pairs, captions):
    """Show and Tell, a caption at a time, by torch's own layers."""
    losses = []
    for features, caption in zip(pairs.features.float(), captions, strict=True):
        words = torch.tensor([START, *caption, END])
        inputs = torch.cat([features[:1] @ decoder.image.weight.T, decoder.embedding(words[:-1])])
        logits = decoder.lstm.layer(inputs)[0][1:] @ decoder.output.weight.T + decoder.output.bias
        losses.append(cross_entropy(logits, words[1:], reduction="none"))
    return torch.cat(losses).mean()


@pytest.mark.parametrize("settings", [{"clip": 0.1}, CYCLE])
def test_updates_equal_plain_pytorch(settings):
    (pairs, captions), ours = random_pairs(), random_model("show-and-tell").decoder
    plain, settings = copy.deepcopy(ours), TrainingSettings(**settings)
    kind = torch.optim.SGD if settings.optimizer == "sgd" else torch.optim.AdamW
    optimizer = kind(plain.parameters(), settings.learning_rate, weight_decay=settings.weight_decay)
    updater = Updater(ours, settings)
    for _ in range(3):
        optimizer.zero_grad()
        (loss := plain_loss(plain, pairs, captions)).backward()
        nn.utils.clip_grad_norm_(plain.parameters(), settings.clip)
        optimizer.step()
        found = updater(pairs.batch(np.arange(len(pairs))))
        assert found.item() == pytest.approx(loss.item(), abs=1e-5)
    torch.testing.assert_close(ours.state_dict(), plain.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_packed_path_equals_the_plain_forward(kind, padded):
    batch, decoder = (
        random_pairs()[0].batch(np.arange(10), padded),
        random_model(kind).decoder.eval(),
    )
    torch.testing.assert_close(
        decoder.forward_packed(batch), Decoder.forward_packed(decoder, batch)
    )


@pytest.mark.skipif(
    not (kernels.HAS_ONEDNN and has_bfloat16(torch.device("cpu"))),
    reason="no bfloat16 instructions",
)
@pytest.mark.parametrize("kind", KINDS)
def test_training_in_bfloat16_follows_float32(kind, monkeypatch):
    monkeypatch.setattr("didascalia.models.lstm.decoders.attentive.FEATURE_DROPOUT", 0)
    batch, decoder = random_pairs()[0].batch(np.arange(10)), random_model(kind).decoder
    plain = Updater(decoder, TrainingSettings())
    in_bf16 = Updater(copy.deepcopy(decoder), TrainingSettings(bfloat16="auto"))
    assert in_bf16(batch).item() == pytest.approx(plain(batch).item(), rel=0.01)
    expected, found = (
        torch.cat([p.grad.flatten() for p in u.parameters]) for u in (plain, in_bf16)
    )
    assert 0 < (found - expected).norm() < 0.02 * expected.norm()


def test_the_paper_model_starts_as_im2txt_does():
    decoder = random_model("show-and-tell").decoder
    layer = decoder.lstm.layer
    assert (layer.bias_ih_l0 + layer.bias_hh_l0).tolist() == [0] * 16 + [1] * 16 + [0] * 32
    assert not layer.bias_hh_l0.requires_grad
    assert decoder.image.bias is None
    assert 0.075 < layer.weight_hh_l0.abs().max() <= 0.08
    factors = [fitting.rate_factor(n, 10**6, steady=True) for n in (0, 146_589, 146_590)]
    assert [TrainingSettings().learning_rate * factor for factor in factors] == [2, 2, 1]


@pytest.mark.parametrize("bias", [True, False])
def test_the_quick_product_has_torchs_values_and_gradients(bias):
    layer, inputs = kernels.Linear(24, 10, bias), torch.randn(3, 7, 24, requires_grad=True)
    outputs = layer(inputs), nn.functional.linear(inputs, layer.weight, layer.bias)
    gradients = [
        torch.autograd.grad(o.square().sum(), [inputs, *layer.parameters()]) for o in outputs
    ]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*gradients)


def test_dropout_keeps_the_stated_share_and_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(333, 601))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gpu_path_of_padding_replay_and_bfloat16_follows_the_plain_one(kind, monkeypatch):
    monkeypatch.setattr("didascalia.models.lstm.decoders.attentive.FEATURE_DROPOUT", 0)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # its bfloat16 LSTM needs AVX-512
    pairs, decoder = random_pairs(64)[0], random_model(kind).decoder
    settings = TrainingSettings(learning_rate=0.3)
    plain, fast = Updater(decoder, settings), Updater(copy.deepcopy(decoder), settings, fast=True)
    for chosen in np.arange(64).reshape(8, 8):
        expected = plain(pairs.batch(chosen)).item()
        assert fast(pairs.batch(chosen, padded=True)).item() == pytest.approx(expected, rel=0.02)
    assert len(fast.graphs) <= 2


class Killed(Exception):
    pass


def fitted(path, settings, kind, killed_after=math.inf):
    decoder, updates = random_model(kind, dropout=0.3).decoder, []

    def count():
        updates.append(1)
        if len(updates) > killed_after:
            raise Killed

    updater = Updater(decoder, TrainingSettings(batch_size=8, min_updates=0, **settings))
    losses = fitting.fit(updater, random_pairs()[0], random_pairs(seed=1)[0], 1, path, count)
    return decoder, losses, len(updates)


@pytest.mark.parametrize(("kind", "settings"), [(KINDS[0], {}), (KINDS[1], CYCLE | {"epochs": 5})])
def test_a_resumed_run_equals_an_undisturbed_one(tmp_path, monkeypatch, kind, settings):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    whole, losses, updates = fitted(tmp_path / "a", settings, kind)
    with pytest.raises(Killed):
        fitted(tmp_path / "b", settings, kind, killed_after=12)
    (tmp_path / "cut").write_bytes((tmp_path / "b").read_bytes()[:-100])
    for name, repeated in (("b", updates - 10), ("cut", updates)):
        decoder, *rest = fitted(tmp_path / name, settings, kind)
        assert rest == [losses, repeated]
        torch.testing.assert_close(decoder.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_training_stops_on_dev_and_keeps_the_best_epoch(tmp_path):
    decoder, losses, _ = fitted(tmp_path / "checkpoint", {}, KINDS[0])
    dev = [loss for _, loss in losses]
    assert len(dev) == dev.index(min(dev)) + 1 + 3 < 100
    assert fitting.dev_loss(decoder, random_pairs(seed=1)[0], 2000) == pytest.approx(min(dev))


def test_a_loss_that_is_not_a_number_is_an_error(tmp_path):
    with pytest.raises(
        DidascaliaError, match=r"diverged in epoch 1.*(nan|inf).*training\.learning_rate"
    ):
        fitted(tmp_path / "checkpoint", {"learning_rate": 1e38, "clip": 1e38}, KINDS[0])


@pytest.mark.parametrize("frozen", [True, False])
def test_pretrained_vectors_stay_if_frozen_and_dropped_images_are_left_out(tmp_path, frozen):
    random_model(KINDS[0]).vocabulary.save(tmp_path)
    write_captions(tmp_path, [Caption(str(n), f"{n}.jpg", f"w0 w1 w{n}") for n in range(9)])
    save_features(tmp_path, [f"{n}.jpg" for n in range(8)], torch.randn(8, *SHAPE).half(), "")
    vectors = torch.randn(4, 16)
    save_tensors(
        tmp_path / "vectors/aligned.safetensors",
        {"numbers": torch.arange(3, 7), "vectors": vectors},
    )
    training = {"epochs": 3, "freeze_vectors": frozen}
    recipe = recipe_from({"base": "paper", "decoder": {"width": 16}, "training": training})
    words = {"vocabulary": tmp_path, "skipgram_vectors": tmp_path / "vectors"}
    train_cell(tmp_path, recipe, "en", 1, [tmp_path], [tmp_path], tmp_path, tmp_path, **words)
    rows = Network.load(tmp_path, torch.device("cpu")).decoder.embedding.weight[3:7]
    similarity = torch.cosine_similarity(rows, vectors - vectors.mean(0)).min().item()
    assert similarity > 0.9
    assert (similarity > 0.999999) == frozen
    assert read_json(tmp_path / "history.json")["pairs"] == 8


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_cuda_where_there_is_none():
    with pytest.raises(DidascaliaError, match=r"finds 0 GPUs.*auto or cpu"):
        choose_device("cuda")


def test_only_a_card_with_bfloat16_can_train_fast(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda d: [(7, 5), (8, 6)][d.index])
    devices = [torch.device(name) for name in ("cpu", "cuda:0", "cuda:1")]
    assert [*map(can_train_fast, devices)] == [False, False, True]


def test_a_bare_gpu_machine_needs_none_of_the_workflow_libraries():
    stages = "encoders.extract", "cells", "lstm.model"
    modules = ", ".join(f"didascalia.models.{stage}" for stage in stages)
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
    )
    assert not {"snakemake", "dvc", "gensim", "pycocoevalcap", "pandas"} & set(
        loaded.decode().split()
    )


@pytest.mark.slow
def test_the_gpu_check_runs_on_the_cpu_with_torch_and_numpy_alone():
    lacking = ["pydantic", "regex", "safetensors", "ruamel", "PIL", "transformers", "tokenizers"]
    program = (
        "import runpy, sys\n"
        f"sys.modules |= dict.fromkeys({lacking})\n"
        "runpy.run_module('benchmarks.gpu', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, "--device", "cpu"]
    checks = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))["checks"]
    assert [each["passed"] for each in checks.values()] == [True] * 4


@pytest.mark.slow
def test_the_gpu_check_of_the_tuned_recipe_runs_on_the_cpu(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.gpu_tuned import tuned

    assert tuned(torch.device("cpu"))["passed"]


def test_features_of_two_revisions_of_an_encoder_never_meet_in_a_model(tmp_path):
    for part, weights in (("shard", "old"), ("dev", "new")):
        save_features(Path(part), ["a.jpg"], torch.randn(1, *SHAPE).half(), weights)
    recipe, shard, dev = recipe_from({"base": "paper"}), Path("shard"), Path("dev")
    with pytest.raises(DidascaliaError, match=r"shard and dev .* revisions.*-R features"):
        train_cell(tmp_path, recipe, "en", 1, [shard], [shard], dev, dev)
    with pytest.raises(DidascaliaError, match="different revisions"):
        decode_cell(tmp_path, recipe, [dev], encoded=[dev], features=[shard])
