"""Caption images with a tuned model."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from didascalia.models.confidence import Generated, Signals
from didascalia.models.device import choose_device, gpu_batch
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import load_features
from didascalia.models.folder import Description
from didascalia.models.search.beam import Hypothesis
from didascalia.models.search.check import Check
from didascalia.models.search.decode import save_generated
from didascalia.models.search.familiarity import Familiarity
from didascalia.models.settings import EncoderSettings, SearchSettings, VlmSettings
from didascalia.models.vlm.beam import beam_search
from didascalia.models.vlm.language_model import LanguageModel, Prefix
from didascalia.models.vlm.neighbours import Neighbours, question
from didascalia.models.vlm.network import load_network, load_processor
from didascalia.models.vlm.vision import VisionEncoder
from didascalia.progress import Progress
from didascalia.settings.machine import machine

CPU_BATCH = 16  # images that are searched at once
QUESTION_TOKENS = 200  # ample for three neighbours' captions
SIMILARITY_WEIGHT = 300.0  # so 0.01 of cosine is worth 3 of log-probability
SHORTLIST = 2  # candidates that the published model is asked about
IS_IT_TRUE = 'Does this image show "{}"? Answer yes or no.'
AGREEMENT_WEIGHT = 2.0  # of the log-odds of its yes


class Features(NamedTuple):
    """What both encoders made of some images."""

    vectors: Tensor  # SigLIP's: images × channels
    tokens: Tensor  # the vision-language model's: images × tokens × width

    def split(self, size: int) -> list["Features"]:
        """In batches of `size` images."""
        return [*map(Features, self.vectors.split(size), self.tokens.split(size))]


class BothEncoders:
    """SigLIP, and the vision-language model's own."""

    def __init__(self, siglip: Encoder, vision: VisionEncoder, batch_size: int) -> None:
        self.siglip, self.vision, self.batch_size = siglip, vision, batch_size

    def preprocess(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        """A picture as each takes it."""
        return self.siglip.preprocess(image), self.vision.preprocess(image)

    def run(self, pixels: list[tuple[Tensor, Tensor]]) -> Features:
        """The features of preprocessed pictures."""
        small, large = zip(*pixels, strict=True)
        return Features(self.siglip.run(list(small))[:, 0], self.vision.run(large))


class TunedGenerator:
    """The adapter proposes captions. SigLIP and the published model help to choose one."""

    def __init__(
        self,
        folder: Path,
        vlm: VlmSettings,
        encoder: EncoderSettings,
        search: SearchSettings,
        language: str,
        device: torch.device,
        fast_gpu: bool,
    ) -> None:
        self.vlm, self.search = vlm, search
        self.network: Any = load_network(vlm.name, vlm.revision, device, fast_gpu)
        self.processor = load_processor(vlm.name, vlm.revision)
        self.model = LanguageModel(self.network, self.processor, vlm.rank, vlm.int8_language)
        self.model.adapter.load(folder)
        self.batch_size = batch_size(self.network, len(self.model.opening), search, device)
        self.neighbours, self.check = Neighbours.load(folder), Check(encoder, language, device)
        self.familiarity = Familiarity(self.neighbours.vectors)

    def __call__(self, features: Features) -> list[Generated]:
        """A caption for each image."""
        captions, progress = [], Progress("images captioned", len(features.vectors))
        for batch in features.split(self.batch_size):
            captions += self._generate(batch)
            progress.update(len(batch.vectors))
        return captions

    def in_parallel(self, features: Features, workers: int) -> list[Generated]:
        """The same captions, to the bit, with several batches under way at once."""
        captions, progress = [], Progress("images captioned", len(features.vectors))
        # Not in a `with`, which would have Ctrl-C wait for those batches.
        pool = ThreadPoolExecutor(
            workers, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),)
        )
        batches = features.split(self.batch_size)
        for number, found in enumerate(pool.map(self._generate, batches), 1):
            captions += found
            if number % workers == 0:  # in between, the rate would look too low
                progress.update(len(captions) - progress.n)
        return captions

    def _generate(self, batch: Features) -> list[Generated]:
        vectors, tokens = batch
        similar = [self.neighbours.nearest(vector, self.vlm.neighbours) for vector in vectors]
        prefixes = [*map(self.model.read, tokens, map(question, similar))]
        found = beam_search(self.model, prefixes, self.search.beam, self.search.max_length)
        texts = [self.model.decode(words) for hypotheses in found for words, _ in hypotheses]
        counts = [*map(len, found)]
        owners = vectors.repeat_interleave(torch.tensor(counts), 0)
        similarities = self.check.similarities(owners, texts).split(counts)
        familiarities = self.familiarity.of(vectors).tolist()
        return [*map(self._choose, prefixes, found, similarities, familiarities)]

    def _choose(
        self, prefix: Prefix, hypotheses: list[Hypothesis], similarities: Tensor, familiarity: float
    ) -> Generated:
        totals = torch.tensor([h.score for h in hypotheses]) + SIMILARITY_WEIGHT * similarities
        shortlist = totals.argsort(descending=True, stable=True)[:SHORTLIST].tolist()
        texts = [self.model.decode(hypotheses[row].words) for row in shortlist]
        agreements = self.model.ask(prefix, [IS_IT_TRUE.format(t.rstrip(".")) for t in texts])
        place = int((totals[shortlist] + AGREEMENT_WEIGHT * agreements).argmax())
        (words, score), similarity = hypotheses[shortlist[place]], similarities[shortlist[place]]
        # Of the whole caption, since a longer one has more ways to be wrong.
        signals = Signals(familiarity, score, agreements[place].item(), 0, similarity.item())
        return Generated(texts[place], signals, len(words) >= self.search.max_length)


def load_tuned(
    folder: Path, description: Description, language: str, siglip: Encoder
) -> tuple[BothEncoders, TunedGenerator]:
    """The two parts of a captioner that has an adapter."""
    assert description.vlm and isinstance(description.encoder, EncoderSettings)
    settings = description.vlm, description.encoder, description.search
    generator = TunedGenerator(folder, *settings, language, siglip.device, machine().fast_gpu)
    vision = VisionEncoder(generator.network, generator.processor, description.vlm.int8)
    return BothEncoders(siglip, vision, generator.batch_size), generator


def decode(
    output: Path,
    model: Path,
    images: list[Path],
    tokens: list[Path],
    vlm: VlmSettings,
    encoder: EncoderSettings,
    search: SearchSettings,
    language: str,
    fast_gpu: bool,
    workers: int = 1,
) -> None:
    """Store a caption for each of `images`, which `tokens` has in the same order."""
    generator = TunedGenerator(model, vlm, encoder, search, language, choose_device(), fast_gpu)
    (names, table), (_, image_tokens) = load_features(images), load_features(tokens)
    captions = generator.in_parallel(Features(table[:, 0], image_tokens), workers)
    accuracy = generator.check.accuracy(generator.neighbours.vectors, generator.neighbours.captions)
    save_generated(output, dict(zip(names, captions, strict=True)), accuracy)


def batch_size(network: Any, opening: int, search: SearchSettings, device: torch.device) -> int:
    """How many images are searched at once. Their prompts begin with `opening` tokens."""
    if device.type == "cpu":
        return CPU_BATCH
    config, size = network.config.get_text_config(), network.dtype.itemsize
    tokens = opening + QUESTION_TOKENS + search.beam * search.max_length
    keys_and_values = 2 * config.num_hidden_layers * config.hidden_size * size * tokens
    logits = 3 * 4 * search.beam * config.vocab_size  # three tables of float32
    return gpu_batch(device, size * network.num_parameters(), keys_and_values + logits)
