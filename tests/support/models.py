"""Small decoders and pairs with random contents."""

import numpy as np
import torch

from didascalia.data.text.vocabulary import MARKS, Vocabulary
from didascalia.models.decoders.model import Model
from didascalia.models.settings import DecoderSettings
from didascalia.models.training.pairs import Pairs

KINDS = ["show-and-tell", "attentive"]
SHAPE = (5, 12)


def random_model(kind, words=20, seed=0, dropout=0.0):
    torch.manual_seed(seed)
    vocabulary = Vocabulary([*MARKS, *(f"w{n}" for n in range(words - len(MARKS)))], "en")
    return Model.new(DecoderSettings(kind=kind, width=16, dropout=dropout), vocabulary, SHAPE)


def random_pairs(count=40, words=20, seed=0):
    random = np.random.default_rng(seed)
    features = torch.from_numpy(random.normal(size=(count, *SHAPE))).half()
    captions = [random.integers(3, words, random.integers(1, 12)).tolist() for _ in range(count)]
    return Pairs(features, range(count), captions), captions
