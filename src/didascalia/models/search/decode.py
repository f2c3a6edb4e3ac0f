"""Caption images from their features."""

from pathlib import Path

import torch
from torch import Tensor

from didascalia.data.corpus.captions import Caption, write_captions
from didascalia.data.text.vocabulary import UNKNOWN
from didascalia.models.decoders.model import Model
from didascalia.models.device import choose_device
from didascalia.models.encoders.features import encoder_weights, load_features
from didascalia.models.search.beam import BeamSearch, Hypothesis
from didascalia.models.search.consensus import Consensus, Examples
from didascalia.models.settings import SearchSettings
from didascalia.models.training.pairs import Pairs
from didascalia.utils.progress import Progress

HYPOTHESES = {"cpu": 512, "cuda": 4096}  # searched at once
CANDIDATES = 4  # for consensus to choose from, for each place in the beam


class CaptionGenerator:
    """A model and its way of searching, as the pipeline and `Captioner` both use them."""

    def __init__(self, model: Model, settings: SearchSettings, examples: Examples | None) -> None:
        self.vocabulary, self.device = model.vocabulary, model.decoder.embedding.weight.device
        self.consensus = Consensus(examples, model.vocabulary) if examples else None
        keep = CANDIDATES * settings.beam if examples else 1
        banned = [] if settings.allow_unknown else [UNKNOWN]
        self.search = BeamSearch(model.decoder, settings.beam, settings.max_length, keep, banned)
        self.batch_size = max(1, HYPOTHESES[self.device.type] // settings.beam)

    def __call__(self, features: Tensor) -> list[str]:
        """A caption for each image's features."""
        captions, progress = [], Progress("images captioned", len(features))
        for batch in features.split(self.batch_size):
            captions += [self.vocabulary.decode(best.words) for best in self._best(batch)]
            progress.update(len(batch))
        return captions

    def _best(self, batch: Tensor) -> list[Hypothesis]:
        features = batch.to(self.device).float()
        if not self.consensus:
            return [found[0] for found in self.search(features)]
        expected = [self.consensus.expect(image[0]) for image in batch]
        logit_bias = torch.stack([*map(self.consensus.logit_bias, expected)]).to(self.device)
        return [*map(self.consensus.choose, expected, self.search(features, logit_bias))]


def decode(
    output: Path,
    model: Path,
    images: list[Path],
    search: SearchSettings,
    captions: list[Path],
    features: list[Path],
) -> None:
    """`captions` and `features` are the training pairs, which only consensus looks at."""
    encoder_weights([*images, *features])
    loaded, examples = Model.load(model, choose_device()), None
    if search.consensus:
        examples = Examples.of(
            Pairs.read(captions, features, loaded.vocabulary, torch.device("cpu"))
        )
        examples.save(output)
    names, table = load_features(images)
    written = zip(names, CaptionGenerator(loaded, search, examples)(table), strict=True)
    write_captions(output, (Caption(name, name, text, human=False) for name, text in written))
