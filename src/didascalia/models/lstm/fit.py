"""The training loop."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.optim.lr_scheduler import LambdaLR

from didascalia.models.kernels import bf16_matmuls
from didascalia.models.lstm.decoders.base import Decoder
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.update import Updater
from didascalia.models.training import Checkpoint, check_losses, rate_factor
from didascalia.progress import Progress, log

CHECKPOINT_SECONDS = 10.0  # quicker epochs are not each worth a write


def fit(
    updater: Updater,
    pairs: Pairs,
    dev: Pairs,
    seed: int,
    checkpoint_file: Path,
    after_update: Callable[[], None] | None = None,
) -> list[list[float]]:
    """Train, leave the weights to keep in the decoder, and return each epoch's two losses."""
    decoder, settings = updater.decoder, updater.settings
    updates = math.ceil(len(pairs) / settings.batch_size)  # in an epoch
    least, steady = math.ceil(settings.min_updates / updates), settings.schedule == "steady"
    epochs = settings.epochs if steady else max(settings.epochs, least)
    if settings.max_updates:
        epochs = min(epochs, math.ceil(settings.max_updates / updates))
    patience = max(settings.patience, least) if steady else epochs
    run, saved = Checkpoint(checkpoint_file, decoder, updater.optimizer), time.monotonic()
    run.restore()
    done, planned = len(run.losses) * updates, epochs * updates
    schedule = LambdaLR(updater.optimizer, lambda step: rate_factor(done + step, planned, steady))
    progress = Progress("updates", None if steady else planned - done)
    while (epoch := len(run.losses)) < epochs and epochs_since_best(run.losses) < patience:
        # Seeded by the epoch, so that a resumed run draws what an undisturbed one would.
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(2**63)))
        order = pairs.epoch(random, settings.own_share)
        batches = pairs.batches(order, settings.batch_size, updater.fast)
        total = torch.zeros((), device=updater.device)
        decoder.train()
        for batch in batches:
            total += updater(batch)
            schedule.step()
            if after_update:
                after_update()
            progress.update()
        with bf16_matmuls(updater.use_bf16):
            losses = [total.item() / updates, dev_loss(decoder, dev, settings.dev_pairs)]
        check_losses(losses, epoch, settings.learning_rate)
        run.losses.append(losses)
        if steady and not epochs_since_best(run.losses):
            run.best = {name: tensor.clone() for name, tensor in decoder.state_dict().items()}
        if time.monotonic() - saved >= CHECKPOINT_SECONDS:
            run.save()
            saved = time.monotonic()
        log.debug(f"epoch {epoch + 1}: training loss {losses[0]:.3f}, dev loss {losses[1]:.3f}")
    if steady:
        decoder.load_state_dict(run.best)
    return run.losses


def epochs_since_best(losses: list[list[float]]) -> int:
    """How many epochs ago the dev loss was lowest."""
    dev = [loss for _, loss in losses]
    return len(dev) - 1 - dev.index(min(dev)) if dev else 0


@torch.no_grad()
def dev_loss(decoder: Decoder, dev: Pairs, most: int) -> float:
    """Cross-entropy per token, on up to `most` pairs spread evenly over `dev`."""
    decoder.eval()
    chosen = np.linspace(0, len(dev) - 1, min(most, len(dev))).round().astype(int)
    losses = [
        cross_entropy(decoder.forward_packed(batch), batch.targets, reduction="sum")
        for batch in dev.batches(chosen, 128)
    ]
    return torch.stack(losses).sum().item() / int(dev.steps[chosen].sum())
