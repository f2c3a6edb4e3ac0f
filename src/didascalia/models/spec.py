"""What each kind of model says about itself before it is built. This loads without torch."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from didascalia.models.confidence import Signals
from didascalia.models.encoders.settings import AnyEncoder, EncoderSettings, FeatureSettings
from didascalia.settings.plugins import Component
from didascalia.settings.schema import Settings

FEW_PAIRS = 2000  # to learn a language from


class Size(NamedTuple):
    """An amount of data."""

    pairs: float
    photographs: float


class Words(NamedTuple):
    """The vocabulary that a model is trained with, and the word vectors that it can start from."""

    scope: str
    min_count: int
    width: int
    needs_text_tower: bool


class Phrases(Protocol):
    """The parts of a methods paragraph in LaTeX. A swept setting reads `a or b`."""

    subject: str
    histories: list[dict[str, Any]]  # of the recipe's models
    languages: list[str]  # the name of each model's language

    def __getitem__(self, setting: str) -> str: ...

    def values(self, setting: str) -> list[Any]:
        """The value of `section.name` in each model."""

    def either(self, texts: Iterable[str]) -> str:
        """The distinct texts, as `a or b`."""

    def span(self, counts: Iterable[int]) -> str:
        """Such as `900 to 1,200`."""

    def cite(self, key: str) -> str:
        """A citation of an entry in references.bib."""

    def model(self, name: str) -> str:
        """A pretrained model's name, with its citation."""

    def encoder(self) -> str:
        """The recipe's encoder."""

    def plugin(self, section: str) -> str:
        """The plug-in in a section, with its settings."""

    def epochs(self) -> str:
        """Such as `3 to 5 epochs`."""


class ModelSettings(Component):
    """The settings of a plug-in's `CaptionModel`."""


class ModelSpec(Settings):
    """All that it takes to build a `CaptionModel`. Times are in seconds of one core."""

    implementation: ClassVar[str]  # its `CaptionModel`, as `module:Class`
    sees_pictures: ClassVar[bool] = True  # when it captions; otherwise only their features
    is_remote: ClassVar[bool] = False  # it needs the network, and no GPU
    most_blank: ClassVar[float] = 1  # the share of its captions that may be empty
    parallel_batches: ClassVar[int] = 1  # that a CPU may caption at once
    memory_mb: ClassVar[int] = 8000

    def encoders(self) -> list[FeatureSettings]:
        """What must be cached of a photograph to caption it."""
        return []

    def caption_seconds(self) -> float | None:
        """The time to caption one photograph, or None if it is unknown."""
        return None


class Recipe(ModelSpec):
    """A model that a study trains: a preset, with the user's own values laid over it."""

    base: str
    encoder: AnyEncoder = EncoderSettings()
    unkeyed: ClassVar[frozenset[str]] = frozenset({"base"})

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    weights: ClassVar[str]  # the file or folder that tells two of its models apart
    learns_from_pictures: ClassVar[bool] = True  # otherwise only from their features
    priority: ClassVar[int] = 0  # of its jobs
    prior: ClassVar[Signals | None] = None  # its confidence's weights, if it has a confidence
    # Where CIDEr underrates a kind, another must score this many times as much to replace it.
    cider_margin: ClassVar[float] = 1

    @classmethod
    def claims(cls, written: Mapping[str, Any]) -> bool:
        """Whether a recipe that is written so is of this kind."""
        return written.get("base") in cls.presets

    def without(self, *sections: str) -> Self:
        """A copy for a job that must not depend on these sections."""
        return self.model_copy(update={name: None for name, _ in self if name in sections})

    def encoders(self) -> list[FeatureSettings]:
        """Its own encoder comes first. That one encodes the training photographs too."""
        return [self.encoder]

    def words(self) -> Words | None:
        """How its vocabulary is built, or None if it has a tokenizer of its own."""
        return None

    def learns_english(self) -> bool:
        """Whether one English model serves every language, through a translator."""
        return False

    def without_english(self) -> Self:
        """The recipe to use instead if it `learns_english` and there are no English captions."""
        return self

    def training_seconds(self, size: Size) -> float | None:
        """The time to train on so much data, or None if it is unknown."""
        return None

    def short_name(self) -> str:
        """Its name in the names of jobs."""
        return self.base

    def networks(self) -> list[str]:
        """The pretrained networks that see the photographs, as tables name them."""
        return [self.encoder.label()]

    def base_model(self) -> str | None:
        """The model on the Hub that it builds on."""
        return self.encoder.hub_name()

    def plugins(self) -> list[str]:
        """The plug-ins that it is made of."""
        return [part.kind for _, part in self if isinstance(part, Component) and part.is_plugin]

    def caption_files(self) -> list[str]:
        """The files of its model's folder that hold training captions."""
        return []

    # The rest works on stored settings, and so imports no plug-in.

    @staticmethod
    def files(with_captions: bool) -> list[str]:
        """The files that such a model keeps in its folder."""
        raise NotImplementedError

    @staticmethod
    def forget_captions(folder: Path, stored: dict[str, Any]) -> bool:
        """Take the training captions out of a copy, and change `stored` to suit. False if none."""
        return False

    @staticmethod
    def methods(say: Phrases) -> Iterator[str]:
        """Its sentences in a paper's methods."""
        raise NotImplementedError

    @staticmethod
    def summary(cell: Mapping[str, Any], history: Mapping[str, Any]) -> str:
        """A few words on what was trained, for the model's card."""
        raise NotImplementedError

    @staticmethod
    def advice(history: Mapping[str, Any]) -> str | None:
        """What would help most, where that follows from the kind of model."""
        if history["pairs"] < FEW_PAIRS and not history["borrowed"]:
            return "more captions (for everyday scenes, also try `borrow: coco` in params.yaml)"
        return None if "alignment" in history else "the `tuned` or the `aligned` recipe"
