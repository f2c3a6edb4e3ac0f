"""A captioner: a model of any kind, its confidence, and maybe a translator."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image

from didascalia.cache.store import folder_digest
from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import default_model
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import adaptation_files, named_translator
from didascalia.data.translation.translators.base import Translator
from didascalia.errors import DidascaliaError
from didascalia.images.opening import BadImageError
from didascalia.models.confidence import Confidence, Generated, Signals
from didascalia.models.device import choose_device, own_random_numbers
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import FeatureFile, FeatureSettings
from didascalia.models.folder import CAPTIONER, open_captioner
from didascalia.models.interface import CaptionModel, build
from didascalia.models.kinds import DEFAULT_MODEL, ready_model
from didascalia.models.loop import Picture, generate_batches
from didascalia.net import hub
from didascalia.progress import log
from didascalia.settings.plugins import allowing_plugins
from didascalia.settings.schema import LANGUAGE_CODE
from didascalia.storage.files import file_digest

Folder = str | os.PathLike[str]


class RatedCaption(NamedTuple):
    """A caption, and how far to trust it."""

    caption: str
    confidence: float | None  # from 0 to 1; None where the model cannot tell
    is_unfamiliar: bool = False  # the photograph is unlike those that the model learnt from
    is_cut: bool = False  # the caption reached the length limit


class Captioner:
    """`Captioner.load("results/demo/models/it").caption(["dog.jpg"])` gives one sentence."""

    def __init__(
        self, model: CaptionModel, name: str, confidence: Confidence | None = None
    ) -> None:
        self.model, self.name, self.confidence = model, name, confidence
        self.language = model.language
        self.translation: Memory | None = None

    @classmethod
    def load(
        cls,
        folder: Folder,
        device: str | None = None,
        translator: str | None = None,
        *,
        allow_plugins: bool = False,
    ) -> "Captioner":
        """`folder` may be whatever `didascalia caption --model` takes.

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
        chosen, encoders = choose_device(device), dict[str, Encoder]()
        with allowing_plugins(allow_plugins), own_random_numbers():
            return [_open(folder, chosen, encoders, translator) for folder in folders]

    def translate_into(self, language: str, translator: Translator) -> None:
        """From now on, put its English captions into `language`."""
        if base_language(self.model.language) != "en":
            raise DidascaliaError(
                f"The model {self.name} captions in `{self.language}`, and only English captions "
                "are translated. Leave out --language."
            )
        if translator.terms("en", language):
            log.warning(translator.introduction("en", language))
        self.language, self.translation = language, Memory(translator.careful(), "en", language)

    def caption(self, images: Iterable[Picture]) -> list[str]:
        """A sentence for each path or PIL image. A bad file raises a DidascaliaError."""
        return [rated.caption for rated in self.caption_with_confidence(images)]

    def caption_with_confidence(self, images: Iterable[Picture]) -> list[RatedCaption]:
        """As `caption`, but each result has a `caption` and a `confidence`."""
        pictures = [images] if isinstance(images, str | os.PathLike | Image.Image) else [*images]
        captions: list[RatedCaption] = []
        for outcome in chain.from_iterable(caption_batches([self], pictures)):
            if isinstance(outcome, BadImageError):
                raise outcome
            captions += outcome
        return captions

    def finish(self, written: Sequence[Generated]) -> list[RatedCaption]:
        """What its model wrote, translated if need be, and with its confidence."""
        texts = {each.text: each.text for each in written if each.text}
        if self.translation:
            texts = dict(zip(texts, self.translation.translate([*texts]), strict=True))
        return [
            RatedCaption(texts.get(text, ""), *self._trust(signals), is_cut)
            for text, signals, is_cut in written
        ]

    def _trust(self, signals: Signals | None) -> tuple[float | None, bool]:
        if not (self.confidence and signals):
            return None, False
        return self.confidence.of(signals), self.confidence.is_unfamiliar(signals)


def caption_batches(
    captioners: Sequence[Captioner], pictures: Sequence[Picture]
) -> Iterator[list[list[RatedCaption] | BadImageError]]:
    """For each picture of each batch, a caption from each captioner, or why there is none."""
    for batch in generate_batches([captioner.model for captioner in captioners], pictures):
        valid = [outcome for outcome in batch if not isinstance(outcome, BadImageError)]
        finished = map(Captioner.finish, captioners, zip(*valid, strict=True))
        rated = zip(*finished, strict=True)
        yield [each if isinstance(each, BadImageError) else [*next(rated)] for each in batch]


def load_models(
    places: Sequence[Folder],
    device: str | None,
    language: str | None = None,
    translator: str | None = None,
    allow_plugins: bool = False,
) -> list[Captioner]:
    """The captioners that a command's options ask for."""
    if language and not re.fullmatch(LANGUAGE_CODE, language):
        raise DidascaliaError(f"--language: give a code such as it, sw or pt-BR, not {language!r}.")
    if language and base_language(language) != "en" and not (places or translator):
        default_model("en", language)  # which raises for an unknown one, before any download
    if not places:
        log.info(f"Captioning with {DEFAULT_MODEL}, untrained.")
    models = Captioner.load_all(
        places or [DEFAULT_MODEL], device, translator, allow_plugins=allow_plugins
    )
    for model in models:
        if language and language != model.language:
            if base_language(language) == "en":
                raise DidascaliaError(
                    f"The model {model.name} captions in `{model.language}`. Leave out --language."
                )
            model.translate_into(language, named_translator(translator))
    if translator and not any(model.translation for model in models):
        raise DidascaliaError("--translator has nothing to translate. Give --language too.")
    return models


def _open(
    place: Folder, device: torch.device, encoders: dict[str, Encoder], translator: str | None
) -> Captioner:
    if isinstance(place, str):  # a Path is always a captioner's folder
        if hub.is_hub_name(place) and _is_published_captioner(place):
            place = hub.snapshot(place, CAPTIONER, ["*.json", "*.safetensors", "model/*"])
        elif not Path(place, CAPTIONER).exists() and (spec := ready_model(place)):
            ready: Any = build(spec, "en", device)
            return Captioner(ready, ready.name, ready.confidence)
    description, recipe = open_captioner(folder := Path(place))
    chosen = _allowed_translator(folder, description.translator, translator)
    language = description.cell["language"]
    encoder = _encoder(folder, recipe.encoder, description.encoder_weights, device, encoders)
    model = build(recipe, "en" if chosen else language, device)
    model.load(folder)
    model.encoders = [encoder, *model.own_encoders()]
    files = [*filter(Path.exists, map(folder.joinpath, [recipe.weights, *adaptation_files()]))]
    digests = [folder_digest(file) if file.is_dir() else file_digest(file) for file in files]
    name = f"{description.cell.get('recipe', 'model')} {'+'.join(d[:8] for d in digests)}".strip()
    captioner = Captioner(model, name, Confidence.load(folder))
    if chosen:
        captioner.translate_into(language, chosen)
    return captioner


def _is_published_captioner(name: str) -> bool:
    return not hub.has_file(name, "config.json") and hub.has_file(name, CAPTIONER)


def _allowed_translator(
    folder: Path, own: Translator | None, named: str | None
) -> Translator | None:
    """The translator to use. A folder's own must be `named` if it sends text to a service."""
    if own is None:
        return None
    if (address := own.destination()) and not named:
        raise DidascaliaError(
            f"{folder} has its captions translated by a service, and nothing is sent or paid "
            f"for unless you name it. To allow it, give --translator {address}"
        )
    if not named or named == dict(own).get("model"):
        return own.adapted(folder)
    chosen = named_translator(named)
    if address and chosen.destination() == address:  # with our cap, not the folder's
        return chosen.model_copy(update={"tag": dict(own).get("tag")}).adapted(folder)
    return chosen


def _encoder(
    folder: Path,
    settings: FeatureSettings,
    weights: str,
    device: torch.device,
    encoders: dict[str, Encoder],
) -> Encoder:
    if isinstance(settings, FeatureFile):
        raise DidascaliaError(
            f"{folder} learnt from {settings.label()}, and so cannot look at photographs. "
            "Train it with the encoder that made them, as a plug-in."
        )
    if (key := settings.model_dump_json()) not in encoders:
        encoders[key] = Encoder(settings, device)
    if encoders[key].weights_digest != weights:
        raise DidascaliaError(
            f"{folder / CAPTIONER}: {settings.label()} no longer has the weights that this model "
            "was trained with. Set `encoder.revision` there to the one in the study's "
            "provenance.json, or restore a plug-in's code."
        )
    return encoders[key]
