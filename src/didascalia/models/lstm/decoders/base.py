"""What training and search need from a decoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from didascalia.data.text.vocabulary import END
from didascalia.errors import DidascaliaError
from didascalia.models.lstm.settings import DecoderSettings

# What a decoder keeps during a search. Every tensor has one row per image.
State = tuple[Tensor, ...]
IGNORED = -100  # the target of a padding token


@dataclass
class Batch:
    """Captions packed step by step, longest first: all first tokens, all second tokens, ..."""

    features: Tensor  # captions × regions × channels
    words: Tensor  # what each step reads
    targets: Tensor  # what it should predict
    places: Tensor  # where each token would lie in a flattened steps × captions grid
    sizes: list[int]  # how many captions reach each step


class Decoder(nn.Module, ABC):
    """A network that predicts a caption's next token. Only `forward` is required.

    It is built as `Decoder(settings, vocabulary_size, (regions, channels))`.
    """

    Settings: Any = DecoderSettings
    supports_cuda_graphs = False  # whether an update may be captured once, in bfloat16

    @abstractmethod
    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        """Each step's logits for the token after it: captions × steps × vocabulary.

        `features` are captions × regions × channels. `tokens` are captions × steps, begin with
        the start token, and are padded on the right. A step must not see the later ones.
        """

    def calibrate(self, features: Tensor, counts: Tensor) -> None:
        """See the training images' features and each token's count once, before training."""

    def use_word_vectors(self, vectors: Tensor) -> None:
        """Take the text tower's vector of each token, if the settings ask for them."""

    def similarities(self, features: Tensor) -> Tensor | None:
        """Images × vocabulary: each word's similarity to the image, for the confidence."""
        return None

    def begin(self, features: Tensor) -> tuple[State, State]:
        """For a search: what stays the same for an image, and the state before the start token."""
        return (features,), (features.new_zeros(len(features), 1, 0, dtype=torch.long),)

    def step(self, tokens: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        """The logits after `tokens`, and the next state. By default, `forward` starts afresh.

        `tokens` are images × hypotheses, and the logits and the state begin with those sizes.
        """
        prefixes = torch.cat([state[0], tokens[..., None]], dim=-1)
        logits = self(image[0].repeat_interleave(tokens.shape[1], 0), prefixes.flatten(0, 1))
        return logits[:, -1].unflatten(0, tokens.shape), (prefixes,)

    def word_table(self) -> Tensor | None:
        """A row for each token, which a search works out once and gives `step` in its place."""
        return None

    def forward_packed(self, batch: Batch) -> Tensor:
        """The logits for each of `batch.targets`. An override can skip the padding."""
        tokens = batch.words.new_full((len(batch.sizes), batch.sizes[0]), END)
        tokens = tokens.put_(batch.places, batch.words).T.contiguous()
        logits = self(batch.features, tokens)
        if logits.shape[:-1] != tokens.shape:
            raise DidascaliaError(
                f"{type(self).__name__}.forward gave logits of shape {[*logits.shape]} for tokens "
                f"of shape {[*tokens.shape]}. Have it give captions × steps × vocabulary."
            )
        return logits.transpose(0, 1).flatten(0, 1).index_select(0, batch.places)
