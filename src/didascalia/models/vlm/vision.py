"""A vision-language model's frozen half, which turns a photograph into tokens for the other."""

from typing import Any

from PIL import Image
from torch import Tensor

from didascalia.models.device import choose_device
from didascalia.models.encoders.base import ImageEncoder
from didascalia.models.int8 import has_int8, quantize
from didascalia.models.kernels import OneDnnMode
from didascalia.models.vlm.network import ONE_TILE, load_network, load_processor
from didascalia.models.vlm.recipe import VisionSettings
from didascalia.net import hub

SIDE = 512  # the picture is squeezed into a square, so that each has as many tokens


class VisionEncoder(ImageEncoder):
    """The vision tower and the connector."""

    batch_size = 1

    def __init__(self, settings: VisionSettings, network: Any = None) -> None:
        """`network` is the whole model, if that is loaded already."""
        super().__init__()
        name, revision = settings.name, settings.revision
        self.network = network or load_network(name, revision, choose_device())
        self.processor = load_processor(name, revision).image_processor
        self.weights_file = hub.model_file(
            name, "config.json", revision
        )  # its settings pin the rest
        self.options = dict(ONE_TILE[self.network.config.model_type])
        # SmolVLM's processor would first enlarge the picture fourfold, to cut it into tiles.
        if (getattr(self.processor, "max_image_size", None) or {}).get("longest_edge") == SIDE:
            self.options["do_resize"] = False
        if settings.int8 and has_int8(self.network.device):
            quantize(self.network.get_encoder("image"))

    def preprocess(self, image: Image.Image) -> Tensor:
        square = image.resize((SIDE, SIDE), Image.Resampling.LANCZOS)
        return self.processor(square, return_tensors="pt", **self.options).pixel_values[0]

    def forward(self, pixels: Tensor) -> Tensor:
        """One image × tokens × width."""
        with OneDnnMode():
            return self.network.get_image_features(pixels).pooler_output[0][None]
