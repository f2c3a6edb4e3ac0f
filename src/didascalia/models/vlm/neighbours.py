"""What people wrote about the training photographs that are most like a given one."""

import re
from collections.abc import Sequence
from pathlib import Path

import regex
from torch import Tensor
from torch.nn.functional import normalize

from didascalia.data.captions import texts_by_image
from didascalia.data.text.letters import capitalised
from didascalia.models.interface import Dataset
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.models.vlm.recipe import NEIGHBOUR_CAPTIONS, NEIGHBOURS
from didascalia.storage.files import read_json, write_json

LONGEST = 200  # characters of a neighbour's caption that go into a prompt


class Neighbours:
    """A vector and a caption for each training photograph."""

    def __init__(self, vectors: Tensor, captions: Sequence[str]) -> None:
        self.vectors, self.captions = vectors, captions
        self.mean = vectors.float().mean(0)
        self.directions = normalize(vectors.float() - self.mean)

    def nearest(self, vector: Tensor, count: int, without: int | None = None) -> list[str]:
        """The captions of the most similar ones. A training photograph goes `without` its own."""
        similarity = self.directions @ normalize(vector.float().cpu() - self.mean, dim=0)
        rows = similarity.topk(min(count + 1, len(similarity))).indices.tolist()
        return [self.captions[row] for row in rows if row != without][:count]

    def save(self, folder: Path) -> None:
        """Write them into a job's folder."""
        save_tensors(folder / NEIGHBOURS, {"vectors": self.vectors})
        write_json(folder / NEIGHBOUR_CAPTIONS, self.captions)

    @classmethod
    def load(cls, folder: Path) -> "Neighbours":
        """Read them from a model's folder."""
        vectors = load_tensors(folder / NEIGHBOURS)["vectors"]
        return cls(vectors, read_json(folder / NEIGHBOUR_CAPTIONS))


def question(captions: Sequence[str]) -> str:
    """The prompt's text. Stored adapters depend on these words."""
    if not captions:
        return "Caption."
    return f"Similar: {' '.join(caption[:LONGEST] for caption in captions)} Caption."


def tidied(data: Dataset, language: str) -> tuple[dict[str, list[str]], Tensor]:
    """The tidied captions of each image, and in that order the images' vectors."""
    (rows, table), texts = data.encoded, texts_by_image(data.pairs)
    captions = {image: [tidy(text, language) for text in found] for image, found in texts.items()}
    return captions, table[[rows[image] for image in texts], 0]


def tidy(caption: str, language: str = "en") -> str:
    """Add a capital and a full stop, and close up punctuation, or the model learns the mess."""
    text = re.sub(r" ([,.])(?= |$)", r"\1", " ".join(caption.split()))
    is_open = regex.search(r"[\p{Latin}\p{Cyrillic}\p{Greek}]\p{M}*$", text)
    return capitalised(text, language) + ("." if is_open else "")
