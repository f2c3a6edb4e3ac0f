"""The model of the tuned recipe."""

import math
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from didascalia.data.captions import ADDED
from didascalia.data.text.letters import base_language
from didascalia.data.text.replies import first_sentence
from didascalia.models.confidence import Generated, Signals
from didascalia.models.device import gpu_batch, own_random_numbers, repeatable
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.interface import CaptionModel, Dataset, TrainingSet
from didascalia.models.search import Hypothesis
from didascalia.models.search.check import Check
from didascalia.models.search.familiarity import Familiarity
from didascalia.models.vlm.beam import beam_search
from didascalia.models.vlm.language_model import LanguageModel, Prefix
from didascalia.models.vlm.neighbours import Neighbours, question, tidied
from didascalia.models.vlm.network import load_network
from didascalia.models.vlm.recipe import BeamSettings, TunedRecipe
from didascalia.models.vlm.train import Prompted, fit
from didascalia.models.vlm.vision import VisionEncoder

# What a model with no adapter is asked, and how its answer begins. Left to begin it, it rambles.
PROMPT, OPENING = "Write a short caption for this image.", "A photo of"
CPU_BATCH = 8  # images that are searched at once
QUESTION_TOKENS = 200  # ample for three neighbours' captions
MOST_TOKENS = 128  # a longer training caption is cut to this
SIMILARITY_WEIGHT = 300.0  # so 0.01 of cosine is worth 3 of log-probability
SHORTLIST = 2  # candidates that the published model is asked about
IS_IT_TRUE = 'Does this image show "{}"? Answer yes or no.'
AGREEMENT_WEIGHT = 2.0  # of the log-odds of its yes
# With no adapter, the longer candidates add details, which both judges like and are often false.
TOKEN_COST = 2.0


class TunedModel(CaptionModel):
    """The adapter proposes captions. SigLIP and the published model help to choose one."""

    settings: TunedRecipe

    def __init__(self, settings: TunedRecipe, language: str, device: torch.device) -> None:
        vlm = settings.vlm
        is_translated = vlm.english and base_language(language) != "en"
        super().__init__(settings, "en" if is_translated else language, device)
        self.familiarity: Familiarity | None = None
        with own_random_numbers():  # the adapter's start depends on the seed alone
            self.network = load_network(vlm.name, vlm.revision, device)
        self.model = LanguageModel(self.network, vlm.rank, vlm.int8_language)

    def own_encoders(self) -> list[Encoder]:
        vision = self.settings.vlm.vision()
        return [Encoder(vision, self.device, VisionEncoder(vision, self.network))]

    def fit(self, train: TrainingSet, dev: Dataset) -> list[list[float]]:
        """Tune the adapter on the first photographs, up to `max_pairs`. All become neighbours."""
        vlm, precision = self.settings.vlm, str(self.model.dtype).removeprefix("torch.")
        texts, vectors = tidied(train, self.language)
        self.neighbours = Neighbours(vectors, [found[0] for found in texts.values()])
        self.history = {"pairs": 0, "precision": precision}
        if not vlm.rank:
            return []
        (vision,) = self.own_encoders()
        places = {name: place for place, name in enumerate(texts)}

        def prompted(data: Dataset, most: float) -> list[Prompted]:
            captions, table = tidied(data, self.language)
            names = first_photographs(captions, most)
            paths = data.photographs(names)
            tokens = dict(zip(names, vision.encode_files([paths[n] for n in names]), strict=True))
            return [
                Prompted(
                    tokens[name],
                    question(self.neighbours.nearest(vector, vlm.neighbours, places.get(name))),
                    [self.model.encode(text)[:MOST_TOKENS] for text in captions[name]],
                )
                for name, vector in zip(captions, table, strict=True)
                if name in tokens
            ]

        examples = prompted(train, vlm.max_pairs or math.inf)
        pairs = sum(len(example.captions) for example in examples)
        settings = self.settings.training.model_copy(update={"epochs": self.settings.epochs(pairs)})
        held_out = prompted(dev, settings.dev_pairs)
        self.history["pairs"] = pairs
        with repeatable(self.device):
            return fit(self.model, examples, held_out, settings, train.seed, train.checkpoint)

    def save(self, folder: Path) -> None:
        """The adapter, as peft stores one, and the neighbours."""
        if (vlm := self.settings.vlm).rank:
            self.model.adapter.save(folder, vlm.name, vlm.revision, self.model.start_token)
        self.neighbours.save(folder)

    def load(self, folder: Path) -> None:
        if self.settings.vlm.rank:
            self.model.adapter.load(folder)
        self.neighbours = Neighbours.load(folder)
        self.familiarity = Familiarity(self.neighbours.vectors)
        self.prepare()

    def prepare(self) -> None:
        """Get ready to caption."""
        self.check = Check(self.settings.encoder, self.language, self.device)
        self.batch_size = batch_size(self.model, self.settings.search)

    def consult(self, train: Dataset, folder: Path) -> float:
        """Nothing to add: `fit` has kept the neighbours."""
        return self.check.accuracy(self.neighbours.vectors, self.neighbours.captions)

    def generate(self, images: list[Image.Image], *features: Tensor) -> list[Generated]:
        """Caption from SigLIP's features and the vision tower's tokens."""
        vectors, tokens, search = features[0][:, 0], features[1], self.settings.search
        opening = "" if self.settings.vlm.rank else OPENING
        prefixes = [
            self.model.read(t, self._question(v), opening)
            for t, v in zip(tokens, vectors, strict=True)
        ]
        found = beam_search(self.model, prefixes, search.beam, search.max_length, opening)
        texts = [self._text(words) for hypotheses in found for words, _ in hypotheses]
        counts = [*map(len, found)]
        owners = vectors.repeat_interleave(torch.tensor(counts), 0)
        similarities = self.check.similarities(owners, texts).split(counts)
        familiarities = (
            self.familiarity.of(vectors).tolist() if self.familiarity else [0] * len(found)
        )
        return [*map(self._choose, prefixes, found, similarities, familiarities)]

    def _question(self, vector: Tensor) -> str:
        vlm = self.settings.vlm
        return question(self.neighbours.nearest(vector, vlm.neighbours)) if vlm.rank else PROMPT

    def _text(self, words: list[int]) -> str:
        text = self.model.decode(words)
        return text if self.settings.vlm.rank else first_sentence(f"{text}.")

    def _choose(
        self, prefix: Prefix, hypotheses: list[Hypothesis], similarities: Tensor, familiarity: float
    ) -> Generated:
        cost = 0 if self.settings.vlm.rank else TOKEN_COST
        totals = torch.tensor([h.score - cost * len(h.words) for h in hypotheses])
        totals += SIMILARITY_WEIGHT * similarities
        totals[[not self._text(h.words) for h in hypotheses]] = -math.inf  # a blank is never right
        shortlist = totals.argsort(descending=True, stable=True)[:SHORTLIST].tolist()
        texts = [self._text(hypotheses[row].words) for row in shortlist]
        agreements = self.model.ask(prefix, [IS_IT_TRUE.format(t.rstrip(".")) for t in texts])
        place = int((totals[shortlist] + AGREEMENT_WEIGHT * agreements).argmax())
        (words, score), similarity = hypotheses[shortlist[place]], similarities[shortlist[place]]
        # The whole caption's probability, since a longer one has more ways to be wrong.
        signals = Signals(familiarity, score, agreements[place].item(), 0, similarity.item())
        return Generated(texts[place], signals, len(words) >= self.settings.search.max_length)


def first_photographs(captions: Mapping[str, list[str]], most: float) -> list[str]:
    """The first photographs, up to `most` captions. Added ones lead: they correct mistakes."""
    names = sorted(captions, key=lambda name: not name.startswith(ADDED))
    before = accumulate((len(captions[name]) for name in names), initial=0)
    return [name for name, pairs in zip(names, before, strict=False) if pairs < most]


def batch_size(model: LanguageModel, search: BeamSettings) -> int:
    """How many images are searched at once."""
    if model.device.type == "cpu":
        return CPU_BATCH
    network, tokens = model.network, len(model.opening) + QUESTION_TOKENS
    (words, width), layers = network.head.weight.shape, len(network.decoder.layers)
    tokens += search.beam * search.max_length
    keys_and_values = 2 * layers * width * model.dtype.itemsize * tokens
    logits = 3 * 4 * search.beam * words  # three tables of float32
    weights = sum(weight.nbytes for weight in network.module.parameters())
    return gpu_batch(model.device, weights, keys_and_values + logits)
