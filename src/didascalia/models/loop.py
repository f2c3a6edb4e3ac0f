"""The one loop that captions photographs, in memory that does not grow with their number."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from didascalia.images.opening import BadImageError, open_image, to_rgb
from didascalia.models.confidence import Generated
from didascalia.models.device import GPU_BATCH
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.models.interface import CaptionModel

Picture = str | os.PathLike[str] | Image.Image
Outcome = list[Generated] | BadImageError  # a caption from each model, or why there is none
CPU_BATCH = 32  # while photographs are encoded too; a kill loses a batch


def generate_batches(
    models: Sequence[CaptionModel],
    pictures: Sequence[Picture],
    cached: Sequence[Tensor] = (),
    workers: int = 1,
) -> Iterator[list[Outcome]]:
    """The outcomes of each batch of pictures, in order.

    A job gives its one model the features that it has `cached`, and pictures only if it sees them.
    Several `workers` caption batches side by side, which changes no bit.
    """
    encoders = list(dict.fromkeys(encoder for model in models for encoder in model.encoders))
    size = min(model.batch_size for model in models)
    if encoders:
        size = min(size, CPU_BATCH if models[0].device.type == "cpu" else GPU_BATCH)
    keeps_pictures = any(model.settings.sees_pictures for model in models)

    def prepare(picture: Picture) -> tuple[Any, ...] | BadImageError:
        try:
            image = _opened(picture)
        except BadImageError as error:
            return error
        return image if keeps_pictures else None, *(each.preprocess(image) for each in encoders)

    def caption(start: int, prepared: list[tuple[Any, ...] | BadImageError]) -> list[Outcome]:
        valid = [each for each in prepared if not isinstance(each, BadImageError)]
        if prepared and not valid:
            return [each for each in prepared if isinstance(each, BadImageError)]
        images, *pixels = map(list, zip(*valid, strict=True)) if valid else [[]]
        features = {each: each.run(inputs) for each, inputs in zip(encoders, pixels, strict=True)}
        rows = [table[start : start + size] for table in cached]
        with torch.no_grad():
            found = [m.generate(images, *rows, *(features[e] for e in m.encoders)) for m in models]
        captions = map(list, zip(*found, strict=True))
        if not prepared:  # the models read only cached features
            return [*captions]
        return [each if isinstance(each, BadImageError) else next(captions) for each in prepared]

    starts = range(0, len(cached[0] if cached else pictures), size)
    batches = _read_ahead(prepare, [pictures[start : start + size] for start in starts])
    if workers == 1:
        return map(caption, starts, batches)
    # Not in a `with`, which would have Ctrl-C wait for the batches that are under way.
    pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (torch.get_num_threads(),))
    return pool.map(caption, starts, batches)


def _read_ahead(
    prepare: Callable[[Picture], Any], batches: list[Sequence[Picture]]
) -> Iterator[list[Any]]:
    """Threads prepare the next batch while this one is captioned."""
    with ThreadPoolExecutor(min(8, torch.get_num_threads())) as pool:
        under_way = (pool.map(prepare, batch) for batch in [*batches, []])
        for current, _next in pairwise(under_way):
            yield list(current)


def _opened(picture: Picture) -> Image.Image:
    if isinstance(picture, Image.Image):
        return to_rgb(picture)
    return open_image(Path(picture), DECODE_SIZE)
