"""Check a CUDA card against the CPU, and time it: `python -m benchmarks.gpu`.

It runs from a checkout that is not installed, with torch, numpy and, for `tuned`, tokenizers.
`--device cpu` goes through the same code at a small size.
"""

# ruff: noqa: E402
import argparse
import copy
import json
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

sys.path.append(str(Path(__file__).parent.parent / "src"))
# The measured code imports these for settings and files. None is used here, nor what they need.
UNUSED = """models.lstm.settings models.vlm.recipe models.interface models.tensors
models.encoders.settings cache.store
net.hub data.captions data.text.capitals data.text.spacing data.text.tokens
progress storage.files"""
sys.modules |= {f"didascalia.{name}": MagicMock() for name in UNUSED.split()}
sys.modules["didascalia.settings.machine"] = MagicMock(CAP_VARIABLE="no cap")
if not find_spec("PIL"):
    sys.modules["PIL"] = MagicMock()

import numpy as np
import torch

from benchmarks.synthetic import marked, rates, synthetic_pairs
from benchmarks.tutorial import Tutorial
from didascalia.models.encoders.siglip import DEFAULTS, ImageTower
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.consensus import Examples
from didascalia.models.lstm.constraints import Constraints
from didascalia.models.lstm.decoders.aligned import Aligned
from didascalia.models.lstm.decoders.attentive import Attentive
from didascalia.models.lstm.decoders.show_and_tell import ShowAndTell
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.update import Updater

CELL = 20 * 2300 * 15  # pairs seen by a 20-shard cell that stops after 15 epochs


def sgd(learning_rate: float) -> Any:
    plain = {"weight_decay": 0, "label_smoothing": 0, "clip": 5}
    return SimpleNamespace(bfloat16=False, optimizer="sgd", learning_rate=learning_rate, **plain)


def check(kind: Any, device: torch.device) -> dict[str, Any]:
    """The same updates and the same search on the CPU, on the device, and in its fast mode."""
    features, captions = synthetic_pairs(640, 400, (5, 64))
    start, losses, found = kind(SimpleNamespace(width=64, dropout=0), 400, (5, 64)).train(), {}, []
    if kind is Aligned:
        start.use_word_vectors(torch.nn.functional.normalize(torch.randn(400, 64)))
    for layer in start.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0
    for name, where in (("cpu", torch.device("cpu")), ("plain", device), ("fast", device)):
        updater = Updater(copy.deepcopy(start).to(where), sgd(0.2), fast=name == "fast")
        batches = Pairs(features.to(where), range(640), captions).batches(
            np.arange(640), 32, updater.fast
        )
        losses[name] = np.array([updater(batch).item() for batch in batches])
    for where in (device, torch.device("cpu")):  # weights trained on the device, used on both
        search = BeamSearch(copy.deepcopy(updater.decoder).to(where).eval(), 3, 19)
        found.append([each[0].words for each in search(features.to(where).float())])
    gaps = {name: float(abs(losses[name] / losses["cpu"] - 1).max()) for name in ("plain", "fast")}
    same = float(np.mean([a == b for a, b in zip(*found, strict=True)]))
    passed = gaps["plain"] < 0.005 and gaps["fast"] < 0.03 and same > 0.95
    return {"passed": passed, "loss_gaps": gaps, "same_captions": same}


@torch.no_grad()
def encoder(device: torch.device, count: int, layers: int) -> dict[str, Any]:
    """SigLIP's image tower with random weights: held to the CPU's, and timed in both precisions."""
    tower = ImageTower(DEFAULTS | {"num_hidden_layers": layers}).eval()
    pixels = torch.rand(min(count, 128), 3, 224, 224) * 2 - 1
    expected = {merge: tower(pixels[:2], merge)[0] for merge in (0, 64)}
    tower, pixels = tower.to(device), pixels.to(device)

    def run(in_bf16: bool, merge: int = 0) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, in_bf16):
            vectors = [tower(pixels, merge)[0] for _ in range(count // len(pixels))]
        return vectors[0][:2].float().cpu()

    cosines = [
        torch.cosine_similarity(run(True, m), each).min().item() for m, each in expected.items()
    ]
    timed = rates({"float32": lambda: run(False), "bfloat16": lambda: run(True)}, count, device)
    return {"passed": min(cosines) > 0.99, "cosines": cosines, "images_per_second": timed}


def aligned_speed(device: torch.device, count: int, words: int) -> dict[str, Any]:
    """The aligned decoder's training, and its constrained beam search."""
    features, captions = synthetic_pairs(count, words, (17, 768))
    pairs, order = Pairs(features.to(device), range(count), captions), np.arange(count)
    start = Aligned(SimpleNamespace(width=256, dropout=0.4), words, (17, 768))
    start.use_word_vectors(torch.nn.functional.normalize(torch.randn(words, 768)))
    adamw = SimpleNamespace(**vars(sgd(2e-3)) | {"optimizer": "adamw", "label_smoothing": 0.1})
    updaters = {
        n: Updater(copy.deepcopy(start).to(device), adamw, n == "fast") for n in ("plain", "fast")
    }

    def epoch(updater: Updater) -> Callable[[], object]:
        return lambda: [updater(batch) for batch in pairs.batches(order, 32, updater.fast)]

    training = rates({name: epoch(each) for name, each in updaters.items()}, count, device)
    vocabulary = MagicMock(words=["w"] * words, __len__=lambda _: words)
    constrain = Constraints.of(Examples.of(pairs), vocabulary).to(device).apply
    search = BeamSearch(updaters["fast"].decoder.eval(), 8, 40, 32, constrain=constrain)
    images = pairs.features[: min(512, count // 8)].float()
    searching = rates({"beam": lambda: search(images)}, len(images), device)
    return {"pairs_per_second": training, "searched_images_per_second": searching["beam"]}


def speed(device: torch.device, count: int, words: int) -> dict[str, Any]:
    features, captions = synthetic_pairs(count, words, (1, 2048))
    pairs, order = Pairs(features.to(device), range(count), captions), np.arange(count)
    start = ShowAndTell(SimpleNamespace(width=512, dropout=0.3), words, (1, 2048))

    def ours(fast: bool) -> Callable[[], object]:
        updater = Updater(copy.deepcopy(start).to(device), sgd(2.0), fast)
        return lambda: [updater(batch) for batch in pairs.batches(order, 32, fast)]

    plain, data = Tutorial(words).to(device), (pairs.features[:, 0].float(), marked(captions))
    plain.take_weights(start)
    works = {"baseline": lambda: plain.fit(*data, order.reshape(-1, 32).tolist())}
    works |= {"plain": ours(False), "fast": ours(True)}
    timed = rates(works, count, device)
    best = max(timed["plain"], timed["fast"])
    return {
        "ratio": round(best / timed["baseline"], 2),
        "pairs_per_second": timed,
        "cell_seconds": round(CELL / best),
    }


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = torch.device(parser.parse_args().device)
    on_card = device.type == "cuda"
    if on_card and not torch.cuda.is_available():
        parser.error("torch finds no CUDA card. To try the same code without one: --device cpu")
    torch.manual_seed(0)
    torch.backends.mkldnn.enabled = on_card  # on a CPU, its bfloat16 LSTM needs AVX-512
    checks = {kind.__name__: check(kind, device) for kind in (ShowAndTell, Attentive, Aligned)}
    name = torch.cuda.get_device_name(device) if on_card else "cpu"
    timed = speed(device, 16_000, 11_520) if on_card else speed(device, 32, 400)
    checks["SigLIP"] = encoder(device, 2048, 12) if on_card else encoder(device, 2, 1)
    if find_spec("tokenizers"):
        from benchmarks.gpu_tuned import tuned

        checks["tuned"] = tuned(device)
    else:
        print("The tuned recipe is left out, since tokenizers is not installed.", file=sys.stderr)
    timed["aligned"] = aligned_speed(device, *((8000, 3000) if on_card else (32, 400)))
    print(
        json.dumps({"device": name, "torch": torch.__version__, "checks": checks} | timed, indent=2)
    )
    return not all(each["passed"] for each in checks.values())


if __name__ == "__main__":
    sys.exit(main())
