"""Training and search."""

import os
import sys
from functools import partial
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
import torch

from benchmarks.measure import LAST_RELEASE, Work, beside, in_turns, unpack
from benchmarks.synthetic import marked, synthetic_pairs
from benchmarks.tutorial import Tutorial
from didascalia.models.kinds import recipe_from
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.decoders.show_and_tell import ShowAndTell
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.settings import DecoderSettings, TrainingSettings
from didascalia.models.lstm.update import Updater

SHAPE, BATCH, PAIRS, IMAGES = (1, 2048), 32, 640, 1000
RELEASED = """\
import sys
from benchmarks.decoder import _our_training
work = _our_training(int(sys.argv[1]))
print()
for _ in sys.stdin:
    print(work())
"""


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


def _released_training(words: int) -> Work:
    """The same work, by the last release's code in a process of its own."""
    folder, pipes = unpack(LAST_RELEASE), {"stdin": PIPE, "stdout": PIPE, "text": True}
    command = sys.executable, "-uc", RELEASED, str(words)
    child = Popen(command, cwd=folder, env=os.environ | {"PYTHONPATH": "src"}, **pipes)
    child.stdout.readline()

    def work() -> None:
        print(file=child.stdin, flush=True)
        child.stdout.readline()

    return work


def train() -> dict[str, Any]:
    """With a small study's vocabulary, and with COCO's."""
    line, default = {}, recipe_from({"base": "paper"}).training.bfloat16
    for words in (3000, 11_520):
        contenders = {
            "ours": partial(_our_training, words, bfloat16=default),
            "float32": partial(_our_training, words),
            "baseline": partial(_released_training, words),
            "packed_lstm": partial(_plain_training, words),
        }
        line[str(words)] = beside(in_turns(contenders), PAIRS, "pairs")
    return line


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
