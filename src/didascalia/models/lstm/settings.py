"""The sections of an LSTM's recipe. Their defaults are the paper's, and they load without torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from didascalia.models.compute import with_precision
from didascalia.settings.lock import Lock
from didascalia.settings.plugins import Component, by_kind
from didascalia.settings.schema import Settings

WEIGHTS, DECODER, FAMILIAR = "weights.safetensors", "decoder.json", "familiar.safetensors"
EXAMPLES = "examples.safetensors"
CONSTRAINTS = "constraints.safetensors"  # in a shared model, in place of its examples


class VocabularySettings(Settings):
    """Which words a model may say."""

    # Whose words are counted: the whole training split's, or only the shards' in use.
    # `auto` is the split where its captions exist or cost next to nothing to translate.
    scope: Literal["auto", "split", "shards"] = "auto"
    min_count: PositiveInt = 4


class DecoderSettings(Component):
    """Which network, and how large."""

    kind: str = "show-and-tell"
    width: int = Field(512, ge=4, le=8192, multiple_of=4)
    dropout: float = Field(0.3, ge=0, lt=1)

    def needs_word_vectors(self) -> bool:
        """Whether the decoder is offered its vocabulary as the encoder's text tower sees it."""
        return self.kind == "aligned"


# By name, so that these settings load without torch.
DECODERS = {
    "show-and-tell": "didascalia.models.lstm.decoders.show_and_tell:ShowAndTell",
    "attentive": "didascalia.models.lstm.decoders.attentive:Attentive",
    "aligned": "didascalia.models.lstm.decoders.aligned:Aligned",
}
AnyDecoder = Annotated[
    DecoderSettings, *by_kind(DecoderSettings, dict.fromkeys(DECODERS, DecoderSettings), "Decoder")
]


class TrainingSettings(Settings):
    """The optimizer, its schedule, and when to stop."""

    optimizer: Literal["sgd", "adamw"] = "sgd"
    learning_rate: PositiveFloat = 2.0
    # `steady` goes on until dev stops improving, and keeps the best epoch.
    # `cycle` warms up and cools down over exactly `epochs`, and keeps the last.
    schedule: Literal["steady", "cycle"] = "steady"
    epochs: PositiveInt = 100
    patience: PositiveInt = 3  # epochs without a better dev loss
    min_updates: NonNegativeInt = 200  # the shortest cycle or patience, for tiny data
    max_updates: PositiveInt | None = None  # no epoch begins after this many updates
    batch_size: PositiveInt = 32
    clip: PositiveFloat = 5.0
    weight_decay: NonNegativeFloat = 0.0
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    dev_pairs: PositiveInt = 2000  # at most this many are looked at after each epoch
    freeze_vectors: bool = False
    # Products in bfloat16 on a processor that has it. A GPU follows `fast_gpu` instead.
    bfloat16: Literal[False, "auto"] = False  # `auto` may resolve to True
    # The aligned decoder does without its word vectors if their `alignment` on dev is lower.
    min_alignment: float = Field(0.6, ge=0, le=1)
    # Where pairs are borrowed, the share of each epoch that the study's own pairs fill.
    own_share: float = Field(0.3, gt=0, lt=1)

    def resolved(self, lock: Lock) -> Self:
        if lock.compute.device != "cpu":
            return self.model_copy(update={"bfloat16": False})
        return with_precision(self, lock)


class SearchSettings(Settings):
    """How a caption is drawn from the decoder."""

    beam: int = Field(3, ge=1, le=256)
    # The most tokens in a caption, with its end mark.
    max_length: int = Field(19, ge=2, le=500)
    allow_unknown: bool = True
    # Bar repeats and endings that the training captions hardly ever have.
    constrained: bool = False
    consensus: bool = False  # choose by agreement with similar images' captions, not by probability
    # How far consensus steers the search towards its words. At 1, captions begin to break off.
    steering: NonNegativeFloat = 0.5
    # The weight of the decoder's log-probability in consensus's choice. It favours good grammar.
    fluency: NonNegativeFloat = 0.002
    # Have SigLIP read each finished caption, for a confidence that holds on any photograph.
    check: bool = False

    def needs_examples(self) -> bool:
        """Whether the search consults the training captions."""
        return self.consensus or self.constrained
