"""Train one cell's model."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from didascalia.data.embeddings.settings import ALIGNED
from didascalia.data.text.vocabulary import Vocabulary
from didascalia.errors import DidascaliaError
from didascalia.models.decoders.base import Decoder
from didascalia.models.decoders.model import Model
from didascalia.models.device import can_train_fast, choose_device
from didascalia.models.encoders.features import encoder_weights
from didascalia.models.folder import HISTORY, WORD_VECTORS
from didascalia.models.settings import DecoderSettings, TrainingSettings
from didascalia.models.tensors import load_tensors
from didascalia.models.training.alignment import alignment
from didascalia.models.training.fit import epochs_since_best, fit
from didascalia.models.training.pairs import Pairs
from didascalia.models.training.update import Updater
from didascalia.progress import log
from didascalia.storage.files import CHECKPOINT, write_json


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
    fast_gpu: bool,
    word_vectors: Path | None = None,
) -> None:
    """Fit a new decoder to the pairs, and store it with its history."""
    encoder_weights([*features, dev_features])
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
    history: dict[str, Any] = {"pairs": len(pairs) - pairs.borrowed, "borrowed": pairs.borrowed}
    if word_vectors:
        history |= _offer_word_vectors(word_vectors, model.decoder, dev, training.min_alignment)
    put_back = _start_from(vectors / ALIGNED, model.decoder) if vectors else None
    is_fast = fast_gpu and model.decoder.supports_cuda_graphs and can_train_fast(device)
    updater = Updater(model.decoder, training, is_fast)
    hooks = [put_back] if put_back and training.freeze_vectors else []
    losses = fit(updater, pairs, dev, seed, output / CHECKPOINT, *hooks)
    kept = len(losses) - (epochs_since_best(losses) if training.schedule == "steady" else 0)
    model.save(output)
    precision = "bfloat16" if updater.fast or updater.use_bf16 else "float32"
    history |= {"kept_epoch": kept, "precision": precision, "losses": losses}
    write_json(output / HISTORY, history)
    log.info(
        f"kept epoch {kept} of {len(losses)}, dev perplexity {math.exp(losses[kept - 1][1]):.1f}, "
        f"{time.monotonic() - started:.0f} s on {device}"
    )


def _offer_word_vectors(folder: Path, decoder: Decoder, dev: Pairs, least: float) -> dict[str, Any]:
    """Give the decoder the text tower's vectors, unless dev shows that they know too little."""
    vectors = load_tensors(folder / WORD_VECTORS)["vectors"]
    found = alignment(vectors, dev)
    if found >= least:
        decoder.use_word_vectors(vectors)
    else:
        log.warning(f"the encoder hardly knows this language ({found:.2f}), so its words go unused")
    return {"alignment": found, "word_vectors": found >= least}


def _start_from(file: Path, decoder: Decoder) -> Callable[[], None]:
    """Put pretrained vectors among the embeddings, and return what puts them there again."""
    if not isinstance(embedding := getattr(decoder, "embedding", None), torch.nn.Embedding):
        raise DidascaliaError(
            f"{type(decoder).__name__} has no `embedding` for skip-gram's vectors. Give it an "
            "`nn.Embedding` of that name, or take `skipgram` out of its block in the grid."
        )
    table, stored = embedding.weight.detach(), load_tensors(file)
    token_ids, vectors = stored["numbers"].to(table.device), stored["vectors"].to(table.device)
    # Centred, and as large as the random rows, so that only what they know sets them apart.
    vectors = vectors - vectors.mean(0)
    # Not torch's root: it starts from an estimate that the processor makes in its own way.
    vectors *= math.sqrt(table.square().mean().item() / (vectors.square().mean().item() or 1))

    def put() -> None:
        table[token_ids, : vectors.shape[1]] = vectors

    put()
    return put
