"""A Transformer decoder, as a plug-in: `decoder: {kind: transformer:Transformer}`."""

import torch
from pydantic import Field
from torch import nn
from torch.nn.functional import scaled_dot_product_attention

from didascalia import Decoder, accelerate

MAX_LENGTH = 128  # after this, positions repeat


class Transformer(Decoder):
    """Each layer attends to the image's regions and to the tokens so far, in one softmax."""

    class Settings(Decoder.Settings):
        width: int = Field(192, ge=32, multiple_of=32)  # each head takes 32
        dropout: float = Field(0.2, ge=0, lt=1)
        layers: int = Field(2, ge=1)

    def __init__(self, settings, vocabulary_size, feature_shape):
        super().__init__()
        width, channels = settings.width, feature_shape[1]
        self.register_buffer("mean", torch.zeros(feature_shape))
        self.register_buffer("std", torch.ones(feature_shape))
        self.regions = nn.Sequential(nn.Dropout(0.3), nn.Linear(channels, width))
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.positions = nn.Embedding(MAX_LENGTH, width)
        self.layers = nn.ModuleList(Layer(width, settings.dropout) for _ in range(settings.layers))
        self.dropout, self.norm = nn.Dropout(settings.dropout), nn.LayerNorm(width)
        self.output, self.scale = nn.Linear(width, vocabulary_size), width**0.5
        self.output.weight = nn.init.normal_(self.embedding.weight, std=1 / self.scale)
        accelerate(self)  # optional: quicker linear layers and dropout on a CPU

    def calibrate(self, features, counts):
        """Standardise the features, and start the output at the words' frequencies."""
        std, mean = torch.std_mean(features[:4096].float(), dim=0)
        self.mean.copy_(mean)
        self.std.copy_(std + 0.05 * std.mean())
        self.output.bias.data.copy_((counts + 1).log().log_softmax(0))

    def forward(self, features, tokens):
        """captions × regions × channels and captions × steps give captions × steps × vocabulary."""
        return self._run(tokens, *self._read_image(features))[0]

    # These two are optional. They keep each layer's keys and values, which speeds up the search.

    def begin(self, features):
        whole, memory = self._read_image(features[:, None])
        return (whole,), memory

    def step(self, tokens, image, state):
        logits, state = self._run(tokens[..., None], image[0], state)
        return logits[..., 0, :], state

    def _read_image(self, features):
        """The whole picture's vector, and each layer's keys and values of the regions."""
        regions = self.regions((features - self.mean) / self.std)
        return regions[..., :1, :], tuple(layer.key_value(regions) for layer in self.layers)

    def _run(self, tokens, whole, memory):
        """The logits after `tokens`, which follow what is in `memory`, and the longer memory."""
        start = memory[0].shape[-2] - len(self.mean)
        places = torch.arange(start, start + tokens.shape[-1], device=tokens.device)
        hidden = self.embedding(tokens) * self.scale + self.positions(places % MAX_LENGTH)
        hidden, longer = self.dropout(hidden + whole), []
        for layer, past in zip(self.layers, memory, strict=True):
            hidden, keys_values = layer(hidden, past)
            longer.append(keys_values)
        return self.output(self.dropout(self.norm(hidden))), tuple(longer)


class Layer(nn.Module):
    def __init__(self, width, dropout):
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, hidden, past):
        normed = self.norm(hidden)
        memory = torch.cat([past, self.key_value(normed)], dim=-2)
        parts = self.query(normed), *memory.chunk(2, dim=-1)
        heads = (part.unflatten(-1, (-1, 32)).transpose(-2, -3) for part in parts)
        seen = hidden.new_ones(hidden.shape[-2], memory.shape[-2], dtype=torch.bool)
        attended = scaled_dot_product_attention(*heads, seen.tril(past.shape[-2]))
        hidden = hidden + self.dropout(self.mix(attended.transpose(-2, -3).flatten(-2)))
        return hidden + self.dropout(self.feed_forward(hidden)), memory
