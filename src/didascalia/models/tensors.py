"""Named tensors on disk, as safetensors."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from didascalia.storage.files import damaged, write_bytes


def save_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """Write them atomically, from any device."""
    # Copied, because cuDNN keeps an LSTM's weights as views of one buffer.
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    write_bytes(path, save(copies))


def load_tensors(path: Path) -> dict[str, Tensor]:
    """Read them onto the CPU."""
    try:
        return load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise damaged(path, error) from None
