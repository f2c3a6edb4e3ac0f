import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torchvision.models import Inception_V3_Weights, inception_v3
from transformers import AutoImageProcessor, AutoModel

from didascalia.models.encoders import encoder as encoders
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.settings import EncoderSettings
from didascalia.utils.images import BadImageError, open_image

CPU = torch.device("cpu")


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
    reference.load_state_dict(encoder.backbone.network.state_dict())
    pixels = Inception_V3_Weights.IMAGENET1K_V1.transforms()(picture)
    assert torch.equal(encoder.backbone.preprocess(picture), pixels)
    assert_same_features(encoder, picture, reference(pixels[None]))
    assert encoder.encode([picture]).shape == (1, 5, 2048)


def test_inception_loads_the_weights_as_timm_publishes_them(tmp_path, monkeypatch):
    from safetensors.torch import save_file

    published = timm.create_model("inception_v3.tv_in1k", aux_logits=True).state_dict()
    save_file(published, tmp_path / "weights")
    monkeypatch.setattr("didascalia.utils.hub.weights_file", lambda *_: tmp_path / "weights")
    loaded = Encoder(EncoderSettings(), CPU).backbone.network.state_dict()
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
def test_dinov2_equals_transformers_own(picture):
    name = "facebook/dinov2-small"
    inputs = AutoImageProcessor.from_pretrained(name)(images=picture, return_tensors="pt")
    expected = AutoModel.from_pretrained(name)(**inputs).pooler_output
    assert_same_features(Encoder(EncoderSettings(name=name), CPU), picture, expected)
    rough = Encoder(EncoderSettings(name=name, bfloat16=True), CPU).encode([picture])[:, 0]
    assert torch.cosine_similarity(rough.float(), expected) > 0.99


def test_encoding_goes_on_from_its_last_batch(tmp_path, empty_cache):
    paths = [tmp_path / f"{number}.png" for number in range(70)]
    for number, path in enumerate(paths[:-1]):
        Image.new("L", (8, 8), number).save(path)
    encoder, seen = Encoder(EncoderSettings(name="pixels"), CPU), []
    with pytest.raises(BadImageError):
        encoder.encode_files(paths)
    Image.new("L", (8, 8), 255).save(paths[-1])
    describe = encoder.backbone.describe
    encoder.backbone.describe = lambda pixels: (seen.extend(pixels), describe(pixels))[1]
    features = encoder.encode_files(paths)
    assert len(seen) == 70 - 64
    assert torch.equal(features, encoder.encode([open_image(path) for path in paths]))


def test_the_feature_cache_follows_the_stages_version(tmp_path, empty_cache, monkeypatch, picture):
    picture.save(path := tmp_path / "a.png")
    encoder = Encoder(EncoderSettings(name="pixels", regions=2), CPU)
    averaged = encoder.encode_files([path])
    monkeypatch.setattr(encoders, "adaptive_avg_pool2d", torch.nn.functional.adaptive_max_pool2d)
    assert encoder.encode_files([path]).equal(averaged)
    monkeypatch.setattr(encoders, "FEATURES_VERSION", encoders.FEATURES_VERSION + 1)
    assert encoder.encode_files([path]).equal(encoder.encode([picture]))
    assert not encoder.encode_files([path]).equal(averaged)
