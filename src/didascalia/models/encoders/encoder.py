"""A frozen encoder, and the cache that lets it see each photograph once."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from didascalia.models.device import GPU_BATCH, batch_invariant, has_bfloat16, rounding
from didascalia.models.encoders.backbones import load_backbone
from didascalia.models.kernels import QuickInference
from didascalia.models.settings import FEATURES_VERSION, EncoderSettings
from didascalia.utils.cache import Store, remembered_digests
from didascalia.utils.identity import identity
from didascalia.utils.images import open_image
from didascalia.utils.progress import Progress

DECODE_SIZE = 600  # twice the largest usual input, so that a quick JPEG decode costs no detail


def weights_digest(network: torch.nn.Module, file: Path | None = None) -> str:
    """The SHA-256 of a network's weights, or of their file, which is remembered."""
    if file:
        return remembered_digests([file])[0]
    digest = hashlib.sha256()
    for _, tensor in sorted(network.state_dict().items()):
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


def uses_bfloat16(settings: EncoderSettings, device: torch.device) -> bool:
    """The setting, or for `auto`, whether the device has the instructions."""
    return has_bfloat16(device) if settings.bfloat16 == "auto" else settings.bfloat16


class Encoder:
    """Turns photographs into the features that decoders read."""

    def __init__(self, settings: EncoderSettings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.backbone, self.bfloat16 = load_backbone(settings), uses_bfloat16(settings, device)
        self.backbone.network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # A CPU is quickest while the activations fit its cache.
        self.batch_size = 4 if device.type == "cpu" else GPU_BATCH

    @cached_property
    def weights_digest(self) -> str:
        """What tells these weights from another revision's."""
        return weights_digest(self.backbone.network, self.backbone.file)

    def preprocess(self, image: Image.Image) -> Tensor:
        """A picture as the network takes it."""
        return self.backbone.preprocess(image)

    def encode(self, images: Sequence[Image.Image]) -> Tensor:
        """Half-precision features of shape images × (1 + regions²) × channels."""
        return self.run([self.preprocess(image) for image in images])

    def encode_files(self, paths: Sequence[Path]) -> Tensor:
        """As `encode`, remembering by weights and pixels, so across studies and killed runs."""
        settings = self.settings.model_copy(update={"bfloat16": self.bfloat16})
        component = [identity(settings), self.weights_digest, rounding(self.device)]
        store = Store.named("features", component, FEATURES_VERSION)
        progress, size, features = Progress("images encoded", len(paths)), 8 * self.batch_size, []
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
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
            rows = batch_invariant(lambda images: self.run(list(images)), batch, self.device)
            yield {k: save({"features": row.clone()}) for k, row in zip(missing, rows, strict=True)}

        stored = store.memoize(keys, compute)
        return [load(stored[key])["features"] for key in keys]

    @torch.no_grad()
    def run(self, pixels: list[Tensor]) -> Tensor:
        """The features of preprocessed pictures."""
        features = []
        for batch in torch.stack(pixels).split(self.batch_size):
            batch = batch.to(self.device, memory_format=torch.channels_last)
            rough = torch.autocast(self.device.type, torch.bfloat16, self.bfloat16)
            with QuickInference(), rough:
                vector, feature_map = self.backbone.describe(batch)
            rows = vector[:, None].float()
            if self.settings.regions:
                regions = adaptive_avg_pool2d(feature_map.float(), self.settings.regions)
                rows = torch.cat([rows, regions.flatten(2).mT], dim=1)
            features.append(rows.half())
        return torch.cat(features).cpu()
