"""The families of encoders, each with its own preprocessing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from didascalia.errors import DidascaliaError
from didascalia.models.encoders.base import ImageEncoder
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.encoders.siglip import ImageTower, is_siglip, load_tower, squeezed
from didascalia.models.kernels import OneDnnMode, freeze_convolutions
from didascalia.net import hub
from didascalia.storage.files import read_json

# The `model_type`s of transformers whose tokens are known to be a class token first, patches last.
CLASS_TOKEN_MODELS = (
    *("beit", "clip", "clip_vision_model", "data2vec-vision", "deit", "dinov2"),
    *("dinov2_with_registers", "dinov3_vit", "vit", "vit_msn"),
)


@dataclass
class Backbone:
    """A pretrained network, and how to feed it and read it."""

    network: nn.Module
    preprocess: Callable[[Image.Image], Tensor]
    # pixels -> (one vector per image, a map of shape images × channels × rows × columns)
    forward_features: Callable[[Tensor], tuple[Tensor, Tensor]]
    file: Path | None = None  # the weights' file, if its digest identifies them
    int8_part: nn.Module | None = None  # the layers that are known to stay accurate in int8


class Pretrained(ImageEncoder):
    """The built-in encoders: a backbone's vector, and its map pooled into regions."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.backbone, self.regions = _family(settings)(settings), settings.regions
        self.network = self.backbone.network.to(memory_format=torch.channels_last)
        self.weights_file = self.backbone.file
        freeze_convolutions(self.network)

    def preprocess(self, image: Image.Image) -> Tensor:
        return self.backbone.preprocess(image)

    def forward(self, pixels: Tensor) -> Tensor:
        """Images × (1 + regions²) × channels."""
        with OneDnnMode():
            pixels = pixels.to(memory_format=torch.channels_last)
            vector, feature_map = self.backbone.forward_features(pixels)
        if not self.regions:
            return vector[:, None]
        regions = nn.functional.adaptive_avg_pool2d(feature_map.float(), self.regions)
        return torch.cat([vector[:, None].float(), regions.flatten(2).mT], dim=1)


def _family(settings: EncoderSettings) -> Callable[[EncoderSettings], Backbone]:
    if is_siglip(settings):
        return _siglip
    if settings.merge:
        raise DidascaliaError(
            f"Only SigLIP can merge tokens, and {settings.name} is none. "
            "Set the recipe's `encoder.merge` to 0."
        )
    others = _timm if settings.name.startswith("timm/") else _transformer
    return {"torchvision/inception_v3": _inception, "pixels": _pixels}.get(settings.name, others)


def _inception(settings: EncoderSettings) -> Backbone:
    from torchvision.models import Inception_V3_Weights, inception_v3

    network = inception_v3(aux_logits=False, transform_input=True, init_weights=False)
    network.fc = nn.Identity()
    if settings.random_weights:
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d):  # the default would fade to nothing in 47 layers
                nn.init.kaiming_normal_(layer.weight)
    else:
        # torchvision publishes its weights as a pickle; timm republishes them as safetensors.
        weights = load_file(hub.weights_file("timm/inception_v3.tv_in1k", settings.revision))
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    maps: list[Tensor] = []
    network.Mixed_7c.register_forward_hook(lambda _layer, _input, output: maps.append(output))
    whole = {} if settings.crop else {"resize_size": 299}
    transform = Inception_V3_Weights.IMAGENET1K_V1.transforms(**whole)
    return Backbone(
        network,
        transform if settings.crop else lambda image: transform(image.resize((299, 299))),
        lambda pixels: (network(pixels), maps.pop()),
    )


def _timm(settings: EncoderSettings) -> Backbone:
    import timm

    file = None if settings.random_weights else hub.weights_file(settings.name, settings.revision)
    with hub.loading(settings.name):
        network = timm.create_model(
            settings.name.removeprefix("timm/"),
            pretrained=file is not None,
            pretrained_cfg_overlay={"file": str(file)} if file else None,
            num_classes=0,
        )
    config = timm.data.resolve_model_data_config(network)
    if not settings.crop:
        config |= {"crop_pct": 1.0, "crop_mode": "squash"}

    def forward_features(pixels: Tensor) -> tuple[Tensor, Tensor]:
        last, (feature_map,) = network.forward_intermediates(pixels, indices=1)
        return network.forward_head(last, pre_logits=True), feature_map

    return Backbone(network, timm.data.create_transform(**config), forward_features)


def _transformer(settings: EncoderSettings) -> Backbone:
    """DINOv2, or another vision transformer whose tokens are a class token, then patches."""
    from transformers import AutoConfig, AutoImageProcessor, AutoModel

    name, revision = settings.name, settings.revision
    config = hub.pretrained(AutoConfig, name, revision)
    if config.model_type not in CLASS_TOKEN_MODELS:
        raise DidascaliaError(
            f"{name} is a {config.model_type} model, whose features didascalia cannot read. "
            "Set the recipe's `encoder.name` to a timm model (`timm/...`), or one of these types: "
            f"siglip, {', '.join(CLASS_TOKEN_MODELS)}."
        )
    processor = hub.pretrained(AutoImageProcessor, name, revision)
    if settings.random_weights:
        network = AutoModel.from_config(config)
    else:
        network = hub.pretrained(AutoModel, name, revision, weights_only=True)
    if network.dtype == torch.bfloat16:  # it was saved so, but our settings choose the precision
        network.float()
    if is_clip := config.model_type == "clip":
        network = network.vision_model
    whole = {}
    if not settings.crop and processor.do_center_crop:
        size = {side: processor.crop_size[side] for side in ("height", "width")}
        whole = {"size": size, "do_center_crop": False}

    def preprocess(image: Image.Image) -> Tensor:
        return processor(images=image, return_tensors="pt", **whole)["pixel_values"][0]

    def forward_features(pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = network(pixel_values=pixels)
        tokens = output.last_hidden_state
        vector = output.pooler_output if is_clip else tokens[:, 0]  # CLIP normalises it afterwards
        side = pixels.shape[-1] // network.config.patch_size
        return vector, tokens[:, -side * side :].mT.unflatten(2, (side, side))

    return Backbone(network, preprocess, forward_features)


def _siglip(settings: EncoderSettings) -> Backbone:
    """SigLIP's image tower, which sees the whole picture squeezed into a square."""
    network, file = load_tower(ImageTower, settings)
    name, revision = settings.name, settings.revision
    try:
        config = read_json(hub.model_file(name, "preprocessor_config.json", revision))
    except (DidascaliaError, FileNotFoundError):  # transformers 5 saves a processor in one file
        processor = read_json(hub.model_file(name, "processor_config.json", revision))
        config = processor["image_processor"]
    preprocess = partial(
        squeezed,
        side=network.image_size,
        resample=config["resample"],
        mean=config["image_mean"],
        std=config["image_std"],
    )
    return Backbone(
        network, preprocess, lambda pixels: network(pixels, settings.merge), file, network.encoder
    )


def _pixels(_settings: EncoderSettings) -> Backbone:
    """No network at all: the picture at 16 × 16. It shows what pretraining is worth."""

    def preprocess(image: Image.Image) -> Tensor:
        return torch.from_numpy(np.array(image.resize((16, 16)))).permute(2, 0, 1) / 255 - 0.5

    def forward_features(pixels: Tensor) -> tuple[Tensor, Tensor]:
        feature_map = torch.pixel_unshuffle(pixels, 4)
        return feature_map.mean((2, 3)), feature_map

    return Backbone(nn.Identity(), preprocess, forward_features)
