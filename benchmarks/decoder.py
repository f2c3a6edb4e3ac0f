"""Training, search and growth."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.measure import Work, beside, in_turns
from benchmarks.synthetic import marked, synthetic_pairs
from benchmarks.tutorial import Tutorial
from didascalia.data.captions import Caption, write_captions
from didascalia.data.text.vocabulary import SPECIAL_TOKENS, Vocabulary
from didascalia.models import kernels
from didascalia.models.encoders.features import save_features
from didascalia.models.interface import Dataset
from didascalia.models.kinds import recipe_from
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.consensus import Examples
from didascalia.models.lstm.decoders.show_and_tell import ShowAndTell
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.search import Search
from didascalia.models.lstm.settings import DecoderSettings, TrainingSettings
from didascalia.models.lstm.update import Updater

SHAPE, WIDTH, BATCH, PAIRS, IMAGES, SIDE = (1, 2048), 512, 32, 640, 1000, 2048


def _fitting(decoder: ShowAndTell, settings: TrainingSettings, count: int) -> Work:
    features, captions = synthetic_pairs(count, decoder.embedding.num_embeddings, SHAPE)
    updater, pairs = Updater(decoder, settings), Pairs(features, range(count), captions)
    return lambda: len([updater(b) for b in pairs.batches(np.arange(count), BATCH)])


def _our_training(words: int, **changes: Any) -> Work:
    return _fitting(
        ShowAndTell(DecoderSettings(), words, SHAPE), TrainingSettings(**changes), PAIRS
    )


def _plain_training(words: int) -> Work:
    (features, captions), model = synthetic_pairs(PAIRS, words, SHAPE), Tutorial(words)
    model.take_weights(ShowAndTell(DecoderSettings(), words, SHAPE))
    batches = np.arange(PAIRS).reshape(-1, BATCH).tolist()
    return partial(model.fit, features[:, 0].float(), marked(captions), batches)


def _products(quickest: bool) -> Work:
    matrix, multiply = torch.randn(SIDE, SIDE), kernels.matmul if quickest else torch.mm
    return lambda: len([multiply(matrix, matrix) for _ in range(4)])


def train(words: int = 3000) -> dict[str, Any]:
    contenders = {
        "ours": partial(_our_training, words),
        "bfloat16": partial(_our_training, words, bfloat16="auto"),
        "baseline": partial(_plain_training, words),
    }
    contenders |= {"torch_mm": partial(_products, False), "onednn": partial(_products, True)}
    timings = in_turns(contenders, rounds=5)
    tokens = sum(len(caption) + 1 for caption in synthetic_pairs(PAIRS, words, SHAPE)[1])
    # A multiplication and an addition for each weight: forwards, and twice backwards.
    useful = (
        6 * (tokens * (8 * WIDTH + words) * WIDTH + PAIRS * 4 * WIDTH**2)
        + 4 * PAIRS * SHAPE[1] * WIDTH
    )
    rates = {name: 8 * SIDE**3 / timings.pop(name).seconds for name in ("torch_mm", "onednn")}
    ceilings = {
        name: {
            "gflops": round(rate / 1e9),
            "reached": round(useful / rate / timings["ours"].seconds, 2),
        }
        for name, rate in rates.items()
    }
    return beside(timings, PAIRS, "pairs") | {"words": words, "ceilings": ceilings}


def _searching(batched: bool) -> Work:
    torch.manual_seed(0)
    decoder = ShowAndTell(DecoderSettings(), 3000, SHAPE)
    # Trained enough to end captions at their usual length.
    _fitting(decoder, TrainingSettings(optimizer="adamw", learning_rate=2e-3), 3200)()
    features = synthetic_pairs(IMAGES, 3000, SHAPE)[0].float()
    if batched:
        batched_search, batches = BeamSearch(decoder.eval(), 3, 19), features.split(170)
        return lambda: [found[0].words for batch in batches for found in batched_search(batch)]
    plain = Tutorial(3000).eval()
    plain.take_weights(decoder)
    return lambda: [plain.search(image[0]) for image in features]


def search() -> dict[str, Any]:
    timings = in_turns(
        {"ours": partial(_searching, True), "baseline": partial(_searching, False)}, 1
    )
    ours, plain = (each.result for each in timings.values())
    same = sum(a == b for a, b in zip(ours, plain, strict=True))
    return beside(timings, IMAGES, "images") | {
        "same_captions": same,
        "mean_length": sum(map(len, ours)) / IMAGES,
    }


def _growing(images: int) -> Work:
    """The frugal recipe on five captions an image."""
    folder, recipe = tempfile.TemporaryDirectory(), recipe_from({"base": "frugal"})
    path, count, shape = Path(folder.name), 5 * images, (17, 384)
    vocabulary = Vocabulary([*SPECIAL_TOKENS, *(f"w{n}" for n in range(3000))], "en")
    texts = map(vocabulary.decode, synthetic_pairs(count, 3000, (1, 1))[1])
    write_captions(path, (Caption(str(n), str(n % images), text) for n, text in enumerate(texts)))
    save_features(path, [*map(str, range(images))], synthetic_pairs(images, 3000, shape)[0], "")

    def work() -> dict[str, float]:
        times = [time.process_time()]
        pairs = Pairs.of(Dataset([Path(folder.name)], [path]), vocabulary, torch.device("cpu"))
        times.append(time.process_time())
        model = Network.new(recipe.decoder, vocabulary, shape)
        updater = Updater(model.decoder, recipe.training)
        for batch in pairs.batches(np.random.default_rng(0).permutation(count)[:3200], BATCH):
            updater(batch)
        times.append(time.process_time())
        Search(model, recipe.search, Examples.of(pairs))
        spent = np.diff([*times, time.process_time()]) / [count, 3200, count]
        return dict(zip(("read", "update", "index"), (1e6 * spent).round().tolist(), strict=True))

    return work


def growth() -> dict[str, Any]:
    timings = in_turns(
        {"flickr8k_size": partial(_growing, 6000), "ten_times": partial(_growing, 60_000)}, 1
    )
    small, large = (sum(each.result.values()) for each in timings.values())
    sizes = {
        n: {"microseconds_per_pair": t.result, "peak_mb": t.peak_mb} for n, t in timings.items()
    }
    return {"ratio": round(large / small, 2)} | sizes
