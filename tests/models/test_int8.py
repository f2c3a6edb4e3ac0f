"""Each path in whole numbers, against the same network in float32."""

from pathlib import Path

import pytest
import torch
from torch.nn.functional import cosine_similarity, scaled_dot_product_attention

from didascalia.data.sources.scenes import Scene
from didascalia.models import int8
from didascalia.models.device import has_bfloat16
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.encoders.words import TextEncoder
from didascalia.models.int8 import WEIGHT_LIMIT, Int8Linear, has_int8, rounded
from didascalia.models.kernels import bf16_attention
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.models.vlm.language_model import LanguageModel
from didascalia.models.vlm.network import load_network
from didascalia.models.vlm.recipe import VisionSettings
from didascalia.models.vlm.vision import VisionEncoder
from didascalia.settings.machine import machine
from support.models import tiny_siglip
from support.vlms import tiny_vlm

CPU = torch.device("cpu")
PICTURES = [Scene.named(str(number)).draw() for number in range(3)]
pytestmark = pytest.mark.skipif(not has_int8(CPU), reason="needs an x86 processor")


def is_rounded(quick, plain, least=0.999):
    """Close, but not the same, or nothing ran in int8."""
    cosines = cosine_similarity(quick.float(), plain.float(), dim=-1)
    return cosines.min() > least and not torch.equal(quick, plain)


def layer_of(weight, bias=None, rotate=False, limit=WEIGHT_LIMIT):
    whole, scales = rounded(weight, limit, rotate)
    return Int8Linear(whole.T, scales, bias, rotate)


@torch.no_grad()
def test_it_keeps_small_tokens_beside_large_ones_and_does_not_overflow():
    torch.manual_seed(0)
    weight = torch.randn(64, 256) / 16
    weight[0] = 1  # with the last token, the largest sums that there can be
    inputs = torch.randn(8, 256) * torch.logspace(-3, 3, 8)[:, None]
    inputs = torch.cat([inputs, torch.ones(1, 256)])
    outputs = layer_of(weight)(inputs)
    assert is_rounded(outputs, inputs @ weight.T)
    assert outputs[-1, 0] == pytest.approx(256)


def test_a_rotation_saves_the_channels_beside_a_huge_one():
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(32, 192), torch.randn(32), torch.randn(2, 9, 192)
    weight[:, 0], inputs[..., 0] = 0, 100
    errors = [
        (layer_of(weight, bias, rotate)(inputs) - inputs @ weight.T - bias).norm()
        for rotate in (False, True)
    ]
    assert errors[1] < errors[0] / 2
    assert errors[1] < 0.25 * (inputs @ weight.T).norm()


def test_the_sums_are_the_same_with_and_without_vnni(monkeypatch):
    torch.manual_seed(0)
    layer, inputs, outputs = layer_of(torch.randn(48, 96), limit=63), torch.randn(5, 96), []
    for has_vnni in (True, False):
        monkeypatch.setattr(int8, "HAS_VNNI", has_vnni)
        outputs.append(layer(inputs))
    assert torch.equal(*outputs)


@pytest.mark.skipif(not has_bfloat16(CPU), reason="needs a processor with bfloat16")
@pytest.mark.parametrize("tokens", [9, 600])
def test_attention_in_bfloat16_keeps_its_result_even_with_large_keys(tokens):
    torch.manual_seed(0)
    (query, key, value), bias = torch.randn(3, 2, 3, tokens, 16), torch.rand(2, 1, 1, tokens)
    inputs = query, key + 100, value, bias
    assert is_rounded(bf16_attention(*inputs), scaled_dot_product_attention(*inputs))


def test_weights_are_rounded_once_and_again_if_damaged_or_changed(empty_cache, monkeypatch):
    settings = EncoderSettings(name=tiny_siglip(Path("siglip")), int8=True)
    first = Encoder(settings, CPU).encode(PICTURES)
    with monkeypatch.context() as patch:
        patch.setattr(int8, "save_tensors", None)
        assert torch.equal(Encoder(settings, CPU).encode(PICTURES), first)
    (rounded_once,) = machine().cache.glob("prepared/*.v1")
    rounded_once.unlink()
    rounded_once.write_bytes(b"cut short")
    assert torch.equal(Encoder(settings, CPU).encode(PICTURES), first)
    stored = load_tensors(file := Path("siglip/model.safetensors"))
    save_tensors(file, {name: -w if "fc2" in name else w for name, w in stored.items()})
    plain = Encoder(settings.model_copy(update={"int8": False}), CPU)
    assert is_rounded(Encoder(settings, CPU).encode(PICTURES), plain.encode(PICTURES))


def test_siglip_keeps_its_features_and_its_digest():
    name = tiny_siglip(Path("siglip"))
    plain, quick = (
        Encoder(EncoderSettings(name=name, regions=2, int8=int8), CPU) for int8 in (False, True)
    )
    assert is_rounded(quick.encode(PICTURES), plain.encode(PICTURES))
    assert quick.weights_digest == plain.weights_digest


def test_the_caches_keep_the_two_precisions_apart(empty_cache):
    PICTURES[0].save(file := Path("a.png"))
    name = tiny_siglip(Path("siglip"))
    both = [EncoderSettings(name=name, int8=int8) for int8 in (True, False)]
    assert is_rounded(*(Encoder(settings, CPU).encode_files([file]) for settings in both))
    assert is_rounded(*(TextEncoder(settings, CPU).encode_once(["red"]) for settings in both))


def test_a_texts_vector_does_not_depend_on_its_batch():
    encoder = TextEncoder(EncoderSettings(name=tiny_siglip(Path("siglip")), int8=True), CPU)
    words = "a red star lies beside two blue circles on the left".split()
    assert torch.equal(encoder.encode(words), torch.cat([encoder.encode([w]) for w in words]))


@pytest.mark.parametrize("family", ["idefics3", "internvl"])  # the tiny LLaVA uses no vision layer
def test_a_vision_language_model_keeps_its_tokens_and_losses(family):
    name, tokens, losses, gradients = tiny_vlm(Path("base"), family), [], [], []
    for is_int8 in (True, False):
        torch.manual_seed(0)
        network = load_network(name, None, CPU)
        model = LanguageModel(network, 4, is_int8)
        settings = VisionSettings(name=name, int8=is_int8)
        vision = Encoder(settings, CPU, VisionEncoder(settings, network))
        tokens.append(vision.run([*map(vision.preprocess, PICTURES)]))
        prefix, captions = model.read(tokens[0][0], "Caption."), [model.encode("A red cat.")]
        with torch.no_grad():
            losses.append(model.losses([prefix], [captions]))
        model.losses([prefix], [captions]).mean().backward()
        gradients.append(torch.cat([w.grad.flatten() for w in model.adapter.weights().values()]))
    assert is_rounded(*tokens)
    assert is_rounded(*losses, 0.998)
    assert is_rounded(*gradients, 0.98)
