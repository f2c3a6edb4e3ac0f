"""Tell that two files show one photograph, though resized, retouched, trimmed or turned.

imagehash's pHash misses 29 of 100 copies that are trimmed by 5%, and has no index.
"""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from didascalia.cache.store import Store, remembered_digests
from didascalia.images.opening import BadImageError, open_image

VERSION = 1
SIDE, FREQUENCIES, MARGIN = 32, 8, 0.03
SHAPE = (3, 3 * FREQUENCIES**2)  # views × coefficients
# A view is a unit vector in whole numbers, so that every processor gives the same products.
SCALE = 127
MIN_CORRELATION = 0.9
# Among 50,000 pictures, these find over 99% of the copies that only just reach that correlation.
ORDERS, NEIGHBOURS = 48, np.arange(-2, 3)[:, None]
TURNED_ORDERS = 8  # turning a picture loses nothing, so such a copy is a close one
BLOCK = 512  # rows whose floats fit in the processor's cache
MOST_BITS = 14  # of 64, in which two codes may differ. At the least correlation it is about 9.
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


def twins(hashes: np.ndarray, others: np.ndarray | None = None) -> dict[int, int]:
    """Match each of `hashes` to the closest row of `others` that shows the same photograph.

    Without `others`, it is another row of `hashes`. Comparing every pair would take too long.
    Instead each view gets a code: the side on which it lies of each of 64 random planes. Copies
    have nearly the same code, so they are neighbours in the order that some set of planes gives.
    """
    is_one_set, others = others is None, hashes if others is None else others
    best, found = np.full(len(hashes), MIN_CORRELATION * SCALE**2), np.full(len(hashes), -1)
    ours, theirs = (np.ascontiguousarray(each.swapaxes(0, 1)) for each in (hashes, others))
    for number in range(ORDERS if len(hashes) and len(others) else 0):
        planes = _planes(number)
        whole, trimmed, grey = (_Order.of(view, planes) for view in ours)
        same = (whole, trimmed, grey) if is_one_set else [_Order.of(v, planes) for v in theirs]
        # Either may be the trimmed or grey copy of the other.
        comparisons = [*product([whole], same), (trimmed, same[0]), (grey, same[0])]
        turned = _turned(ours[0]) if number < TURNED_ORDERS else ()
        for one, other in chain(comparisons, ((_Order.of(v, planes), same[0]) for v in turned)):
            rows, columns = one.nearest_in(other, is_one_set)
            products = np.einsum("ij,ij->i", one.view[rows], other.view[columns], dtype=np.int32)
            is_better = products > best[rows]
            best[rows[is_better]], found[rows[is_better]] = products[is_better], columns[is_better]
    return {row: column for row, column in enumerate(found.tolist()) if column >= 0}


class _Order(NamedTuple):
    """One view of some pictures, with their rows and codes in the order of the codes."""

    view: np.ndarray
    rows: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, view: np.ndarray, planes: np.ndarray) -> "_Order":
        blocks = (view[start : start + BLOCK] for start in range(0, len(view), BLOCK))
        sides = [np.packbits(block.astype(np.float32) @ planes > 0) for block in blocks]
        codes = np.concatenate(sides).view(">u8").astype(np.uint64)
        # Rows break ties. Sorting them inside the codes is several times as quick as `argsort`.
        keys = np.sort(codes >> 32 << 32 | np.arange(len(codes), dtype=np.uint64))
        rows = keys.astype(np.uint32)
        return cls(view, rows, codes[rows])

    def nearest_in(self, other: "_Order", is_one_set: bool) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a neighbour with a close code, and each one's closest."""
        middles = (other.codes >> 32).searchsorted(self.codes >> 32)
        places = (middles + NEIGHBOURS).clip(0, len(other.rows) - 1)
        distances = np.bitwise_count(self.codes ^ other.codes[places])
        if is_one_set:
            distances[other.rows[places] == self.rows] = 64
        (close,) = np.nonzero(distances.min(0) <= MOST_BITS)
        return self.rows[close], other.rows[places[distances[:, close].argmin(0), close]]


def _planes(number: int) -> np.ndarray:
    """Random signs that depend on no library's generator."""
    draws = np.frombuffer(hashlib.shake_128(b"%d" % number).digest(64 * SHAPE[1]), np.uint8)
    return np.where(draws % 2, 1, -1).astype(np.float32).reshape(-1, 64)


def _turned(view: np.ndarray) -> Iterator[np.ndarray]:
    """The view of the seven mirrored and rotated pictures. A flip negates the odd frequencies."""
    spectra = view.reshape(-1, 3, FREQUENCIES, FREQUENCIES)
    flip = ((-1) ** _FREQUENCY).astype(np.int8)
    _, *turns = product((spectra, spectra.swapaxes(2, 3)), (1, flip), (1, flip.T))
    return ((spectrum * (down * across)).reshape(view.shape) for spectrum, down, across in turns)
