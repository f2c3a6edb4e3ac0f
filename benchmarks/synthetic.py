"""Pairs with the lengths and word frequencies of real ones, and something to learn."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

TOPICS, PLACES, FULL_STOP = 8, 40, 2


def synthetic_pairs(
    count: int, words: int, shape: tuple[int, int]
) -> tuple[Tensor, list[list[int]]]:
    """Most words follow from the image and their place; the rest are drawn by Zipf's law."""
    random = np.random.default_rng(0)
    topics = random.integers(TOPICS, size=count)
    centres = torch.from_numpy(random.normal(size=(TOPICS, *shape))).half()
    features = torch.empty(count, *shape).half().normal_(generator=torch.Generator().manual_seed(0))
    for rows, own in zip(features.split(1000), torch.from_numpy(topics).split(1000), strict=True):
        rows.add_(centres[own]).mul_(0.2)
    lengths = random.normal(12, 3.5, count).clip(4, PLACES).round().astype(int)
    drawn = 2 + np.exp(random.random((count, PLACES)) * np.log(words - 2)).astype(int)
    fitting = 3 + topics[:, None] * PLACES + np.arange(PLACES)
    table = np.where(random.random((count, PLACES)) < 0.85, fitting, drawn)
    return features, [
        [*row[: n - 1].tolist(), FULL_STOP] for row, n in zip(table, lengths, strict=True)
    ]


def marked(captions: list[list[int]]) -> list[Tensor]:
    return [torch.tensor([0, *caption, 1]) for caption in captions]


def rates(works: dict[str, Callable[[], object]], count: int, device: torch.device) -> Any:
    """How many of `count` each work does in a second, by the wall clock."""
    found = {}
    for name, work in [*works.items()] * 2:  # the first turn warms up and captures
        started = time.perf_counter()
        work()
        torch.zeros(1, device=device).item()  # waits for the device
        found[name] = round(count / (time.perf_counter() - started))
    return found
