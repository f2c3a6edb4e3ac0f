"""The `frugal` recipe's decoder: a small LSTM that sees the image at every step."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from didascalia.decoders.base import Batch, Decoder, State
from didascalia.decoders.dropout import Dropout
from didascalia.decoders.lstm import Lstm
from didascalia.decoders.settings import DecoderSettings
from didascalia.kernels import Linear, linear

FEATURE_DROPOUT = 0.3
CALIBRATION_IMAGES = 4096


class Attentive(Decoder):
    """Attention over the regions comes after the LSTM, so whole captions train in one pass.

    The word embeddings are the output layer too, which halves what few pairs must teach.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, settings: DecoderSettings, words: int, shape: tuple[int, int]) -> None:
        super().__init__()
        width, (tokens, channels) = settings.width, shape
        self.register_buffer("mean", torch.zeros(tokens, channels))
        self.register_buffer("spread", torch.ones(tokens, channels))
        self.summary = Linear(2 * channels, 2 * width)
        self.regions = Linear(channels, width)
        self.embedding = nn.Embedding(words, width)
        self.lstm = Lstm(width, width)
        self.query = Linear(width, width)
        self.mix = Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.bias = nn.Parameter(torch.zeros(words))
        self.dropout, self.feature_dropout = Dropout(settings.dropout), Dropout(FEATURE_DROPOUT)
        self.scale = width**0.5
        nn.init.normal_(self.embedding.weight, std=1 / self.scale)

    @torch.no_grad()
    def calibrate(self, features: Tensor, counts: Tensor) -> None:
        spread, mean = torch.std_mean(features[:CALIBRATION_IMAGES].float(), dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread + 0.05 * spread.mean() + 1e-6)  # some channels never vary
        self.bias.copy_((counts + 1).log().log_softmax(0))

    def forward(self, batch: Batch) -> Tensor:
        before, after, regions = self._see(batch.features)
        count, steps = batch.sizes[0], len(batch.sizes)
        # Not `index_select`: on CUDA it sums the gradients of a repeated row in any order.
        before, after = (embedding(batch.places % count, each) for each in (before, after))
        words = self.dropout(self.embedding(batch.words) * self.scale)
        hidden = self.lstm(words + before, batch.sizes)
        grid = hidden.new_zeros(steps * count, hidden.shape[1]).index_copy(0, batch.places, hidden)
        seen = self._attend(grid.unflatten(0, (steps, count)).transpose(0, 1), regions)
        seen = seen.transpose(0, 1).flatten(0, 1).index_select(0, batch.places)
        return self._predict(hidden, seen, after)

    def word_table(self) -> Tensor:
        return self.lstm.gates(self.embedding.weight * self.scale)

    def begin(self, features: Tensor) -> tuple[State, State]:
        before, after, regions = self._see(features)
        gates = linear(before, self.lstm.layer.weight_ih_l0)
        return (gates, after, regions), (torch.zeros_like(before)[:, None],) * 2

    def step(self, words: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        gates, after, regions = image
        hidden, cell = self.lstm.step(words + gates[:, None], *state)
        return self._predict(hidden, self._attend(hidden, regions), after[:, None]), (hidden, cell)

    def _see(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What the image adds before and after the LSTM, and the regions to attend to."""
        features = (features - self.mean) / self.spread
        whole = torch.cat([features[:, 0], features.mean(1)], dim=1)
        before, after = self.dropout(self.summary(self.feature_dropout(whole))).chunk(2, dim=1)
        return before, after, self.regions(self.feature_dropout(features))

    def _attend(self, hidden: Tensor, regions: Tensor) -> Tensor:
        return (self.query(hidden) @ regions.mT / self.scale).softmax(-1) @ regions

    def _predict(self, hidden: Tensor, seen: Tensor, after: Tensor) -> Tensor:
        mixed = self.norm(self.mix(self.dropout(torch.cat([hidden, seen], dim=-1))) + after)
        return linear(self.dropout(mixed), self.embedding.weight, self.bias)
