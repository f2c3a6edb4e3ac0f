"""Whether the text tower knows a language well enough for its word vectors to help."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from didascalia.models.lstm.pairs import Pairs

MOST_PAIRS = 2000


def alignment(word_vectors: Tensor, dev: Pairs) -> float:
    """How often a caption's words are more like its own image than like another. Chance is 0.5."""
    chosen = np.linspace(0, len(dev) - 1, min(MOST_PAIRS, len(dev))).round().astype(int)
    captions = torch.stack([word_vectors[dev.words(pair)].sum(0) for pair in chosen])
    rows, columns = torch.from_numpy(dev.images[chosen]).unique(return_inverse=True)
    images = dev.features[:, 0].cpu()[rows].float()
    similarity = (captions - captions.mean(0)) @ normalize(images - images.mean(0)).T
    beaten = similarity < similarity.gather(1, columns[:, None])
    return beaten.sum().item() / (len(chosen) * max(1, len(rows) - 1))
