"""Low-rank adaptation (LoRA) of a language model, stored as peft stores it.

It acts on the answer alone, as peft's "activated" LoRA does. So the photograph and the question
go through the model once, whatever the number of epochs, and no gradient flows back through them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from didascalia.models.int8 import RotatedInt8Linear
from didascalia.models.kernels import linear
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.models.vlm.recipe import ADAPTER, ADAPTER_CONFIG
from didascalia.storage.files import damaged, write_json

PREFIX = "base_model.model."  # of the names in peft's files
_is_active = ContextVar("is_active", default=True)  # each thread has its own


class LoraLinear(nn.Module):
    """A frozen layer, plus the product of two thin ones."""

    def __init__(self, layer: nn.Linear, rank: int, int8: bool) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.int8 = RotatedInt8Linear(layer.weight, layer.bias) if int8 else None
        self.rank = rank
        if rank:
            self.lora_A = nn.Linear(layer.in_features, rank, bias=False)
            self.lora_B = nn.Linear(rank, layer.out_features, bias=False)
            nn.init.zeros_(self.lora_B.weight)
        self.to(layer.weight.device)

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer. The thin ones are in float32, whatever the frozen one is in."""
        if self.int8 and not torch.is_grad_enabled():
            outputs = self.int8(inputs)
        else:
            outputs = linear(inputs, self.weight, self.bias)
        if not (self.rank and _is_active.get()):
            return outputs
        return outputs + self.lora_B(self.lora_A(inputs.float())).to(outputs.dtype)


class Adapter:
    """Puts a `LoraLinear` in place of each linear layer of a network's language model."""

    def __init__(self, network: Any, rank: int, int8: bool) -> None:
        self.rank, self.layers, inside = rank, {}, set(network.get_decoder().modules())
        for name, layer in list(network.named_modules()):
            if layer in inside and isinstance(layer, nn.Linear):
                self.layers[name] = LoraLinear(layer, rank, int8)
                network.set_submodule(name, self.layers[name])

    def weights(self) -> dict[str, Tensor]:
        """What is trained, by peft's names."""
        return {
            f"{PREFIX}{name}.{part}": weight
            for name, layer in self.layers.items()
            for part, weight in layer.named_parameters()
            if part.startswith("lora_")
        }

    @contextmanager
    def disabled(self) -> Iterator[None]:
        """Inside this, the network is as it was published."""
        token = _is_active.set(False)
        try:
            yield
        finally:
            _is_active.reset(token)

    def save(self, folder: Path, base: str, revision: str | None, first_token: int) -> None:
        """Write peft's two files. The adapter acts from the prompt's last `first_token` on."""
        config = {
            "peft_type": "LORA",
            "task_type": "CAUSAL_LM",
            "base_model_name_or_path": base,
            "revision": revision,
            "r": self.rank,
            "lora_alpha": self.rank,
            "target_modules": [*self.layers],
            "alora_invocation_tokens": [first_token],
        }
        write_json(folder / ADAPTER_CONFIG, config)
        save_tensors(folder / ADAPTER, {name: w.detach() for name, w in self.weights().items()})

    def load(self, folder: Path) -> None:
        """Take the weights that `save` wrote."""
        self.assign(load_tensors(folder / ADAPTER), folder / ADAPTER)

    @torch.no_grad()
    def assign(self, stored: dict[str, Tensor], path: Path) -> None:
        """Take the weights that were read from `path`."""
        for name, weight in self.weights().items():
            if name not in stored or stored[name].shape != weight.shape:
                raise damaged(path, f"it has no {name} that fits the base model")
            weight.copy_(stored[name])
