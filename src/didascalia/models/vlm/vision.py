"""A vision-language model's frozen half, which turns a photograph into tokens for the other."""

from PIL import Image
from torch import Tensor

from didascalia.models.device import choose_device
from didascalia.models.encoders.base import ImageEncoder
from didascalia.models.int8 import has_int8, quantize
from didascalia.models.vlm.network import Network, load_network
from didascalia.models.vlm.recipe import VisionSettings
from didascalia.net import hub


class VisionEncoder(ImageEncoder):
    """The vision tower and the connector."""

    batch_size = 1

    def __init__(self, settings: VisionSettings, network: Network | None = None) -> None:
        """`network` is the whole model, if that is loaded already."""
        super().__init__()
        name, revision = settings.name, settings.revision
        self.network = network or load_network(name, revision, choose_device())
        # This file stands for the weights, since the settings pin them.
        self.weights_file = hub.model_file(name, "config.json", revision)
        if settings.int8 and has_int8(self.network.head.weight.device):
            quantize(self.network.tower, self.network.digest, rotate=True)

    def preprocess(self, image: Image.Image) -> Tensor:
        return self.network.preprocess(image)

    def forward(self, pixels: Tensor) -> Tensor:
        """One image × tokens × width."""
        return self.network.see(pixels.to(self.network.dtype))
