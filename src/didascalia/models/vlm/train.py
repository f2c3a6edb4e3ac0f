"""The loop that tunes an adapter."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from didascalia.models.training import Checkpoint, check_losses, rate_factor
from didascalia.models.vlm.language_model import LanguageModel, Prefix
from didascalia.models.vlm.recipe import TuningSettings
from didascalia.progress import Progress

CHECKPOINT_SECONDS = 60.0
PREFIX_BYTES = 2e9  # the memory for keeping prompts from one epoch to the next


class Prompted(NamedTuple):
    """A photograph's tokens, the question about it, and its captions' tokens."""

    image: Tensor
    question: str
    captions: list[list[int]]


class Prompts:
    """Each example's prompt goes through the model once, as far as memory allows."""

    def __init__(self, model: LanguageModel, examples: Sequence[Prompted], keep: bool) -> None:
        self.model, self.examples = model, examples
        self.kept: dict[int, Prefix] = {}
        self.room = PREFIX_BYTES if keep else 0

    def losses(self, numbers: Sequence[int]) -> Tensor:
        """The cross-entropy of each token of these examples' captions."""
        captions = [self.examples[number].captions for number in numbers]
        return self.model.losses([*map(self._prefix, numbers)], captions)

    def _prefix(self, number: int) -> Prefix:
        if number in self.kept:
            return self.kept[number]
        image, text, _ = self.examples[number]
        prefix = self.model.read(image, text).cpu()  # a small card has no room to keep them
        if prefix.nbytes <= self.room:
            self.kept[number], self.room = prefix, self.room - prefix.nbytes
        return prefix


def fit(
    model: LanguageModel,
    train: Sequence[Prompted],
    dev: Sequence[Prompted],
    settings: TuningSettings,
    seed: int,
    checkpoint_file: Path,
) -> list[list[float]]:
    """One cycle of AdamW. Returns each epoch's training and dev loss."""
    size, weights = settings.batch_size, nn.ParameterList(model.adapter.weights().values())
    updates = math.ceil(len(train) / size)  # in an epoch
    epochs = settings.epochs
    optimizer = torch.optim.AdamW(weights, weight_decay=settings.weight_decay, fused=True)
    run, saved = Checkpoint(checkpoint_file, weights, optimizer), time.monotonic()
    run.restore("update")
    prompts, dev_prompts = Prompts(model, train, epochs > 1), Prompts(model, dev, epochs > 1)
    progress = Progress("updates", epochs * updates - len(run.losses))
    for update in range(len(run.losses), epochs * updates):
        epoch, place = divmod(update, updates)
        order = np.random.default_rng([seed, epoch]).permutation(len(train)).tolist()
        factor = rate_factor(update, epochs * updates, steady=False)
        optimizer.param_groups[0]["lr"] = settings.learning_rate * factor
        loss = prompts.losses(order[place * size : (place + 1) * size]).mean()
        check_losses([loss.item()], epoch, settings.learning_rate)
        loss.backward()
        nn.utils.clip_grad_norm_(weights, settings.clip)
        optimizer.step()
        optimizer.zero_grad()
        dev_loss = _dev_loss(dev_prompts, size) if place == updates - 1 else math.nan
        run.losses.append([loss.item(), dev_loss])
        if time.monotonic() - saved >= CHECKPOINT_SECONDS:
            run.save()
            saved = time.monotonic()
        progress.update()
    by_epoch = np.reshape(run.losses, (epochs, updates, 2))
    return [[float(rows[:, 0].mean()), float(rows[-1, 1])] for rows in by_epoch]


@torch.no_grad()
def _dev_loss(dev: Prompts, size: int) -> float:
    batches = torch.arange(len(dev.examples)).split(size)
    return torch.cat([dev.losses(batch.tolist()) for batch in batches]).mean().item()
