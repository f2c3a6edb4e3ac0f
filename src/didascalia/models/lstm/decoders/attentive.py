"""The `frugal` recipe's decoder: a small LSTM that sees the image at every step."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from didascalia.models.kernels import accelerate, linear
from didascalia.models.lstm.decoders.base import Batch, Decoder, State
from didascalia.models.lstm.decoders.lstm import Lstm
from didascalia.models.lstm.settings import DecoderSettings

FEATURE_DROPOUT = 0.3
CALIBRATION_IMAGES = 4096


class Attentive(Decoder):
    """Attention over the regions comes after the LSTM, so whole captions train in one pass.

    The word embeddings are the output layer too, which leaves fewer weights to learn.
    """

    supports_cuda_graphs = True
    mean: Tensor
    spread: Tensor  # the standard deviation; stored models use this name

    def __init__(self, settings: DecoderSettings, words: int, shape: tuple[int, int]) -> None:
        super().__init__()
        width, (tokens, channels) = settings.width, shape
        self.register_buffer("mean", torch.zeros(tokens, channels))
        self.register_buffer("spread", torch.ones(tokens, channels))
        self.summary = nn.Linear(2 * channels, 2 * width)
        self.regions = nn.Linear(channels, width)
        self.embedding = nn.Embedding(words, width)
        self.lstm = Lstm(width, width)
        self.query = nn.Linear(width, width)
        self.mix = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.bias = nn.Parameter(torch.zeros(words))
        self.dropout = nn.Dropout(settings.dropout)
        self.feature_dropout = nn.Dropout(FEATURE_DROPOUT)
        self.scale = width**0.5
        nn.init.normal_(self.embedding.weight, std=1 / self.scale)
        accelerate(self)

    @torch.no_grad()
    def calibrate(self, features: Tensor, counts: Tensor) -> None:
        """Standardise the features, and start the output bias at the words' frequencies."""
        std, mean = torch.std_mean(features[:CALIBRATION_IMAGES].float(), dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(std + 0.05 * std.mean() + 1e-6)  # some channels never vary
        self.bias.copy_((counts + 1).log().log_softmax(0))

    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        """Run the LSTM over whole captions, then attend from every step at once."""
        return self._logits(self._outputs(features, tokens))

    def _outputs(self, features: Tensor, tokens: Tensor) -> Tensor:
        lstm_input, output_shift, regions = self._project_image(features)
        hidden = self.lstm(self.dropout(self.embedding(tokens) * self.scale) + lstm_input[:, None])
        return self._mix(hidden, self._attend(hidden, regions), output_shift[:, None])

    def forward_packed(self, batch: Batch) -> Tensor:
        return self._logits(self._packed_outputs(batch))

    def _packed_outputs(self, batch: Batch) -> Tensor:
        lstm_input, output_shift, regions = self._project_image(batch.features)
        count, steps = batch.sizes[0], len(batch.sizes)
        # Not `index_select`: on CUDA it sums the gradients of a repeated row in any order.
        lstm_input, output_shift = (
            embedding(batch.places % count, rows) for rows in (lstm_input, output_shift)
        )
        words = self.dropout(self.embedding(batch.words) * self.scale)
        hidden = self.lstm.forward_packed(words + lstm_input, batch.sizes)
        grid = hidden.new_zeros(steps * count, hidden.shape[1]).index_copy(0, batch.places, hidden)
        attended = self._attend(grid.unflatten(0, (steps, count)).transpose(0, 1), regions)
        attended = attended.transpose(0, 1).flatten(0, 1).index_select(0, batch.places)
        return self._mix(hidden, attended, output_shift)

    def word_table(self) -> Tensor:
        return self.lstm.gates(self.embedding.weight * self.scale)

    def begin(self, features: Tensor) -> tuple[State, State]:
        """Project the image once, and start from a zero state."""
        lstm_input, output_shift, regions = self._project_image(features)
        gates = linear(lstm_input, self.lstm.layer.weight_ih_l0)
        return (gates, output_shift, regions), (torch.zeros_like(lstm_input)[:, None],) * 2

    def step(self, words: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        """One LSTM step, then attention over the regions."""
        outputs, state = self._step_outputs(words, image, state)
        return self._logits(outputs), state

    def _step_outputs(self, words: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        gates, output_shift, regions = image
        hidden, cell = self.lstm.step(words + gates[:, None], *state)
        attended = self._attend(hidden, regions)
        return self._mix(hidden, attended, output_shift[:, None]), (hidden, cell)

    def _project_image(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What the image adds before and after the LSTM, and the regions to attend to."""
        features = (features - self.mean) / self.spread
        whole = torch.cat([features[:, 0], features.mean(1)], dim=1)
        summary = self.dropout(self.summary(self.feature_dropout(whole)))
        lstm_input, output_shift = summary.chunk(2, dim=1)
        return lstm_input, output_shift, self.regions(self.feature_dropout(features))

    def _attend(self, hidden: Tensor, regions: Tensor) -> Tensor:
        return (self.query(hidden) @ regions.mT / self.scale).softmax(-1) @ regions

    def _mix(self, hidden: Tensor, attended: Tensor, output_shift: Tensor) -> Tensor:
        mixed = self.mix(self.dropout(torch.cat([hidden, attended], dim=-1)))
        return self.dropout(self.norm(mixed + output_shift))

    def _logits(self, outputs: Tensor) -> Tensor:
        return linear(outputs, self.embedding.weight, self.bias)
