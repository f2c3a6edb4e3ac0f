"""The one loop that captions photographs, in memory that does not grow with their number."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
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
Prepared = tuple[Any, ...] | BadImageError  # the picture, and what each encoder makes of it
CPU_BATCH = 32  # the limit when photographs must be encoded too, since a kill loses a batch
MOST_WORKERS = 8  # each takes some 300 MB


def generate_batches(
    models: Sequence[CaptionModel],
    pictures: Sequence[Picture],
    cached: Sequence[Tensor] = (),
    cores: int | None = None,
) -> Iterator[list[Outcome]]:
    """The outcomes of each batch of pictures, in order.

    A job passes one model and its `cached` features, and pictures only if the model sees them.
    If the models allow it, each batch runs on one core. That is quicker than sharing out each
    product, and the number of `cores` then changes no bit.
    """
    encoders = list(dict.fromkeys(encoder for model in models for encoder in model.encoders))
    size, is_cpu = min(model.batch_size for model in models), models[0].device.type == "cpu"
    if encoders:
        size = min(size, CPU_BATCH if is_cpu else GPU_BATCH)
    keeps_pictures = any(model.settings.sees_pictures for model in models)
    side_by_side = is_cpu and all(model.settings.parallel_batches > 1 for model in models)

    def prepare(picture: Picture) -> Prepared:
        try:
            image = _opened(picture)
        except BadImageError as error:
            return error
        inputs = [each.preprocess(image) for each in encoders]
        if side_by_side:
            inputs = [each.run([x])[0] for each, x in zip(encoders, inputs, strict=True)]
        return image if keeps_pictures else None, *inputs

    def caption(start: int, under_way: Iterable[Prepared]) -> list[Outcome]:
        prepared = [*under_way]
        valid = [each for each in prepared if not isinstance(each, BadImageError)]
        if prepared and not valid:
            return [each for each in prepared if isinstance(each, BadImageError)]
        images, *inputs = map(list, zip(*valid, strict=True)) if valid else [[]]
        features = {
            each: torch.stack(rows) if side_by_side else each.run(rows)
            for each, rows in zip(encoders, inputs, strict=True)
        }
        rows = [table[start : start + size] for table in cached]
        with torch.no_grad():
            found = [m.generate(images, *rows, *(features[e] for e in m.encoders)) for m in models]
        captions = map(list, zip(*found, strict=True))
        if not prepared:  # the models read only cached features
            return [*captions]
        return [each if isinstance(each, BadImageError) else next(captions) for each in prepared]

    workers = min(MOST_WORKERS, cores or torch.get_num_threads())
    waiting = deque[Callable[[], list[Outcome]]]()
    with _pool(workers) as pool:
        for start in range(0, len(cached[0] if cached else pictures), size):
            work = partial(caption, start, pool.map(prepare, pictures[start : start + size]))
            waiting.append(pool.submit(work).result if side_by_side else work)
            if len(waiting) > (workers if side_by_side else 1):
                yield waiting.popleft()()
        yield from (result() for result in waiting)


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Threads in each of which torch takes one core."""
    before = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # or Ctrl-C would wait for what is queued
        torch.set_num_threads(before)  # for the caller's later threads


def _opened(picture: Picture) -> Image.Image:
    if isinstance(picture, Image.Image):
        return to_rgb(picture)
    return open_image(Path(picture), DECODE_SIZE)
