"""What training and search need from a decoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

# What a decoder keeps during a search. Every tensor has one row per image.
State = tuple[Tensor, ...]
IGNORED = -100  # the target of a padding token


@dataclass
class Batch:
    """Captions packed step by step, longest first: all first tokens, all second tokens, ..."""

    features: Tensor  # captions × tokens × channels
    words: Tensor  # what each step reads
    targets: Tensor  # what it should predict
    places: Tensor  # where each token would lie in a flattened steps × captions grid
    sizes: list[int]  # how many captions reach each step


class Decoder(nn.Module, ABC):
    """A network that predicts a caption's next word, in whole batches or step by step."""

    embedding: nn.Embedding

    def calibrate(self, features: Tensor, counts: Tensor) -> None:
        """See the training images' features and each word's count once, before training."""

    def similarities(self, features: Tensor) -> Tensor:
        """Each image's similarity to each word, where the decoder knows of any."""
        return features.new_zeros(len(features), self.embedding.num_embeddings)

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The logits for each of `batch.targets`."""

    @abstractmethod
    def word_table(self) -> Tensor:
        """Each word's contribution to a step, which a search works out once."""

    @abstractmethod
    def begin(self, features: Tensor) -> tuple[State, State]:
        """What stays the same for an image, and the state before the start mark."""

    @abstractmethod
    def step(self, words: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        """The next word's logits and the next state, given rows of `word_table`.

        `words`, `state` and the results are of shape images × hypotheses × width.
        """
