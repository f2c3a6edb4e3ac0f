"""Encode the photographs that a tuned model learns from or captions, each of them once."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor

from didascalia.cache.identity import identity
from didascalia.cache.store import Store
from didascalia.data.captions import ADDED, read_usable
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.images.opening import open_image
from didascalia.models.device import choose_device, rounding
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.models.encoders.features import save_features
from didascalia.models.settings import IMAGE_TOKENS_VERSION, VisionSettings
from didascalia.models.vlm.network import load_network, load_processor
from didascalia.models.vlm.vision import VisionEncoder
from didascalia.progress import Progress


def encode_tokens(
    output: Path, images: Path, source: Source, vlm: VisionSettings, fast_gpu: bool
) -> None:
    """Store the tokens of a part's usable photographs."""
    names = Inventory.load(images).kept
    save_features(output, names, encode_files(source.photographs(names), vlm, fast_gpu), "")


def encode_pairs(
    output: Path,
    captions: list[Path],
    images: list[Path],
    sources: list[Source],
    vlm: VisionSettings,
    max_pairs: int | None,
    fast_gpu: bool,
) -> None:
    """Store the tokens of the first training photographs, until they have `max_pairs` captions.

    Those that the user added come first, since they hold corrections of this model's mistakes.
    """
    source_of = {
        name: source
        for folder, source in zip(images, sources, strict=True)
        for name in Inventory.load(folder).kept
    }
    counts = Counter(caption.image for caption in read_usable(captions))
    names, pairs = [], 0
    for name in sorted(counts, key=lambda name: not name.startswith(ADDED)):
        if name in source_of and not (max_pairs and pairs >= max_pairs):
            names.append(name)
            pairs += counts[name]
    paths: dict[str, Path] = {}
    for source in {id(source): source for source in source_of.values()}.values():
        chosen = [name for name in names if source_of[name] is source]
        paths |= zip(chosen, source.photographs(chosen), strict=True)
    save_features(output, names, encode_files([paths[name] for name in names], vlm, fast_gpu), "")


def encode_files(paths: Sequence[Path], vlm: VisionSettings, fast_gpu: bool) -> Tensor:
    """Images × tokens × width, remembered by their pixels, so across studies and killed runs."""
    device = choose_device()
    network = load_network(vlm.name, vlm.revision, device, fast_gpu)
    encoder = VisionEncoder(network, load_processor(vlm.name, vlm.revision), vlm.int8)
    component = [identity(vlm), str(network.dtype), rounding(device)]
    store = Store.named("tokens", component, IMAGE_TOKENS_VERSION)
    progress = Progress("images encoded", len(paths))

    def recall(path: Path) -> Tensor:
        pixels = encoder.preprocess(open_image(path, DECODE_SIZE))
        key = hashlib.sha256(pixels.numpy().tobytes()).hexdigest()

        def compute(_keys: list[str]) -> Iterator[dict[str, bytes]]:
            yield {key: save({"tokens": encoder.run([pixels])[0]})}

        tokens = load(store.memoize([key], compute)[key])["tokens"]
        progress.update()
        return tokens

    return torch.stack([recall(path) for path in paths])
