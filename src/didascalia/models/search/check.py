"""A second opinion on captions, from a network that did not write them."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from didascalia.data.text.letters import lower
from didascalia.models.encoders.settings import EncoderSettings, FeatureSettings
from didascalia.models.encoders.words import TextEncoder

SAMPLE = 32


class Check:
    """SigLIP's text tower, which puts a whole sentence in the same space as the image."""

    def __init__(self, encoder: FeatureSettings, language: str, device: torch.device) -> None:
        assert isinstance(encoder, EncoderSettings)  # see `require_text_tower`
        self.text_encoder, self.language = TextEncoder(encoder, device), language

    def similarities(self, vectors: Tensor, texts: Sequence[str]) -> Tensor:
        """The cosine of each text with its row of the images' `vectors`."""
        return torch.cosine_similarity(vectors.float().cpu(), self._encode(texts))

    def accuracy(self, vectors: Tensor, texts: Sequence[str]) -> float:
        """How often it finds the image of a training caption among a sample of them.

        That is low in a language that it does not know, and for pictures that look alike to it.
        """
        rows = torch.linspace(0, len(texts) - 1, min(SAMPLE, len(texts))).round().long()
        sentences = self._encode([texts[row] for row in rows])
        found = (sentences @ normalize(vectors[rows].float().cpu()).T).argmax(1)
        return (found == torch.arange(len(rows))).float().mean().item()

    def _encode(self, texts: Sequence[str]) -> Tensor:
        return self.text_encoder.encode([lower(text, self.language) for text in texts]).float()
