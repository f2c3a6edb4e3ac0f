"""How much a score, or a difference of two, owes to the choice of test images.

A system is a list of runs, such as seeds, each with its per-image statistics. Its score is the
mean of its runs' scores. Only images are resampled: the runs are taken as they are.
`extra` names the plug-in metrics, whose values follow `COLUMNS` in the statistics.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from didascalia.evaluation.metrics import bleu

SAMPLES = 1000
METRICS = ("bleu4", "rouge_l", "cider")
Runs = Sequence[np.ndarray]
# The stored statistics of an image. Their sums give the scores of any sample of images.
COLUMNS = ("images", *bleu.COLUMNS, "rouge_l", "cider")


def totals(sums: np.ndarray, extra: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Scores from the sums of `COLUMNS` and then of `extra`, which lie along the last axis."""
    total = dict(zip([*COLUMNS, *extra], np.moveaxis(sums, -1, 0), strict=False))
    scores = bleu.totals(sums[..., 1 : 1 + len(bleu.COLUMNS)])
    scores |= {name: 100 * total[name] / total["images"] for name in ("rouge_l", "cider")}
    return scores | {name: total[name] / total["images"] for name in extra}


class Difference(NamedTuple):
    """A difference of two scores, its 95% interval, and its two-sided p-value."""

    value: float
    low: float
    high: float
    p: float


def resampled(runs: Runs, seed: int = 0, extra: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Scores on resamplings of the images. The same seed and count draw the same images."""
    random, count, stacked = np.random.default_rng(seed), len(runs[0]), np.hstack(runs)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(SAMPLES)
    )
    sums = np.array([weights @ stacked for weights in draws]).reshape(SAMPLES, len(runs), -1)
    return {name: values.mean(1) for name, values in totals(sums, extra).items()}


def intervals(
    runs: Runs, seed: int = 0, extra: Sequence[str] = ()
) -> dict[str, tuple[float, float]]:
    """95% percentile intervals."""
    samples = resampled(runs, seed, extra)
    return {name: _middle(samples[name]) for name in (*METRICS, *extra)}


def paired_test(
    first: Runs, second: Runs, seed: int = 0, extra: Sequence[str] = ()
) -> dict[str, Difference]:
    """`second` minus `first`, both scored on the same images in the same order."""
    before, after = (totals(np.sum(runs, axis=1), extra) for runs in (first, second))
    samples = resampled(first, seed, extra), resampled(second, seed, extra)
    differences = {}
    for name in (*METRICS, *extra):
        gaps = samples[1][name] - samples[0][name]
        rarer_side = min(np.sum(gaps <= 1e-9), np.sum(gaps >= -1e-9))
        p = min(1.0, 2 * (int(rarer_side) + 1) / (SAMPLES + 1))
        value = float(after[name].mean() - before[name].mean())
        differences[name] = Difference(value, *_middle(gaps), p)
    return differences


def _middle(samples: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)
