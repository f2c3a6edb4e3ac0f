"""Tune one cell's adapter."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from didascalia.data.captions import BORROWED
from didascalia.models.device import choose_device, repeatable
from didascalia.models.encoders.features import encoder_weights, load_features
from didascalia.models.folder import HISTORY
from didascalia.models.settings import TrainingSettings, VlmSettings
from didascalia.models.training.checkpoint import Checkpoint
from didascalia.models.training.fit import check_losses, rate_factor
from didascalia.models.vlm.language_model import LanguageModel, Prefix
from didascalia.models.vlm.neighbours import Neighbours, question, read_examples
from didascalia.models.vlm.network import load_network, load_processor
from didascalia.progress import Progress
from didascalia.storage.files import CHECKPOINT, write_json

CHECKPOINT_SECONDS = 60.0
PREFIX_BYTES = 2e9  # of prompts that are kept from one epoch to the next
MOST_TOKENS = 128  # of a caption that are learnt


class Example(NamedTuple):
    """A photograph's tokens, the question about it, and its captions' tokens."""

    image: Tensor
    question: str
    captions: list[list[int]]


class Prompts:
    """Each example's prompt goes through the model once, as far as memory allows."""

    def __init__(self, model: LanguageModel, examples: Sequence[Example], keep: bool) -> None:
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


def tune(
    output: Path,
    captions: list[Path],
    features: list[Path],
    tokens: Path,
    dev_captions: Path,
    dev_features: Path,
    dev_tokens: Path,
    vlm: VlmSettings,
    training: TrainingSettings,
    seed: int,
    fast_gpu: bool,
    language: str = "en",
) -> None:
    """Fit an adapter to the photographs in `tokens`, and store it with its neighbours."""
    encoder_weights([*features, dev_features])
    network = load_network(vlm.name, vlm.revision, choose_device(), fast_gpu)
    torch.manual_seed(seed)
    processor = load_processor(vlm.name, vlm.revision)
    model = LanguageModel(network, processor, vlm.rank, vlm.int8_language)
    texts, vectors = read_examples(captions, features, language)
    neighbours = Neighbours(vectors, [found[0] for found in texts.values()])
    places = {name: place for place, name in enumerate(texts)}

    def examples(texts: dict[str, list[str]], vectors: Tensor, folder: Path) -> list[Example]:
        rows, images = load_features([folder])
        return [
            Example(
                images[rows[name]],
                question(neighbours.nearest(vector, vlm.neighbours, places.get(name))),
                [model.encode(text)[:MOST_TOKENS] for text in texts[name]],
            )
            for name, vector in zip(texts, vectors, strict=True)
            if name in rows
        ]

    train = examples(texts, vectors, tokens)
    dev = examples(*read_examples([dev_captions], [dev_features], language), dev_tokens)
    dev = dev[
        : 1 + int(np.searchsorted(np.cumsum([len(e.captions) for e in dev]), training.dev_pairs))
    ]
    pairs = sum(len(example.captions) for example in train)
    epochs = max(training.epochs, math.ceil(vlm.min_pairs / pairs))
    training = training.model_copy(update={"epochs": epochs})
    with repeatable(model.device):
        losses = fit(model, train, dev, training, seed, output / CHECKPOINT)
    model.adapter.save(output, vlm.name, vlm.revision, model.start_token)
    neighbours.save(output)
    borrowed = sum(len(found) for name, found in texts.items() if name.startswith(BORROWED))
    history = {"pairs": sum(map(len, texts.values())) - borrowed, "borrowed": borrowed}
    write_json(
        output / HISTORY,
        history
        | {"tuned_pairs": pairs}
        | {"kept_epoch": len(losses), "precision": str(model.dtype).removeprefix("torch.")}
        | {"losses": losses},
    )


def fit(
    model: LanguageModel,
    train: Sequence[Example],
    dev: Sequence[Example],
    settings: TrainingSettings,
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
        check_losses([loss.item()], epoch, settings)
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
