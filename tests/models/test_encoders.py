from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from torchvision.models import Inception_V3_Weights, inception_v3
from transformers import AutoImageProcessor, AutoModel

from didascalia import DidascaliaError
from didascalia.images.opening import BadImageError, open_image
from didascalia.models.encoders import encoder as encoders
from didascalia.models.encoders.backbones import CLASS_TOKEN_MODELS
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.kernels import FrozenConv2d
from support.models import tiny_siglip

CPU = torch.device("cpu")
TINY = {
    "hidden_size": 24,
    "intermediate_size": 24,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
TINY_VISION = TINY | {"image_size": 32, "patch_size": 8}


@pytest.fixture
def picture():
    return Image.fromarray(np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)).resize(
        (400, 300)
    )


def assert_same_features(encoder, picture, expected):
    found = encoder.encode([picture])[:, 0].float()
    assert expected.std() > 0.01
    torch.testing.assert_close(found, expected, rtol=2e-3, atol=2e-3 * expected.std().item())


@torch.no_grad()
def test_inception_equals_torchvisions_own(picture):
    encoder = Encoder(EncoderSettings(random_weights=True, regions=2), CPU)
    reference = inception_v3(aux_logits=False, transform_input=True, init_weights=False).eval()
    reference.fc = torch.nn.Identity()
    reference.load_state_dict(encoder.network.backbone.network.state_dict())
    pixels = Inception_V3_Weights.IMAGENET1K_V1.transforms()(picture)
    assert torch.equal(encoder.network.backbone.preprocess(picture), pixels)
    assert_same_features(encoder, picture, reference(pixels[None]))
    assert encoder.encode([picture]).shape == (1, 5, 2048)


def test_inception_loads_the_weights_as_timm_publishes_them(tmp_path, monkeypatch):
    from safetensors.torch import save_file

    published = timm.create_model("inception_v3.tv_in1k", aux_logits=True).state_dict()
    save_file(published, tmp_path / "weights")
    monkeypatch.setattr("didascalia.net.hub.weights_file", lambda *_: tmp_path / "weights")
    loaded = Encoder(EncoderSettings(), CPU).network.backbone.network.state_dict()
    assert all(torch.equal(loaded[name], published[name]) for name in loaded)


@torch.no_grad()
def test_a_timm_model_equals_timms_own(picture):
    reference = timm.create_model(
        "hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0
    ).eval()
    pixels = timm.data.create_transform(**timm.data.resolve_model_data_config(reference))(picture)
    encoder = Encoder(EncoderSettings(name="timm/resnet18.a1_in1k"), CPU)
    assert_same_features(encoder, picture, reference(pixels[None]))


@torch.no_grad()
@pytest.mark.parametrize("name", ["torchvision/inception_v3", "timm/resnext26ts"])
def test_packed_convolutions_equal_torchs_own_in_bfloat16(picture, name):
    encoder = Encoder(EncoderSettings(name=name, bfloat16=True, random_weights=True), CPU)
    packed = encoder.encode([picture, picture.rotate(90)]).float()
    layers = [layer for layer in encoder.network.modules() if isinstance(layer, FrozenConv2d)]
    assert layers
    for layer in layers:
        layer.__class__ = torch.nn.Conv2d
    plain = encoder.encode([picture, picture.rotate(90)]).float()
    assert (packed - plain).norm() <= 0.01 * plain.norm()


def test_dinov2_equals_transformers_own(picture):
    name = "facebook/dinov2-small"
    inputs = AutoImageProcessor.from_pretrained(name)(images=picture, return_tensors="pt")
    expected = AutoModel.from_pretrained(name)(**inputs).pooler_output
    assert_same_features(Encoder(EncoderSettings(name=name), CPU), picture, expected)
    in_bf16 = Encoder(EncoderSettings(name=name, bfloat16=True), CPU).encode([picture])[:, 0]
    assert torch.cosine_similarity(in_bf16.float(), expected) > 0.99


def saved(model_type, config, dtype=torch.float32):
    """A tiny model with random weights, as transformers saves it, in the folder `model`."""
    torch.manual_seed(0)
    model = AutoModel.from_config(transformers.AutoConfig.for_model(model_type, **config))
    model.to(dtype).save_pretrained("model", max_shard_size="10KB")
    processor = transformers.CLIPImageProcessor(size=32, crop_size=32)
    processor.save_pretrained("model")
    return model.float().eval(), processor


@torch.no_grad()
@pytest.mark.parametrize("model_type", CLASS_TOKEN_MODELS)
def test_each_known_family_gives_its_class_token_and_its_patches(picture, model_type):
    both = {"vision_config": TINY_VISION, "text_config": TINY}
    model, processor = saved(
        model_type, both if model_type == "clip" else TINY_VISION, torch.bfloat16
    )
    pixels = processor(images=picture, return_tensors="pt")["pixel_values"]
    output = (model.vision_model if model_type == "clip" else model)(pixels)
    tokens = output.last_hidden_state
    assert tokens.shape[1] > 16
    encoder = Encoder(EncoderSettings(name="model", regions=4), CPU)
    vector = output.pooler_output if model_type == "clip" else tokens[:, 0]
    expected = torch.cat([vector[:, None], tokens[:, -16:]], dim=1)
    torch.testing.assert_close(encoder.encode([picture]).float(), expected, rtol=0.01, atol=0.01)
    assert encoder.weights_digest


@pytest.mark.parametrize(
    "model_type", ["ijepa", "siglip_vision_model", "vit_mae", "swin", "resnet"]
)
def test_any_other_family_is_refused(model_type):
    transformers.AutoConfig.for_model(model_type).save_pretrained("model")
    with pytest.raises(DidascaliaError, match=f"model is a {model_type} model.*dinov2"):
        Encoder(EncoderSettings(name="model"), CPU)


def test_siglip_loads_in_shards_and_with_its_processor_in_one_file(hub, picture):
    whole = tiny_siglip(Path("whole"))
    transformers.SiglipModel.from_pretrained(whole).save_pretrained(hub.root, max_shard_size="10KB")
    parts = (
        AutoImageProcessor.from_pretrained(whole),
        transformers.AutoTokenizer.from_pretrained(whole),
    )
    transformers.SiglipProcessor(*parts).save_pretrained(hub.root)
    assert not {"model.safetensors", "preprocessor_config.json"} & {
        file.name for file in hub.root.iterdir()
    }
    expected = Encoder(EncoderSettings(name=whole), CPU).encode([picture])
    for name in (str(hub.root), "some/model"):
        assert Encoder(EncoderSettings(name=name), CPU).encode([picture]).equal(expected)


def test_encoding_goes_on_from_its_last_batch(tmp_path, empty_cache):
    paths = [tmp_path / f"{number}.png" for number in range(70)]
    for number, path in enumerate(paths[:-1]):
        Image.new("L", (8, 8), number).save(path)
    encoder, seen = Encoder(EncoderSettings(name="pixels"), CPU), []
    with pytest.raises(BadImageError):
        encoder.encode_files(paths)
    Image.new("L", (8, 8), 255).save(paths[-1])
    forward_features = encoder.network.backbone.forward_features
    encoder.network.backbone.forward_features = lambda pixels: (
        seen.extend(pixels),
        forward_features(pixels),
    )[1]
    features = encoder.encode_files(paths)
    assert len(seen) == 70 - 64
    assert torch.equal(features, encoder.encode([open_image(path) for path in paths]))


def test_the_feature_cache_follows_the_stages_version(tmp_path, empty_cache, monkeypatch, picture):
    picture.save(path := tmp_path / "a.png")
    encoder = Encoder(EncoderSettings(name="pixels", regions=2), CPU)
    averaged = encoder.encode_files([path])
    monkeypatch.setattr(
        torch.nn.functional, "adaptive_avg_pool2d", torch.nn.functional.adaptive_max_pool2d
    )
    assert encoder.encode_files([path]).equal(averaged)
    monkeypatch.setattr(encoders, "FEATURES_VERSION", encoders.FEATURES_VERSION + 1)
    assert encoder.encode_files([path]).equal(encoder.encode([picture]))
    assert not encoder.encode_files([path]).equal(averaged)
