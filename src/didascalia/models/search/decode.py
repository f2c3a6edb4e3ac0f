"""Caption images from their features."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from didascalia.data.captions import Caption, write_captions
from didascalia.data.text.vocabulary import UNKNOWN
from didascalia.models.confidence import Generated, Signals
from didascalia.models.decoders.model import Model
from didascalia.models.device import choose_device
from didascalia.models.encoders.features import encoder_weights, load_features
from didascalia.models.folder import SIGNALS
from didascalia.models.search.beam import BeamSearch, Hypothesis
from didascalia.models.search.check import Check
from didascalia.models.search.consensus import Consensus, Examples
from didascalia.models.search.constraints import Constraints
from didascalia.models.search.familiarity import Familiarity
from didascalia.models.settings import EncoderSettings, FeatureSettings, SearchSettings
from didascalia.models.training.pairs import Pairs
from didascalia.progress import Progress
from didascalia.storage.files import write_json

HYPOTHESES = {"cpu": 512, "cuda": 4096}  # searched at once
CANDIDATES = 4  # for consensus to choose from, for each place in the beam


class CaptionGenerator:
    """A model and its way of searching, as the pipeline and `Captioner` both use them."""

    min_batch_size = 32  # the search is slow on few images

    def __init__(
        self,
        model: Model,
        settings: SearchSettings,
        examples: Examples | None,
        familiarity: Familiarity | None = None,
        encoder: FeatureSettings | None = None,
        constraints: Constraints | None = None,
    ) -> None:
        self.vocabulary, self.device = model.vocabulary, next(model.decoder.parameters()).device
        self.familiarity, self.consensus = familiarity, None
        if examples and settings.consensus:
            self.consensus = Consensus(examples, self.vocabulary, settings)
        if examples and settings.constrained:
            constraints = Constraints.of(examples, self.vocabulary)
        constrain = constraints.to(self.device).apply if constraints else None
        self.check = None
        if isinstance(encoder, EncoderSettings) and settings.check:
            self.check = Check(encoder, self.vocabulary.language, self.device)
        keep = CANDIDATES * settings.beam if self.consensus else 1
        banned = [] if settings.allow_unknown else [UNKNOWN]
        self.search = BeamSearch(
            model.decoder, settings.beam, settings.max_length, keep, banned, constrain
        )
        self.batch_size = max(1, HYPOTHESES[self.device.type] // settings.beam)

    def __call__(self, features: Tensor) -> list[Generated]:
        """A caption for each image's features."""
        captions, progress = [], Progress("images captioned", len(features))
        for batch in features.split(self.batch_size):
            captions += self._generate(batch.to(self.device).float())
            progress.update(len(batch))
        return captions

    @torch.no_grad()
    def _generate(self, features: Tensor) -> list[Generated]:
        known = self.search.decoder.similarities(features)
        similarities = (
            torch.zeros(len(features), len(self.vocabulary)) if known is None else known.cpu()
        )
        familiar = (
            self.familiarity.of(features[:, 0]) if self.familiarity else torch.zeros(len(features))
        )
        chosen, captions = self._choose(features), []
        texts = [self.vocabulary.decode(hypothesis.words) for hypothesis, _ in chosen]
        checked = self.check.similarities(features[:, 0], texts) if self.check else None
        for number, ((words, score), agreement) in enumerate(chosen):
            signals = Signals(
                familiarity=familiar[number].item(),
                log_prob=score / (len(words) + 1),
                agreement=agreement,
                word_similarity=similarities[number, words].mean().item(),
                similarity=0 if checked is None else checked[number].item(),
            )
            is_cut = len(words) >= self.search.max_length
            captions.append(Generated(texts[number], signals, is_cut))
        return captions

    def _choose(self, features: Tensor) -> list[tuple[Hypothesis, float]]:
        """Each image's best hypothesis, and its agreement with what consensus expects."""
        if not self.consensus:
            return [(found[0], 0.0) for found in self.search(features)]
        expected = [self.consensus.expect(image[0]) for image in features]
        logit_bias = torch.stack([*map(self.consensus.logit_bias, expected)]).to(self.device)
        best = map(self.consensus.choose, expected, self.search(features, logit_bias))
        pairs = zip(best, expected, strict=True)
        return [
            (found, self.consensus.agreements(grams, [found.words]).item())
            for found, grams in pairs
        ]


def decode(
    output: Path,
    model: Path,
    images: list[Path],
    search: SearchSettings,
    captions: list[Path],
    features: list[Path],
    encoder: FeatureSettings | None = None,
) -> None:
    """Store a caption for each of `images`. `captions` and `features` are the training pairs."""
    encoder_weights([*images, *features])
    loaded, examples = Model.load(model, choose_device()), None
    pairs = Pairs.read(captions, features, loaded.vocabulary, torch.device("cpu"))
    if search.needs_examples():
        examples = Examples.of(pairs)
        examples.save(output)
    familiarity = Familiarity(pairs.features[:, 0])
    familiarity.save(output)
    names, table = load_features(images)
    generator = CaptionGenerator(loaded, search, examples, familiarity, encoder)
    accuracy = None
    if generator.check:
        firsts = np.unique(pairs.images, return_index=True)[1]
        texts = [loaded.vocabulary.decode(pairs.words(pair).tolist()) for pair in firsts]
        accuracy = generator.check.accuracy(pairs.features[pairs.images[firsts], 0], texts)
    save_generated(output, dict(zip(names, generator(table), strict=True)), accuracy)


def save_generated(output: Path, written: dict[str, Generated], accuracy: float | None) -> None:
    """Store each image's caption, the signals of its confidence, and the check's `accuracy`."""
    write_captions(
        output, (Caption(n, n, caption.text, human=False) for n, caption in written.items())
    )
    signals = {name: caption.signals for name, caption in written.items()}
    cut = [name for name, caption in written.items() if caption.is_cut]
    write_json(output / SIGNALS, {"signals": signals, "cut": cut, "check_accuracy": accuracy})
