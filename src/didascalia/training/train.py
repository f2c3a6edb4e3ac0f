"""Train one cell's model."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch

from didascalia.decoders.base import Decoder
from didascalia.decoders.model import Model
from didascalia.decoders.settings import DecoderSettings
from didascalia.device import choose_device, trains_fast
from didascalia.errors import DidascaliaError
from didascalia.files import CHECKPOINT, write_json
from didascalia.model_folder import HISTORY
from didascalia.progress import log
from didascalia.tensors import load_tensors
from didascalia.text.vocabulary import Vocabulary
from didascalia.training.fit import epochs_since_best, fit
from didascalia.training.pairs import Pairs
from didascalia.training.settings import TrainingSettings
from didascalia.training.update import Updater


def train(
    output: Path,
    vocabulary: Path,
    captions: list[Path],
    features: list[Path],
    dev_captions: Path,
    dev_features: Path,
    vectors: Path | None,
    decoder: DecoderSettings,
    training: TrainingSettings,
    seed: int,
) -> None:
    started, device, words = time.monotonic(), choose_device(), Vocabulary.load(vocabulary)
    pairs = Pairs.read(captions, features, words, device)
    dev = Pairs.read([dev_captions], [dev_features], words, device)
    if not len(dev):
        raise DidascaliaError(
            f"No dev image has a caption in {words.language}, and training needs some. "
            f"Add them to the existing captions of `languages.{words.language}` in params.yaml."
        )
    torch.manual_seed(seed)
    model = Model.new(decoder, words, (pairs.features.shape[1], pairs.features.shape[2]))
    counts = torch.bincount(torch.from_numpy(pairs.tokens), minlength=len(words))
    model.decoder.to(device).calibrate(pairs.features, counts.to(device))
    put_back = _start_from(vectors, model.decoder) if vectors else None
    updater = Updater(model.decoder, training, trains_fast(device))
    hooks = [put_back] if put_back and training.freeze_vectors else []
    losses = fit(updater, pairs, dev, seed, output / CHECKPOINT, *hooks)
    kept = len(losses) - (epochs_since_best(losses) if training.schedule == "steady" else 0)
    model.save(output)
    write_json(output / HISTORY, {"pairs": len(pairs), "kept_epoch": kept, "losses": losses})
    log.info(
        f"kept epoch {kept} of {len(losses)}, dev perplexity {math.exp(losses[kept - 1][1]):.1f}, "
        f"{time.monotonic() - started:.0f} s on {device}"
    )


def _start_from(file: Path, decoder: Decoder) -> Callable[[], None]:
    """Put pretrained vectors among the embeddings, and return what puts them there again."""
    table, stored = decoder.embedding.weight.detach(), load_tensors(file)
    numbers, vectors = stored["numbers"].to(table.device), stored["vectors"].to(table.device)
    # Centred, and as large as the random rows, so that only what they know sets them apart.
    vectors = vectors - vectors.mean(0)
    vectors *= table.square().mean().sqrt() / vectors.square().mean().sqrt().clamp(min=1e-12)

    def put() -> None:
        table[numbers, : vectors.shape[1]] = vectors

    put()
    return put
