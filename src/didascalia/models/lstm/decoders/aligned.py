"""The `aligned` recipe's decoder, which knows what its words look like before it is trained."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from didascalia.models.kernels import accelerate, linear
from didascalia.models.lstm.decoders.attentive import Attentive
from didascalia.models.lstm.decoders.base import Batch, State
from didascalia.models.lstm.settings import DecoderSettings

SIMILARITY_SCALE = 14.0  # logits for a cosine of 1, at the start and with the step's gate open


class Aligned(Attentive):
    """The attentive decoder, with each word's similarity to the image added to its logit.

    One gate learns at which steps that counts, and another for which words. Until it is given
    word vectors, every similarity is zero.
    """

    word_vectors: Tensor

    def __init__(self, settings: DecoderSettings, words: int, shape: tuple[int, int]) -> None:
        super().__init__(settings, words, shape)
        self.register_buffer("word_vectors", torch.zeros(words, shape[1]))
        self.step_gate = nn.Linear(settings.width, 1)
        self.word_gate = nn.Parameter(torch.zeros(words))
        accelerate(self)

    @torch.no_grad()
    def use_word_vectors(self, vectors: Tensor) -> None:
        """Take a vector for each word, and start the embeddings at their principal components."""
        self.word_vectors.copy_(vectors)
        table, known = self.embedding.weight, self.word_vectors.any(1)
        rows = vectors.cpu()[known.cpu()]
        components = rows @ torch.linalg.svd(rows, full_matrices=False).Vh[: table.shape[1]].T
        components *= table.std().item() / components.std()
        table[known, : components.shape[1]] = components.to(table.device)

    def similarities(self, features: Tensor) -> Tensor:
        """The cosine of each image with each word."""
        return linear(normalize(features[:, 0] - self.mean[0]), self.word_vectors)

    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        """The attentive decoder's logits, with the gated similarities."""
        return self._with_bonus(self._outputs(features, tokens), self._bonus(features)[:, None])

    def forward_packed(self, batch: Batch) -> Tensor:
        bonus = embedding(batch.places % batch.sizes[0], self._bonus(batch.features))
        return self._with_bonus(self._packed_outputs(batch), bonus)

    def begin(self, features: Tensor) -> tuple[State, State]:
        """Work out the similarities once for each image."""
        image, state = super().begin(features)
        return (*image, self._bonus(features)), state

    def step(self, words: Tensor, image: State, state: State) -> tuple[Tensor, State]:
        outputs, state = self._step_outputs(words, image[:-1], state)
        return self._with_bonus(outputs, image[-1][:, None]), state

    def _bonus(self, features: Tensor) -> Tensor:
        return SIMILARITY_SCALE * self.word_gate.exp() * self.similarities(features)

    def _with_bonus(self, outputs: Tensor, bonus: Tensor) -> Tensor:
        return self._logits(outputs).addcmul(self.step_gate(outputs).sigmoid(), bonus)
