"""Where a model's features come from. These settings load without torch."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt

from didascalia.models.compute import with_precision
from didascalia.net import hub
from didascalia.settings.lock import Lock
from didascalia.settings.plugins import Component, by_kind
from didascalia.settings.schema import USER_PATH

# Raised when the same settings come to give other vectors. Keys and the cache follow them.
FEATURES_VERSION, WORD_VECTORS_VERSION = 3, 3
SIGLIP = "google/siglip2-base-patch16-224"
# It learnt from images with their text, so its features and its words share a space.
SIGLIP_ENCODER = {"name": SIGLIP, "regions": 4, "crop": False, "bfloat16": "auto", "int8": True}


class FeatureSettings(Component):
    """Where a recipe's features come from."""

    # Coarser, and much quicker on a processor that has the instructions. `auto` uses it only there.
    bfloat16: bool | Literal["auto"] = False

    def resolved(self, lock: Lock) -> Self:
        return with_precision(self, lock)

    def implementation(self) -> str:
        """Its `ImageEncoder`, as `module:Class`."""
        return self.kind

    def seconds(self) -> float:
        """The time to encode one photograph on one core."""
        return 0.1

    def hub_name(self) -> str | None:
        """Its name on the Hub, once it is resolved, if it has one."""
        return None

    def for_test_set(self, name: str) -> Self:
        """These settings, for the photographs of another test set."""
        return self

    def label(self) -> str:
        """Its name in tables."""
        return self.kind

    def short_name(self) -> str:
        """Its name in the names of jobs."""
        return self.kind


class FeatureFile(FeatureSettings):
    """Features that the user has computed already."""

    kind: Literal["file"]
    file: Annotated[Path, *USER_PATH]
    prefix: str = ""  # what stands before a photograph's name in the file

    def for_test_set(self, name: str) -> Self:
        """The set's name prefixes its arrays' names, since two sets may each have a `1.jpg`."""
        return self.model_copy(update={"prefix": f"{name}/"})

    def label(self) -> str:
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

    def fingerprint(self) -> Any:
        return hub.identity(self.name)

    def resolved(self, lock: Lock) -> Self:
        has_no_products = self.name == "pixels"
        settings = self.model_copy(update={"bfloat16": False}) if has_no_products else self
        settings = with_precision(settings, lock)
        if settings.bfloat16 or lock.compute.device != "cpu":
            settings = settings.model_copy(update={"int8": False})
        if not (repository := self._repository()):
            return settings
        return settings.model_copy(update={"revision": hub.locked(lock, repository, self.revision)})

    def download_models(self) -> None:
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
        return self.name + " with random weights" * self.random_weights

    def short_name(self) -> str:
        return Path(self.name).name

    def implementation(self) -> str:
        return "didascalia.models.encoders.backbones:Pretrained"

    def seconds(self) -> float:
        """Only SigLIP's speed depends on the precision."""
        if self.name == SIGLIP:
            return 0.22 if self.bfloat16 else 0.29 if self.int8 else 0.6
        return 0.002 if self.name == "pixels" else 0.1

    def hub_name(self) -> str | None:
        """Only a model from the Hub has a commit, and torchvision's names are not the Hub's."""
        return self.name if self.revision and self._repository() == self.name else None


ENCODERS = {"": EncoderSettings, "file": FeatureFile}
AnyEncoder = Annotated[FeatureSettings, *by_kind(FeatureSettings, ENCODERS, "ImageEncoder")]


def require_text_tower(encoder: FeatureSettings, cure: str) -> None:
    """Refuse a plug-in or a file of features for a recipe that reads text with SigLIP."""
    if not isinstance(encoder, EncoderSettings):
        raise ValueError(
            f"this recipe needs a SigLIP encoder, and {encoder.label()} is none. {cure}"
        )


def similarity_encoder(name: str = SIGLIP) -> EncoderSettings:
    """The encoder of the score without references. It shares the aligned recipe's features."""
    return EncoderSettings.model_validate(SIGLIP_ENCODER | {"name": name})
