"""The sections of a recipe. Their defaults are the paper's, and they load without torch."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from didascalia.models.compute import with_precision
from didascalia.net import hub
from didascalia.settings.lock import Lock
from didascalia.settings.plugins import Component, by_kind
from didascalia.settings.schema import USER_PATH, Settings

# Raised when the same settings come to give other features. Keys and the cache follow it.
FEATURES_VERSION = 2
WORD_VECTORS_VERSION = 2  # likewise
IMAGE_TOKENS_VERSION = 2  # likewise
SMOLVLM = "HuggingFaceTB/SmolVLM-500M-Instruct"


class FeatureSettings(Component):
    """Where a recipe's features come from."""

    # Coarser, and much quicker where the processor has the instructions. `auto` is only there.
    bfloat16: bool | Literal["auto"] = False

    def resolved(self, lock: Lock) -> Self:
        """With its precision."""
        return with_precision(self, lock)

    def for_test_set(self, name: str) -> Self:
        """These settings, for the photographs of another test set."""
        return self

    def label(self) -> str:
        """Its name in tables."""
        return self.kind

    def short_name(self) -> str:
        """Its name in the names of jobs."""
        return self.kind

    def framing(self) -> str:
        """How a model's card goes on to say which part of a picture is seen, if that is known."""
        return ""


class FeatureFile(FeatureSettings):
    """Features that the user has computed already."""

    kind: Literal["file"]
    file: Annotated[Path, *USER_PATH]
    prefix: str = ""  # what stands before a photograph's name in the file

    def for_test_set(self, name: str) -> Self:
        """Its arrays stand under its name, since two sets may each have a `1.jpg`."""
        return self.model_copy(update={"prefix": f"{name}/"})

    def label(self) -> str:
        """The file's name."""
        return f"features from {self.file.name}"


class EncoderSettings(FeatureSettings):
    """Which pretrained network sees the photographs, and what is kept of its output."""

    name: str = "torchvision/inception_v3"
    revision: str | None = None
    regions: int = Field(0, ge=0, le=16)  # also keep this many regions a side, for attention
    crop: bool = True  # the encoder's own centre crop; otherwise the whole picture is squeezed in
    merge: NonNegativeInt = 0  # tokens that SigLIP merges into others, halfway up; at most half
    # Run SigLIP in whole numbers on an x86 processor, unless it runs in bfloat16.
    int8: bool = False
    random_weights: bool = False  # for trying a pipeline without the download
    unkeyed: ClassVar[frozenset[str]] = frozenset({"name"})
    added_later: ClassVar[dict[str, Any]] = {"int8": False}

    def fingerprint(self) -> Any:
        """The model's name, or its folder's content."""
        return hub.identity(self.name)

    def resolved(self, lock: Lock) -> Self:
        """With its commit and its precision."""
        settings = with_precision(self, lock)
        if settings.bfloat16 or lock.compute.device != "cpu":
            settings = settings.model_copy(update={"int8": False})
        if not (repository := self._repository()):
            return settings
        return settings.model_copy(update={"revision": hub.locked(lock, repository, self.revision)})

    def download_models(self) -> None:
        """Its weights, unless it has none."""
        if repository := self._repository():
            hub.download(repository, self.revision)

    def _repository(self) -> str | None:
        if self.name == "pixels" or (self.random_weights and self.is_built_in()):
            return None
        return self.name.replace("torchvision/inception_v3", "timm/inception_v3.tv_in1k")

    def is_built_in(self) -> bool:
        """Whether it is of a family that transformers does not load."""
        return self.name == "pixels" or self.name.startswith(("timm/", "torchvision/"))

    def label(self) -> str:
        """Its name in tables."""
        return self.name + " with random weights" * self.random_weights

    def short_name(self) -> str:
        """Without its owner or folder."""
        return Path(self.name).name

    def framing(self) -> str:
        """By `crop`."""
        return ", with its centre crop" if self.crop else ", of the whole picture"


ENCODERS = {"": EncoderSettings, "file": FeatureFile}
AnyEncoder = Annotated[FeatureSettings, *by_kind(FeatureSettings, ENCODERS, "ImageEncoder")]


class VisionSettings(Settings):
    """A pretrained vision-language model, as far as it shapes a photograph's tokens."""

    name: str = SMOLVLM
    revision: str | None = None
    int8: bool = True  # run its vision tower in whole numbers on an x86 processor, which is quicker
    unkeyed: ClassVar[frozenset[str]] = frozenset({"name"})

    def fingerprint(self) -> Any:
        """The model's name, or its folder's content."""
        return hub.identity(self.name)

    def resolved(self, lock: Lock) -> Self:
        """With its commit."""
        return self.model_copy(update={"revision": hub.locked(lock, self.name, self.revision)})

    def download_models(self) -> None:
        """The model with its processor."""
        hub.download(self.name, self.revision)


class VlmSettings(VisionSettings):
    """The model that the tuned recipe adapts, and how."""

    rank: int = Field(8, ge=1, le=256)  # of the adapter
    neighbours: int = Field(3, ge=0, le=16)  # similar training photographs' captions in the prompt
    max_pairs: PositiveInt | None = None  # tune on about this many. All can be neighbours.
    min_pairs: NonNegativeInt = 400  # with fewer, epochs are added until it has seen this many
    # Learn English, and translate. SmolVLM writes nonsense if it is tuned on another language.
    english: bool = True
    int8_language: bool = False  # as `int8`, for its language model wherever no gradient flows
    added_later: ClassVar[dict[str, Any]] = {"int8_language": False}

    def vision(self) -> VisionSettings:
        """What recipes must agree on to share a photograph's tokens."""
        return VisionSettings(name=self.name, revision=self.revision, int8=self.int8)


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
    "show-and-tell": "didascalia.models.decoders.show_and_tell:ShowAndTell",
    "attentive": "didascalia.models.decoders.attentive:Attentive",
    "aligned": "didascalia.models.decoders.aligned:Aligned",
}
AnyDecoder = Annotated[
    DecoderSettings, *by_kind(DecoderSettings, dict.fromkeys(DECODERS, DecoderSettings), "Decoder")
]


class ModelSettings(Component):
    """A whole model of the user's own."""


AnyModel = Annotated[ModelSettings, *by_kind(ModelSettings, {}, "CaptionModel")]


class TrainingSettings(Settings):
    """The optimizer, its schedule, and when to stop."""

    optimizer: Literal["sgd", "adamw"] = "sgd"
    learning_rate: PositiveFloat = Field(2.0, serialization_alias="rate")
    # `steady` goes on until dev stops improving, and keeps the best epoch.
    # `cycle` warms up and cools down over exactly `epochs`, and keeps the last.
    schedule: Literal["steady", "cycle"] = "steady"
    epochs: PositiveInt = 100
    patience: PositiveInt = 3  # epochs without a better dev loss
    min_updates: NonNegativeInt = 200  # of a cycle, or of patience: tiny data has short epochs
    max_updates: PositiveInt | None = None  # large data needs fewer epochs: none begins after this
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
        """With its precision."""
        if lock.compute.device != "cpu":
            return self.model_copy(update={"bfloat16": False})
        return with_precision(self, lock)


class SearchSettings(Settings):
    """How a caption is drawn from the decoder."""

    beam: int = Field(3, ge=1, le=256)
    # The most tokens in a caption, with its end mark.
    max_length: int = Field(19, ge=2, le=500, serialization_alias="steps")
    allow_unknown: bool = True
    # Bar repeats and endings that the training captions hardly ever have.
    constrained: bool = False
    consensus: bool = False  # choose by agreement with similar images' captions, not by probability
    # How far consensus steers the search towards its words. At 1, captions begin to break off.
    steering: NonNegativeFloat = 0.5
    # The say that the decoder's own log-probability, which knows the grammar, has in its choice.
    fluency: NonNegativeFloat = 0.002
    # Have SigLIP read each finished caption, for a confidence that holds on any photograph.
    check: bool = False
    added_later: ClassVar[dict[str, Any]] = {"check": False}

    def needs_examples(self) -> bool:
        """Whether the search consults the training captions."""
        return self.consensus or self.constrained
