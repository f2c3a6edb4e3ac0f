"""The jobs that train a model of any kind, and that caption the scored photographs with it."""

import random
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from didascalia.data.captions import BORROWED, Caption, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.errors import DidascaliaError, some
from didascalia.images.opening import BadImageError
from didascalia.models.confidence import Generated
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import encoder_weights, load_features
from didascalia.models.folder import HISTORY, SIGNALS
from didascalia.models.interface import CaptionModel, Dataset, TrainingSet, build
from didascalia.models.loop import generate_batches
from didascalia.models.spec import ModelSpec, Recipe
from didascalia.progress import Progress, log
from didascalia.storage.files import CHECKPOINT, write_json


def train_cell(
    output: Path,
    recipe: Recipe,
    language: str,
    seed: int,
    captions: list[Path],
    features: list[Path],
    dev_captions: Path,
    dev_features: Path,
    sources: Sequence[Source] = (),
    vocabulary: Path | None = None,
    skipgram_vectors: Path | None = None,
    text_tower_vectors: Path | None = None,
) -> None:
    """Fit a new model, and store it with its history."""
    encoder_weights([*features, dev_features])
    train = TrainingSet(
        captions,
        features,
        sources,
        seed=seed,
        checkpoint=output / CHECKPOINT,
        vocabulary=vocabulary,
        skipgram_vectors=skipgram_vectors,
        text_tower_vectors=text_tower_vectors,
    )
    if not (dev := Dataset([dev_captions], [dev_features], sources[:1])).pairs:
        raise DidascaliaError(
            f"No dev image has a caption in {language}, and training needs some. "
            f"Add them to the existing captions of `languages.{language}` in params.yaml."
        )
    model = _seeded(recipe, language, seed)
    losses = [[float(a), float(b)] for a, b in model.fit(train, dev) or ()]
    model.save(output)
    borrowed = sum(pair.image.startswith(BORROWED) for pair in train.pairs)
    history = {
        "pairs": len(train.pairs) - borrowed,
        "borrowed": borrowed,
        "kept_epoch": len(losses),
    }
    write_json(output / HISTORY, history | model.history | {"losses": losses})


def decode_cell(
    output: Path,
    spec: ModelSpec,
    images: list[Path],
    sources: Sequence[Source] = (),
    encoded: Sequence[Path] = (),
    trained: Path | None = None,
    captions: Sequence[Path] = (),
    features: Sequence[Path] = (),
    language: str = "en",
    seed: int = 0,
    cores: int = 1,
) -> None:
    """Store a caption for each photograph of the parts `images`, and its signals of confidence.

    `encoded` has those parts' features, encoder by encoder. `captions` and `features` are the
    training pairs.
    """
    encoder_weights([*encoded[: len(images)], *features])
    model = _seeded(spec, language, seed)
    if trained:
        model.load(trained)
    accuracy = model.consult(Dataset([*captions], [*features]), output)
    parts = [Inventory.load(folder).kept for folder in images]
    paths = [
        path
        for source, part in zip(sources, parts, strict=False)
        for path in source.photographs(part)
    ]
    tables = [
        load_features(encoded[n : n + len(parts)])[1] for n in range(0, len(encoded), len(parts))
    ]
    written = _generate(model, names := [*chain(*parts)], paths, tables, cores)
    if blank := [name for name, caption in written.items() if not caption.text]:
        problem = f"The model gave no caption of {len(blank):,} photographs ({some(blank)})"
        if len(blank) > spec.most_blank * len(names):
            raise DidascaliaError(f"{problem}. Run again, or name another model in params.yaml.")
        log.warning(f"{problem}, which score 0")
    write_captions(output, (Caption(n, n, each.text, human=False) for n, each in written.items()))
    signals = {name: caption.signals for name, caption in written.items()}
    cut = [name for name, caption in written.items() if caption.is_cut]
    write_json(output / SIGNALS, {"signals": signals, "cut": cut, "check_accuracy": accuracy})


def describe(
    output: Path,
    spec: Recipe,
    trained: Path,
    images: list[Path],
    sources: list[Source],
    most: int,
    cores: int = 1,
) -> None:
    """Store the model's English captions of up to `most` training photographs."""
    model, photographs = _seeded(spec, "en", 0), dict[str, Path]()
    model.load(trained)
    model.encoders = [Encoder(spec.encoder, model.device), *model.own_encoders()]
    for source, folder in zip(sources, images, strict=True):
        names = Inventory.load(folder).kept[: most - len(photographs)]
        photographs |= zip(names, source.photographs(names), strict=True)
    found = _generate(model, [*photographs], [*photographs.values()], [], cores)
    write_captions(output, (Caption(n, n, each.text, human=False) for n, each in found.items()))


def _generate(
    model: CaptionModel, names: list[str], paths: list[Path], tables: list[Tensor], cores: int
) -> dict[str, Generated]:
    found, progress = list[Generated](), Progress("images captioned", len(names))
    for number, batch in enumerate(generate_batches([model], paths, tables, cores), 1):
        for outcome in batch:
            if isinstance(outcome, BadImageError):
                raise outcome
            found += outcome
        if number % cores == 0:  # batches end `cores` at a time; in between, the rate looks too low
            progress.update(len(found) - progress.n)
    return dict(zip(names, found, strict=True))


def _seeded(spec: ModelSpec, language: str, seed: int) -> CaptionModel:
    for seeder in (random.seed, np.random.seed, torch.manual_seed):
        seeder(seed)
    return build(spec, language, choose_device())
