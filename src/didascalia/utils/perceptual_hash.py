"""Tell that two files show one photograph, though resized, compressed, retouched or trimmed."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from didascalia.utils.cache import Store, remembered_digests
from didascalia.utils.images import BadImageError, open_image

VERSION = 1
SIDE, FREQUENCIES, MARGIN = 32, 8, 0.03
SHAPE = (3, 3 * FREQUENCIES**2)  # views × coefficients
# A view is a unit vector in whole numbers, so that every processor gives the same products.
SCALE = 127
MIN_CORRELATION = 0.9
_FREQUENCY = np.arange(FREQUENCIES)[:, None]
_COSINES = np.cos(np.pi * _FREQUENCY * (np.arange(SIDE) + 0.5) / SIDE) / np.where(
    _FREQUENCY, 1, 2**0.5
)


def image_hash(image: Image.Image) -> np.ndarray:
    """The low frequencies (as in pHash) of three views: whole, less its margins, and in grey."""
    width, height = image.size
    inner = (MARGIN * width, MARGIN * height, (1 - MARGIN) * width, (1 - MARGIN) * height)
    whole, trimmed = (
        image.resize((SIDE, SIDE), Image.Resampling.LANCZOS, box) for box in (None, inner)
    )
    views = np.array([view.convert("YCbCr") for view in (whole, trimmed, whole.convert("L"))])
    # Weighted by frequency, or any two pictures with a bright sky would be alike.
    spectra = (
        _COSINES @ views.transpose(0, 3, 1, 2) @ _COSINES.T * np.hypot(_FREQUENCY, _FREQUENCY.T)
    )
    vectors = spectra.reshape(SHAPE)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)  # a blank picture matches none
    return np.rint(SCALE * vectors / lengths).astype(np.int8)


def file_hashes(paths: Sequence[Path]) -> np.ndarray:
    """Each file's hash, remembered by its bytes. That of a damaged one matches nothing."""
    digests = remembered_digests(paths)
    path_of = dict(zip(digests, paths, strict=True))

    def read(digest: str) -> bytes:
        try:
            return image_hash(open_image(path_of[digest], 4 * SIDE)).tobytes()
        except BadImageError:
            return np.zeros(SHAPE, np.int8).tobytes()

    def compute(missing: list[str]) -> Iterator[dict[str, bytes]]:
        with ThreadPoolExecutor(4) as pool:
            for start in range(0, len(missing), 256):
                batch = missing[start : start + 256]
                yield dict(zip(batch, pool.map(read, batch), strict=True))

    hashes = Store.named("image-hashes", None, VERSION).memoize(digests, compute)
    return np.frombuffer(b"".join(map(hashes.__getitem__, digests)), np.int8).reshape(-1, *SHAPE)


def matches(hashes: np.ndarray, others: np.ndarray) -> Iterator[list[int]]:
    """For each of `hashes`, the indices of the `others` that show its photograph, best first."""
    columns = others.astype(np.float32).transpose(1, 2, 0)
    for start in range(0, len(hashes), 256):
        rows = hashes[start : start + 256].astype(np.float32).transpose(1, 0, 2)
        # Either may be the trimmed or grey copy of the other.
        products = np.maximum((rows[0] @ columns).max(0), (rows[1:] @ columns[0]).max(0))
        for row in products:
            (found,) = np.nonzero(row > MIN_CORRELATION * SCALE**2)
            yield found[np.argsort(-row[found], kind="stable")].tolist()
