"""A whole model, as a plug-in: `model: {kind: retrieval:Retrieval}`."""

import json

import torch
from pydantic import PositiveInt
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize

from didascalia import CaptionModel


class Retrieval(CaptionModel):
    """Among the most similar training photographs' captions, the one that shares the most words."""

    class Settings(CaptionModel.Settings):
        neighbours: PositiveInt = 5

    def fit(self, train, dev):
        self.vectors = normalize(torch.stack([example.features[0] for example in train]))
        self.captions = [example.captions for example in train]

    def save(self, folder):
        save_file({"vectors": self.vectors}, folder / "vectors.safetensors")
        (folder / "captions.json").write_text(json.dumps(self.captions))

    def load(self, folder):
        self.vectors = load_file(folder / "vectors.safetensors")["vectors"]
        self.captions = json.loads((folder / "captions.json").read_text())

    def generate(self, images, features):
        ranked = (features[:, 0] @ self.vectors.T).argsort(descending=True, stable=True)
        nearest = ranked[:, : self.settings.neighbours].tolist()
        return [most_typical([c for row in rows for c in self.captions[row]]) for rows in nearest]


def most_typical(captions):
    words = [set(caption.lower().split()) for caption in captions]
    overlaps = [sum(len(one & other) / len(one | other) for other in words) for one in words]
    return captions[overlaps.index(max(overlaps))]
