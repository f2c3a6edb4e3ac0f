"""A vision-language model's frozen half, which turns a photograph into tokens for the other."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from didascalia.models.int8 import has_int8, quantize
from didascalia.models.kernels import OneDnnMode
from didascalia.models.vlm.network import ONE_TILE

SIDE = 512  # the picture is squeezed into a square, so that each has as many tokens


class VisionEncoder:
    """The vision tower and the connector."""

    def __init__(self, network: Any, processor: Any, int8: bool) -> None:
        self.network, self.processor = network, processor
        self.options = ONE_TILE[network.config.model_type]
        if int8 and has_int8(network.device):
            quantize(network.get_encoder("image"))

    def preprocess(self, image: Image.Image) -> Tensor:
        """A picture as the network takes it, in a batch of one."""
        square = image.resize((SIDE, SIDE), Image.Resampling.LANCZOS)
        # SmolVLM's processor would first enlarge it fourfold, to cut it into tiles.
        options = self.options | ({"do_resize": False} if self._has_own_tile_size() else {})
        return self.processor.image_processor(square, return_tensors="pt", **options).pixel_values

    @torch.no_grad()
    def run(self, pixels: Sequence[Tensor]) -> Tensor:
        """Half-precision tokens, images × tokens × width. No image depends on its batch."""
        tokens = []
        for image in pixels:
            with OneDnnMode():
                output = self.network.get_image_features(image.to(self.network.device))
            tokens.append(output.pooler_output[0].half().cpu())
        return torch.stack(tokens)

    def _has_own_tile_size(self) -> bool:
        tile = getattr(self.processor.image_processor, "max_image_size", None)
        return bool(tile and tile["longest_edge"] == SIDE)
