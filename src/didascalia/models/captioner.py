"""A captioner: an encoder of photographs, what writes their captions, and maybe a translator."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from PIL import Image

from didascalia.cache.store import folder_digest
from didascalia.data.text.letters import base_language
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import named_translator
from didascalia.data.translation.translators.base import Translator
from didascalia.errors import DidascaliaError
from didascalia.images.opening import open_image, to_rgb
from didascalia.models.confidence import Confidence, Generated
from didascalia.models.decoders.model import Model
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import DECODE_SIZE, Encoder
from didascalia.models.folder import (
    ADAPTER,
    CAPTIONER,
    CONSTRAINTS,
    FORMAT,
    PLUGIN_FILES,
    WEIGHTS,
    Description,
)
from didascalia.models.plugin import PluginGenerator, build
from didascalia.models.search.consensus import Examples
from didascalia.models.search.constraints import Constraints
from didascalia.models.search.decode import CaptionGenerator
from didascalia.models.search.familiarity import Familiarity
from didascalia.models.settings import FeatureFile
from didascalia.net import hub
from didascalia.progress import log
from didascalia.settings.plugins import allowing_plugins
from didascalia.settings.schema import validate
from didascalia.storage.files import check_format, file_digest, read_json

Picture = str | os.PathLike[str] | Image.Image
Folder = str | os.PathLike[str]


class RatedCaption(NamedTuple):
    """A caption, and how far to trust it."""

    caption: str
    confidence: float | None  # from 0 to 1; None where the model cannot tell
    is_unfamiliar: bool = False  # the photograph is unlike those that the model learnt from
    is_cut: bool = False  # the caption reached the length limit


class PhotographEncoder(Protocol):
    """The part of a captioner that looks at photographs. Several captioners may share one."""

    batch_size: int

    def preprocess(self, image: Image.Image) -> Any:
        """One picture as `run` takes it. Other threads call this."""

    def run(self, pixels: list[Any]) -> Any:
        """The features of a batch."""


class Captioner:
    """`Captioner.load("results/demo/models/it").caption(["dog.jpg"])` gives one sentence."""

    def __init__(
        self,
        encoder: PhotographEncoder,
        generator: Callable[[Any], list[Generated]],
        confidence: Confidence | None = None,
        language: str = "en",
        name: str = "",
    ) -> None:
        self.encoder, self._generator, self._confidence = encoder, generator, confidence
        self.language, self.name, self.has_confidence = language, name, confidence is not None
        self._translation: Memory | None = None

    @classmethod
    def load(
        cls,
        folder: Folder,
        device: str | None = None,
        translator: str | None = None,
        *,
        allow_plugins: bool = False,
    ) -> "Captioner":
        """`folder` may also be a captioner's name on the hub, as `owner/model[@revision]`.

        `device` is auto, cpu, cuda or cuda:N. By default it is this machine's setting.
        For a model that translates its captions, `translator` replaces the one that it names.
        A model that names a plug-in opens only with `allow_plugins`, which imports that code.
        """
        return cls.load_all([folder], device, translator, allow_plugins=allow_plugins)[0]

    @classmethod
    def load_all(
        cls,
        folders: Iterable[Folder],
        device: str | None = None,
        translator: str | None = None,
        *,
        allow_plugins: bool = False,
    ) -> list["Captioner"]:
        """As `load`, but models that have the same encoder share one copy of it."""
        chosen = choose_device(device)
        encoders: dict[str, Encoder] = {}
        with allowing_plugins(allow_plugins):
            return [cls._load(_fetched(folder), chosen, encoders, translator) for folder in folders]

    @classmethod
    def _load(
        cls,
        folder: Path,
        device: torch.device,
        encoders: dict[str, Encoder],
        translator: str | None,
    ) -> "Captioner":
        if not (path := folder / CAPTIONER).is_file():
            raise DidascaliaError(
                f"{folder} has no {CAPTIONER}. Name a folder such as results/STUDY/models/LANGUAGE."
            )
        check_format(path, stored := read_json(path), FORMAT)
        description = validate(Description, stored, path)
        address = description.translator and description.translator.destination()
        if address and not translator:
            raise DidascaliaError(
                f"{folder} has its captions translated by a service, and nothing is sent or paid "
                f"for unless you name it. To allow it, give --translator {address}"
            )
        if isinstance(description.encoder, FeatureFile):
            raise DidascaliaError(
                f"{folder} learnt from {description.encoder.label()}, and so cannot look at "
                "photographs. Train it with the encoder that made them, as a plug-in."
            )
        if (key := description.encoder.model_dump_json()) not in encoders:
            encoders[key] = Encoder(description.encoder, device)
        encoder = encoders[key]
        if encoder.weights_digest != description.encoder_weights:
            raise DidascaliaError(
                f"{path}: {description.encoder.label()} no longer has the weights that this model "
                "was trained with. Set `encoder.revision` there to the one in the study's "
                "provenance.json, or restore a plug-in's code."
            )
        confidence = Confidence.load(folder)
        if description.vlm:
            from didascalia.models.vlm.decode import load_tuned

            language = "en" if description.translator else description.cell["language"]
            parts = load_tuned(folder, description, language, encoder)
            captioner, weights = cls(*parts, confidence, language), file_digest(folder / ADAPTER)
        elif description.model:
            language = description.cell["language"]
            plugin = PluginGenerator(build(description.model, language, device), folder, encoder)
            captioner = cls(plugin, plugin, None, language)
            weights = folder_digest(folder / PLUGIN_FILES)
        else:
            model = Model.load(folder, device)
            search = description.search
            constraints = Constraints.load(folder) if (folder / CONSTRAINTS).exists() else None
            examples = (
                Examples.load(folder) if search.needs_examples() and not constraints else None
            )
            familiarity = Familiarity.load(folder) if confidence else None
            generator = CaptionGenerator(
                model, search, examples, familiarity, description.encoder, constraints
            )
            captioner = cls(encoder, generator, confidence, model.vocabulary.language)
            weights = file_digest(folder / WEIGHTS)
        captioner.name = f"{description.cell.get('recipe', 'model')} {weights[:8]}"
        if description.translator:
            chosen = named_translator(translator) if translator else description.translator
            if address and chosen.destination() == address:  # with our cap, not the folder's
                chosen = chosen.model_copy(update={"tag": dict(description.translator).get("tag")})
            captioner.translate_into(description.cell["language"], chosen)
        return captioner

    @property
    def is_translated(self) -> bool:
        """Whether its captions go through a translator."""
        return self._translation is not None

    @property
    def batch_size(self) -> int:
        """How many photographs to give it at once."""
        return max(self.encoder.batch_size, getattr(self._generator, "min_batch_size", 1))

    def translate_into(self, language: str, translator: Translator) -> None:
        """From now on, put its English captions into `language`."""
        if base_language(self.language) != "en" and not self._translation:
            raise DidascaliaError(
                f"The model {self.name} captions in `{self.language}`, and only English captions "
                "are translated. Leave out --language."
            )
        if translator.terms("en", language):
            log.warning(translator.introduction("en", language))
        self.language, self._translation = language, Memory(translator, "en", language)

    def caption(self, images: Iterable[Picture]) -> list[str]:
        """A sentence for each path or PIL image. A bad file raises a DidascaliaError."""
        return [rated.caption for rated in self.caption_with_confidence(images)]

    def caption_with_confidence(self, images: Iterable[Picture]) -> list[RatedCaption]:
        """As `caption`, but each result has a `caption` and a `confidence`."""
        if isinstance(images, str | os.PathLike | Image.Image):
            images = [images]
        waiting, size = list(images), self.encoder.batch_size
        captions: list[RatedCaption] = []
        for start in range(0, len(waiting), size):
            pixels = [self.encoder.preprocess(_opened(p)) for p in waiting[start : start + size]]
            captions += self.generate(self.encoder.run(pixels))
        return captions

    def generate(self, features: Any) -> list[RatedCaption]:
        """The captions for what its encoder made of some pictures."""
        captions = [self._rate(generated) for generated in self._generator(features)]
        if not self._translation:
            return captions
        english = [rated.caption for rated in captions if rated.caption]
        texts = dict(zip(english, self._translation.translate(english), strict=True))
        return [rated._replace(caption=texts.get(rated.caption, "")) for rated in captions]

    describe = generate  # its name in an earlier release

    def _rate(self, generated: Generated) -> RatedCaption:
        text, signals, is_cut = generated
        if not (self._confidence and signals):
            return RatedCaption(text, None, is_cut=is_cut)
        confidence = self._confidence.of(signals)
        return RatedCaption(text, confidence, self._confidence.is_unfamiliar(signals), is_cut)


def _fetched(folder: Folder) -> Path:
    if isinstance(folder, str) and hub.is_hub_name(folder):
        return hub.snapshot(folder, CAPTIONER, ["*.json", "*.safetensors", f"{PLUGIN_FILES}/*"])
    return Path(folder)


def _opened(picture: Picture) -> Image.Image:
    if isinstance(picture, Image.Image):
        return to_rgb(picture)
    return open_image(Path(picture), DECODE_SIZE)
