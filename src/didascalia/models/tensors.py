"""Named tensors on disk, as safetensors."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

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


def map_weights(network: nn.Module, files: list[Path], prefix: str = "") -> None:
    """Give a network its weights as they are stored. One is read only when it is used."""
    names, weights = {prefix + name: name for name in network.state_dict()}, dict[str, Tensor]()
    for file in files:
        with safe_open(file, "pt") as stored:
            weights |= {names[key]: stored.get_tensor(key) for key in names.keys() & stored.keys()}
    network.load_state_dict(weights, assign=True)
