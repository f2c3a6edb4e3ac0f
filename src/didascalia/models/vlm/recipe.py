"""The recipe `tuned`, and the same kind of model without training."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from didascalia.models.compute import with_precision
from didascalia.models.confidence import Signals
from didascalia.models.encoders.settings import (
    SIGLIP,
    SIGLIP_ENCODER,
    FeatureSettings,
    require_text_tower,
)
from didascalia.models.spec import ModelSpec, Phrases, Recipe, Size
from didascalia.net import hub
from didascalia.settings.lock import Lock
from didascalia.settings.machine import processor_flags
from didascalia.settings.schema import Settings
from didascalia.storage.files import located, read_json, write_json

SMOLVLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
ADAPTER, ADAPTER_CONFIG = "adapter_model.safetensors", "adapter_config.json"  # peft's names
NEIGHBOURS, NEIGHBOUR_CAPTIONS = "neighbours.safetensors", "neighbours.json"


class Published(Settings):
    """A pretrained vision-language model."""

    name: str = SMOLVLM
    revision: str | None = None
    unkeyed: ClassVar[frozenset[str]] = frozenset({"name"})

    def fingerprint(self) -> Any:
        return hub.identity(self.name)

    def resolved(self, lock: Lock) -> Self:
        return self.model_copy(update={"revision": hub.locked(lock, self.name, self.revision)})

    def download_models(self) -> None:
        hub.download(self.name, self.revision)


class Untrained(Published, ModelSpec):
    """The model as it comes."""

    bfloat16: bool | Literal["auto"] = "auto"

    implementation = "didascalia.models.vlm.untrained:load"
    most_blank, memory_mb = 0.1, 6000

    @classmethod
    def named(cls, name: str) -> Self | None:
        """If `name` is on the hub, or a folder that transformers can load."""
        is_model = hub.is_hub_name(name) or located(Path(name, "config.json")).exists()
        return cls(name=name) if is_model else None

    def resolved(self, lock: Lock) -> Self:
        return with_precision(super().resolved(lock), lock)

    def as_recipe(self) -> "TunedRecipe":
        """`tuned` with no adapter, which is how a model of SmolVLM's family runs."""
        vlm = {"name": self.name, "revision": self.revision, "rank": 0, "int8_language": True}
        encoder = SIGLIP_ENCODER | {
            "bfloat16": self.bfloat16,
            "revision": hub.KNOWN_COMMITS[SIGLIP],
        }
        return TunedRecipe.model_validate({"base": "tuned", "vlm": vlm, "encoder": encoder})

    def download_models(self) -> None:
        super().download_models()
        if self.is_smolvlm():
            self.as_recipe().encoder.download_models()

    def is_smolvlm(self) -> bool:
        """Whether it is of that family."""
        config = read_json(hub.model_file(self.name, "config.json", self.revision))
        return config.get("model_type") in ("idefics3", "smolvlm")

    def caption_seconds(self) -> float:
        recipe = self.as_recipe()
        return recipe.caption_seconds() + sum(each.seconds() for each in recipe.encoders())


class VisionSettings(Published, FeatureSettings):
    """The model's vision tower, as an encoder of photographs into tokens."""

    int8: bool = True

    def implementation(self) -> str:
        return "didascalia.models.vlm.vision:VisionEncoder"

    def short_name(self) -> str:
        return Path(self.name).name

    def seconds(self) -> float:
        """As measured for SmolVLM."""
        return 0.45 * _slowness()


class VlmSettings(Published):
    """The model that the tuned recipe adapts, and how."""

    int8: bool = True  # run its vision tower in whole numbers on an x86 processor, which is quicker
    rank: int = Field(8, ge=0, le=256)  # of the adapter. With 0 there is none.
    neighbours: int = Field(3, ge=0, le=16)  # similar training photographs' captions in the prompt
    max_pairs: PositiveInt | None = None  # tune on about this many. All can be neighbours.
    min_pairs: NonNegativeInt = 400  # with fewer, epochs are added until it has seen this many
    # Learn English, and translate. SmolVLM writes nonsense if it is tuned on another language.
    english: bool = True
    int8_language: bool = False  # as `int8`, for its language model wherever no gradient flows

    def vision(self) -> VisionSettings:
        """What recipes must agree on to share a photograph's tokens."""
        return VisionSettings(name=self.name, revision=self.revision, int8=self.int8)


class TuningSettings(Settings):
    """One cycle of AdamW."""

    learning_rate: PositiveFloat = 8e-4
    epochs: PositiveInt = 1
    batch_size: PositiveInt = 4  # photographs, each with all of its captions
    clip: PositiveFloat = 1.0
    weight_decay: NonNegativeFloat = 0.0
    dev_pairs: PositiveInt = 16


class BeamSettings(Settings):
    """How many captions are proposed, and their most tokens."""

    beam: int = Field(8, ge=1, le=256)
    max_length: int = Field(48, ge=2, le=500)


class TunedRecipe(Recipe):
    """An adapter on a vision-language model. SigLIP finds neighbours and checks captions."""

    vlm: VlmSettings = VlmSettings()
    training: TuningSettings = TuningSettings()
    search: BeamSettings = BeamSettings()

    presets = {"tuned": {"vlm": {"int8_language": True}, "encoder": SIGLIP_ENCODER}}
    implementation = "didascalia.models.vlm.tuned:TunedModel"
    weights, sees_pictures = ADAPTER, False
    # Its jobs are a study's longest chain, so they start first, and the last can use idle cores.
    priority, parallel_batches = 1001, 2
    prior = Signals(log_prob=0.07, agreement=0.14)  # from model-labelled dev captions
    cider_margin = 2.5  # it was right as often as an LSTM that had twice its CIDEr

    @model_validator(mode="after")
    def _has_a_text_tower(self) -> Self:
        if self.encoder:
            require_text_tower(self.encoder, "Remove its `encoder`")
        return self

    def encoders(self) -> list[FeatureSettings]:
        """SigLIP finds the neighbours, and the model's own vision tower makes its tokens."""
        return [self.encoder, self.vlm.vision()]

    def learns_english(self) -> bool:
        return self.vlm.english

    def without_english(self) -> Self:
        """The model as it was published."""
        return self.model_copy(update={"vlm": self.vlm.model_copy(update={"rank": 0})})

    def epochs(self, pairs: float) -> int:
        """The number of epochs, which is larger when there are few pairs."""
        return max(self.training.epochs, math.ceil(self.vlm.min_pairs / pairs))

    def training_seconds(self, size: Size) -> float:
        """A photograph is encoded and read once, for all its captions and epochs."""
        if not self.vlm.rank:
            return 0
        pairs = min(size.pairs, self.vlm.max_pairs or math.inf)
        photographs = size.photographs * pairs / size.pairs
        return (0.08 * pairs * self.epochs(pairs) + 0.62 * photographs) * _slowness()

    def caption_seconds(self) -> float:
        """As measured for SmolVLM."""
        return 0.7 * _slowness()

    def networks(self) -> list[str]:
        return [self.vlm.name, self.encoder.label()]

    def base_model(self) -> str | None:
        """Only a model from the Hub has a commit."""
        return self.vlm.name if self.vlm.revision else None

    def caption_files(self) -> list[str]:
        return [NEIGHBOUR_CAPTIONS]

    @staticmethod
    def files(with_captions: bool) -> list[str]:
        return [ADAPTER, ADAPTER_CONFIG, NEIGHBOURS, NEIGHBOUR_CAPTIONS]

    @staticmethod
    def forget_captions(folder: Path, stored: dict[str, Any]) -> bool:
        """Drop the prompt's neighbours. Their vectors stay, since the confidence needs them."""
        write_json(folder / NEIGHBOUR_CAPTIONS, [""] * len(read_json(folder / NEIGHBOUR_CAPTIONS)))
        stored["vlm"]["neighbours"] = 0
        return True

    @staticmethod
    def summary(cell: Mapping[str, Any], history: Mapping[str, Any]) -> str:
        return "with an adapter" if history["pairs"] else "with no adapter"

    @staticmethod
    def advice(history: Mapping[str, Any]) -> str:
        """More text would not help: the base model knows the language already."""
        return "more captioned photographs of the kind that you want captioned"

    @staticmethod
    def methods(say: Phrases) -> Iterator[str]:
        model = say.either(map(say.model, say.values("vlm.name")))
        if counts := sorted({history["pairs"] for history in say.histories} - {0}):
            yield from TunedRecipe._tuning(say, model, counts)
        else:
            yield f"{say.subject} uses {model} without training"
        yield (
            f"Beam search of width {say['search.beam']} proposes captions, which are ranked by "
            f"their probability and their similarity to the image in {say.encoder()}"
        )
        yield (
            "The model without its adapter is asked whether the image shows each of the best two, "
            "and its answers count towards the final choice"
        )

    @staticmethod
    def _tuning(say: Phrases, model: str, counts: list[int]) -> Iterator[str]:
        yield (
            f"{say.subject} adapts {model} with LoRA{say.cite('hu2021lora')} of rank "
            f"{say['vlm.rank']}, on {say.either(f'{count:,}' for count in counts)} pairs"
        )
        if all(say.values("vlm.neighbours")):
            yield (
                f"Its prompt holds captions of the {say['vlm.neighbours']} training images that "
                "are most similar to the image"
            )
        yield (
            f"It is trained with AdamW{say.cite('loshchilov2017decoupled')} at a learning rate of "
            f"{say['training.learning_rate']}, in batches of {say['training.batch_size']} images, "
            f"for {say.epochs()}, in one cycle of warm-up and decay"
        )


def _slowness() -> float:
    """How many times slower this processor is than one that has VNNI and bfloat16."""
    return 1 if "avx512_bf16" in processor_flags() else 4
