"""What the pipeline needs from an image encoder."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor, nn

from didascalia.models.encoders.settings import FeatureSettings


class ImageEncoder(nn.Module, ABC):
    """A frozen network that sees each photograph once. It is built as `ImageEncoder(settings)`."""

    Settings: Any = FeatureSettings
    weights_file: Path | None = None  # if set, its digest identifies the weights
    batch_size: int | None = None  # by default, what suits the device

    @abstractmethod
    def preprocess(self, image: Image.Image) -> Tensor:
        """An upright RGB picture as a tensor, of the same shape for all. Threads call this."""

    @abstractmethod
    def forward(self, pixels: Tensor) -> Tensor:
        """Images × regions × channels, where region 0 stands for the whole picture."""
