"""Show and Tell (Vinyals et al. 2015), with the defaults of im2txt that the paper took."""

import torch
from torch import Tensor, nn

from didascalia.models.kernels import accelerate
from didascalia.models.lstm.decoders.base import Batch, Decoder, State
from didascalia.models.lstm.decoders.lstm import Lstm
from didascalia.models.lstm.settings import DecoderSettings


class ShowAndTell(Decoder):
    """The image is the LSTM's first input, and is never seen again."""

    supports_cuda_graphs = True

    def __init__(self, settings: DecoderSettings, words: int, shape: tuple[int, int]) -> None:
        super().__init__()
        width = settings.width
        self.image = nn.Linear(shape[1], width, bias=False)
        self.embedding = nn.Embedding(words, width)
        self.lstm = Lstm(width, width)
        self.output = nn.Linear(width, words)
        self.dropout = nn.Dropout(settings.dropout)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.08, 0.08)
        nn.init.zeros_(self.output.bias)
        self.lstm.reset_bias()
        accelerate(self)

    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        """Run the LSTM over the image and then the words."""
        inputs = torch.cat([self.image(features[:, :1]), self.embedding(tokens)], dim=1)
        return self.output(self.dropout(self.lstm(self.dropout(inputs))[:, 1:]))

    # The rest is the same network, arranged for speed in training and in the search.

    def forward_packed(self, batch: Batch) -> Tensor:
        count = batch.sizes[0]
        inputs = torch.cat([self.image(batch.features[:, 0]), self.embedding(batch.words)])
        hidden = self.lstm.forward_packed(self.dropout(inputs), [count, *batch.sizes])
        return self.output(self.dropout(hidden[count:]))

    def word_table(self) -> Tensor:
        return self.lstm.gates(self.embedding.weight)

    def begin(self, features: Tensor) -> tuple[State, State]:
        """Take the step that reads the image."""
        image = self.image(features[:, :1])
        return (), self.lstm.step(self.lstm.gates(image), *[torch.zeros_like(image)] * 2)

    def step(self, words: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        hidden, cell = self.lstm.step(words, *state)
        return self.output(hidden), (hidden, cell)
