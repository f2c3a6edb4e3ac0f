"""Caption any number of photographs with several models, in memory that does not grow."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import default_model
from didascalia.data.translation.translators import named_translator
from didascalia.errors import DidascaliaError
from didascalia.images.opening import BadImageError, open_image
from didascalia.models.captioner import Captioner, RatedCaption
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.models.folder import CAPTIONER
from didascalia.models.settings import SMOLVLM
from didascalia.models.vlm.drafts import load_drafter, sentences
from didascalia.net import hub
from didascalia.net.chat import is_address
from didascalia.progress import log
from didascalia.settings.schema import LANGUAGE_CODE

Outcome = list[RatedCaption] | BadImageError  # a caption from each model, or why there is none


def load_models(
    places: Sequence[str | Path],
    device: str | None,
    language: str | None = None,
    translator: str | None = None,
    allow_plugins: bool = False,
) -> list[Captioner]:
    """Captioners and untrained models, by folder or hub name; the untrained also by address."""
    if language and not re.fullmatch(LANGUAGE_CODE, language):
        raise DidascaliaError(f"--language: give a code such as it, sw or pt-BR, not {language!r}.")
    if language and base_language(language) != "en" and not (places or translator):
        default_model("en", language)  # which raises for an unknown one, before any download
    if not places:
        log.info(f"Captioning with {SMOLVLM}, untrained. The first run downloads 1 GB.")
    names = [str(place) for place in places or [SMOLVLM]]
    folders = [name for name in names if not _is_untrained(name)]
    trained = iter(Captioner.load_all(folders, device, translator, allow_plugins=allow_plugins))
    models = [next(trained) if name in folders else _untrained(name, device) for name in names]
    for model in models:
        if language and language != model.language:
            if base_language(language) == "en":
                raise DidascaliaError(
                    f"The model {model.name} captions in `{model.language}`. Leave out --language."
                )
            model.translate_into(language, named_translator(translator))
    if translator and not any(model.is_translated for model in models):
        raise DidascaliaError("--translator has nothing to translate. Give --language too.")
    return models


def _is_untrained(name: str) -> bool:
    if hub.is_hub_name(name):
        return hub.has_file(name, "config.json") or not hub.has_file(name, CAPTIONER)
    return is_address(name) or Path(name, "config.json").exists()


def _untrained(name: str, device: str | None) -> Captioner:
    drafter = load_drafter(name, device=device)
    return Captioner(drafter, sentences, name=drafter.name)


def caption_batches(
    models: Sequence[Captioner], paths: Sequence[Path]
) -> Iterator[list[tuple[Path, Outcome]]]:
    """Each batch's photographs with their outcomes. Threads decode the next batch meanwhile."""
    encoders = list(dict.fromkeys(model.encoder for model in models))
    size = min(model.batch_size for model in models)

    def prepare(path: Path) -> list[Any] | BadImageError:
        try:
            image = open_image(path, DECODE_SIZE)
        except BadImageError as error:
            return error
        return [encoder.preprocess(image) for encoder in encoders]

    with ThreadPoolExecutor(min(8, torch.get_num_threads())) as pool:
        ahead = pool.map(prepare, paths[:size])
        for start in range(0, len(paths), size):
            prepared, ahead = list(ahead), pool.map(prepare, paths[start + size : start + 2 * size])
            valid = [pixels for pixels in prepared if not isinstance(pixels, BadImageError)]
            captions: Iterator[tuple[RatedCaption, ...]] = iter(())
            if valid:
                features: dict[object, Any] = {
                    e: e.run([pixels[n] for pixels in valid]) for n, e in enumerate(encoders)
                }
                captions = zip(*(m.generate(features[m.encoder]) for m in models), strict=True)
            outcomes = [e if isinstance(e, BadImageError) else [*next(captions)] for e in prepared]
            yield list(zip(paths[start : start + size], outcomes, strict=True))
