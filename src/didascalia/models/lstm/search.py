"""A recipe's search: beam search, with its constraints and consensus."""

import torch
from torch import Tensor

from didascalia.data.text.vocabulary import UNKNOWN
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.consensus import Consensus, Examples
from didascalia.models.lstm.constraints import Constraints
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.settings import SearchSettings
from didascalia.models.search import Hypothesis

CANDIDATES = 4  # for consensus to choose from, for each place in the beam


class Search:
    """Consensus needs the `examples`. The constraints come from them too, unless they are given."""

    def __init__(
        self,
        network: Network,
        settings: SearchSettings,
        examples: Examples | None = None,
        constraints: Constraints | None = None,
    ) -> None:
        self.device, self.consensus = next(network.decoder.parameters()).device, None
        if examples and settings.consensus:
            self.consensus = Consensus(examples, network.vocabulary, settings)
        if examples and settings.constrained:
            constraints = Constraints.of(examples, network.vocabulary)
        constrain = constraints.to(self.device).apply if constraints else None
        keep = CANDIDATES * settings.beam if self.consensus else 1
        banned = [] if settings.allow_unknown else [UNKNOWN]
        self.beam = BeamSearch(
            network.decoder, settings.beam, settings.max_length, keep, banned, constrain
        )

    def __call__(self, features: Tensor) -> list[tuple[Hypothesis, float]]:
        """Each image's best hypothesis, and its agreement with what consensus expects."""
        if not self.consensus:
            return [(found[0], 0.0) for found in self.beam(features)]
        expected = [self.consensus.expect(image[0]) for image in features]
        logit_bias = torch.stack([*map(self.consensus.logit_bias, expected)]).to(self.device)
        best = map(self.consensus.choose, expected, self.beam(features, logit_bias))
        return [
            (found, self.consensus.agreements(grams, [found.words]).item())
            for found, grams in zip(best, expected, strict=True)
        ]
