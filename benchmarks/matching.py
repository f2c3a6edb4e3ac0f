"""How the time to match names, and to find copies, grows with ten times as many."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Work, in_turns
from didascalia.data.readers.matching import match_images
from didascalia.data.readers.model import Layout, Pair, Reading
from didascalia.images.perceptual_hash import SCALE, SHAPE, twins


def names() -> dict[str, Any]:
    """Folders that each hold `front.png`, named as Windows gives their paths."""
    return _growth(_match_names, 1500)


def copies() -> dict[str, Any]:
    """Hashes, of which one in a hundred is a copy of another."""
    return _growth(_find_copies, 5000)


def _growth(prepare: Any, count: int) -> dict[str, Any]:
    timings = in_turns({str(n): partial(prepare, n) for n in (count, 10 * count)}, rounds=5)
    small, large = timings.values()
    seconds = {n: round(timing.seconds, 4) for n, timing in timings.items()}
    found = {n: timing.result for n, timing in timings.items()}
    return {"growth": round(large.seconds / small.seconds, 1), "seconds": seconds, "found": found}


def _match_names(count: int) -> Work:
    files = [f"item {number}/front.png" for number in range(count)]
    pairs = [Pair(f"C:/photos/{file}", "A vase.", None, "") for file in files]
    return lambda: len(match_images(Reading(Path(), Layout(), pairs=pairs), files))


def _find_copies(count: int) -> Work:
    random = np.random.default_rng(0)
    pictures = random.normal(size=(count, 1, SHAPE[1]))
    pictures[:, :, SHAPE[1] // 3 :] /= 4  # as in photographs, brightness varies more than colour
    pictures[1::100] = pictures[::100]
    views = pictures + 0.1 * random.normal(size=(count, *SHAPE))
    hashes = np.rint(SCALE * views / np.linalg.norm(views, axis=2, keepdims=True)).astype(np.int8)
    return lambda: len(twins(hashes))
