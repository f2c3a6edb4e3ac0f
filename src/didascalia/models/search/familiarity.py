"""How like its training images an image is."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

MOST_IMAGES, NEAREST = 2048, 5


class Familiarity:
    """Holds the vectors of an even sample of the training images."""

    def __init__(self, vectors: Tensor) -> None:
        chosen = torch.linspace(0, len(vectors) - 1, min(MOST_IMAGES, len(vectors))).round()
        self.vectors = vectors[chosen.long()]
        self.mean = self.vectors.float().mean(0)
        self.directions = normalize(self.vectors.float() - self.mean)

    def of(self, vectors: Tensor) -> Tensor:
        """Each image's mean cosine with its nearest training images."""
        similarity = normalize(vectors.float().cpu() - self.mean) @ self.directions.T
        return similarity.topk(min(NEAREST, len(self.vectors))).values.mean(1)
