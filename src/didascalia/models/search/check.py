"""A second opinion on captions, from a network that did not write them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from didascalia.data.text.tokens import lower_i
from didascalia.models.encoders.words import TextEncoder
from didascalia.models.settings import EncoderSettings


class Check:
    """SigLIP's text tower, which puts a whole sentence in the same space as the image."""

    def __init__(self, encoder: EncoderSettings, language: str, device: torch.device) -> None:
        self.text_encoder, self.language = TextEncoder(encoder, device), language

    def similarities(self, vectors: Tensor, texts: Sequence[str]) -> Tensor:
        """The cosine of each text with its row of the images' `vectors`."""
        lowered = [lower_i(text, self.language).lower() for text in texts]
        sentences = self.text_encoder.encode(lowered).float()
        return torch.cosine_similarity(vectors.float().cpu(), sentences)
