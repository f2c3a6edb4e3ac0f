"""A frozen encoder, and the cache that lets it see each photograph once."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from safetensors.torch import load, save
from torch import Tensor

from didascalia.cache.identity import identity
from didascalia.cache.store import Store, remembered_digests
from didascalia.errors import DidascaliaError
from didascalia.images.opening import open_image
from didascalia.models.device import (
    GPU_BATCH,
    batch_invariant,
    has_bfloat16,
    own_random_numbers,
    rounding,
)
from didascalia.models.encoders.settings import FEATURES_VERSION, EncoderSettings, FeatureSettings
from didascalia.models.int8 import has_int8, quantize
from didascalia.progress import Progress
from didascalia.settings.machine import reuse_freed_memory
from didascalia.settings.plugins import load_class

DECODE_SIZE = 600  # twice the largest usual input, so that a quick JPEG decode costs no detail


def weights_digest(network: torch.nn.Module, file: Path | None = None) -> str:
    """The SHA-256 of a network's weights, or of their file, which is remembered."""
    if file:
        return remembered_digests([file])[0]
    digest = hashlib.sha256()
    for _, tensor in sorted(network.state_dict().items()):
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def precision_on(device: torch.device, settings: FeatureSettings) -> dict[str, bool]:
    """What `bfloat16`, and any `int8`, come to on this device."""
    bfloat16 = has_bfloat16(device) if settings.bfloat16 == "auto" else settings.bfloat16
    if not isinstance(settings, EncoderSettings):
        return {"bfloat16": bfloat16}
    return {"bfloat16": bfloat16, "int8": settings.int8 and has_int8(device) and not bfloat16}


class Encoder:
    """Turns photographs into the features that decoders read."""

    def __init__(
        self, settings: FeatureSettings, device: torch.device, network: Any = None
    ) -> None:
        """`network` is its `ImageEncoder`, if that is built already."""
        reuse_freed_memory()
        self.settings, self.device = settings, device
        self.precision = precision_on(device, settings)
        with own_random_numbers():
            self.network = network or load_class(settings.implementation())(settings)
        self.network.eval().to(device)
        # What tells these weights from another revision's.
        self.weights_digest = weights_digest(self.network, self.network.weights_file)
        if self.precision.get("int8") and self.network.backbone.int8_part:
            quantize(self.network.backbone.int8_part, self.weights_digest)
        # A CPU is quickest while the activations fit its cache.
        self.batch_size = self.network.batch_size or (4 if device.type == "cpu" else GPU_BATCH)

    def preprocess(self, image: Image.Image) -> Tensor:
        """A picture as the network takes it."""
        return self.network.preprocess(image)

    def encode(self, images: Sequence[Image.Image]) -> Tensor:
        """Pictures' features."""
        return self.run([*map(self.preprocess, images)])

    def encode_files(self, paths: Sequence[Path]) -> Tensor:
        """As `run`, but cached by weights and pixels, so other studies and killed runs reuse it."""
        settings = self.settings.model_copy(update=self.precision)
        component = [identity(settings), self.weights_digest, rounding(self.device)]
        store = Store.named("features", component, FEATURES_VERSION)
        progress, size, features = Progress("images encoded", len(paths)), 8 * self.batch_size, []
        # Under a lock, or the seeds of one cell would each encode the same photographs.
        with store.lock([*map(str, paths)]), ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for start in range(0, len(paths), size):
                pixels = list(pool.map(self._read, paths[start : start + size]))
                features += self._memoized(pixels, store)
                progress.update(len(pixels))
        return torch.stack(features)

    def _read(self, path: Path) -> Tensor:
        return self.preprocess(open_image(path, DECODE_SIZE))

    def _memoized(self, pixels: list[Tensor], store: Store) -> list[Tensor]:
        keys = [hashlib.sha256(image.numpy().tobytes()).hexdigest() for image in pixels]
        by_key = dict(zip(keys, pixels, strict=True))

        def compute(missing: list[str]) -> Iterator[dict[str, bytes]]:
            batch = torch.stack([by_key[key] for key in missing])
            rows = batch_invariant(lambda x: self.run([*x]), batch, self.device, self.batch_size)
            yield {k: save({"features": row.clone()}) for k, row in zip(missing, rows, strict=True)}

        stored = store.memoize(keys, compute)
        return [load(stored[key])["features"] for key in keys]

    @torch.no_grad()
    def run(self, pixels: list[Tensor]) -> Tensor:
        """Preprocessed pictures' features: images × regions × channels, in half precision."""
        with torch.autocast(self.device.type, torch.bfloat16, self.precision["bfloat16"]):
            batches = torch.stack(pixels).split(self.batch_size)
            rows = [self.network(batch.to(self.device)) for batch in batches]
        features = torch.cat(rows).half().cpu()
        if features.dim() != 3 or not features.isfinite().all():
            raise DidascaliaError(
                f"{self.settings.label()} gave features of shape {[*features.shape]}. Have it give "
                "images × regions × channels, with values that float16 can hold."
            )
        return features
