"""Caption any number of photographs with several models, in memory that does not grow."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from didascalia.models.captioner import Captioner, RatedCaption
from didascalia.models.drafts import Drafter
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.utils.images import BadImageError, open_image

AnyCaptioner = Captioner | Drafter
Outcome = list[RatedCaption] | BadImageError  # a caption from each model, or why there is none
UNTRAINED = "HuggingFaceTB/SmolVLM-500M-Instruct"
FEWEST = 32  # photographs in a batch, for the search is slow on fewer


def load_models(
    places: Sequence[str | Path],
    device: str | None,
    language: str | None = None,
    translator: str | None = None,
) -> list[AnyCaptioner]:
    """Our own models by their folders, and vision-language models by folder or name on the hub."""
    folders = [Path(place) for place in places or [UNTRAINED]]

    def is_drafter(place: Path) -> bool:
        is_hub_name = len(place.parts) == 2 and not place.parent.exists()
        return is_hub_name or (place / "config.json").exists()

    ours = iter(Captioner.load_all([place for place in folders if not is_drafter(place)], device))
    return [Drafter(str(place), device) if is_drafter(place) else next(ours) for place in folders]


def caption_batches(
    models: Sequence[AnyCaptioner], paths: Sequence[Path]
) -> Iterator[list[tuple[Path, Outcome]]]:
    """Each batch's photographs with their outcomes. Threads decode the next batch meanwhile."""
    encoders = list(dict.fromkeys(model.encoder for model in models))
    size = max(FEWEST, *(encoder.batch_size for encoder in encoders))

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
            sound = [each for each in prepared if not isinstance(each, BadImageError)]
            captions: Iterator[tuple[RatedCaption, ...]] = iter(())
            if sound:
                features: dict[object, Any] = {
                    e: e.run([each[n] for each in sound]) for n, e in enumerate(encoders)
                }
                captions = zip(*(m.describe(features[m.encoder]) for m in models), strict=True)
            outcomes = [e if isinstance(e, BadImageError) else [*next(captions)] for e in prepared]
            yield list(zip(paths[start : start + size], outcomes, strict=True))
