"""Low-rank adaptation (LoRA) of a language model, stored as peft stores it.

It acts on the answer alone, as peft's "activated" LoRA does. So the photograph and the question
go through the model once, whatever the number of epochs, and no gradient flows back through them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import torch
from torch import Tensor, nn

from didascalia.models.device import has_bfloat16
from didascalia.models.int8 import Int8Linear, int8_layers
from didascalia.models.kernels import linear
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.models.vlm.network import Network
from didascalia.models.vlm.recipe import ADAPTER, ADAPTER_CONFIG
from didascalia.storage.files import damaged, write_json

PREFIX = "base_model.model."  # of the names in peft's files
HEAD = "head"  # the output layer, which is never adapted
_is_active = ContextVar("is_active", default=True)  # each thread has its own


class LoraLinear(nn.Module):
    """A frozen layer, plus the product of two thin ones."""

    def __init__(self, layer: nn.Linear, rank: int, int8: Int8Linear | None) -> None:
        """`int8` stands in for the frozen layer wherever no gradient flows."""
        super().__init__()
        self.weight, self.bias, self.int8, self.rank = layer.weight, layer.bias, int8, rank
        # Beside int8, bfloat16 adds little error, and it halves the time of an update.
        self.is_coarse = bool(int8) and has_bfloat16(layer.weight.device)
        if rank:
            self.lora_A = nn.Linear(layer.in_features, rank, bias=False)
            self.lora_B = nn.Linear(rank, layer.out_features, bias=False)
            nn.init.zeros_(self.lora_B.weight)
        self.to(layer.weight.device)

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer. The thin ones are in float32, whatever the frozen one is in."""
        outputs = self._frozen(inputs)
        if not (self.rank and _is_active.get()):
            return outputs
        thin = linear(inputs.float().flatten(0, -2), self.lora_A.weight).to(outputs.dtype)
        up = self.lora_B.weight.T.to(outputs.dtype)
        add = torch.addmm if torch.is_grad_enabled() else Tensor.addmm_
        return add(outputs.flatten(0, -2), thin, up).view_as(outputs)

    def _frozen(self, inputs: Tensor) -> Tensor:
        if self.int8 and not torch.is_grad_enabled():
            return self.int8(inputs)
        dtype = torch.bfloat16 if self.is_coarse else inputs.dtype
        for weight in self.parameters(recurse=False):
            weight.data = weight.to(dtype)
        return linear(inputs.to(dtype), self.weight, self.bias).to(inputs.dtype)


class Adapter:
    """Puts a `LoraLinear` in place of each linear layer of a network's language model."""

    def __init__(self, network: Network, rank: int, int8: bool) -> None:
        inside = set(network.decoder.modules())
        plain = {
            name: layer
            for name, layer in network.module.named_modules()
            if layer in inside and isinstance(layer, nn.Linear)
        }
        quick = int8_layers(plain | {HEAD: network.head}, network.digest, True) if int8 else {}
        self.rank, self.head = rank, LoraLinear(network.head, 0, quick.get(HEAD))
        self.layers = {name: LoraLinear(plain[name], rank, quick.get(name)) for name in plain}
        for name, layer in self.layers.items():
            network.module.set_submodule(name, layer)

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

    @torch.no_grad()
    def load(self, folder: Path) -> None:
        """Take the weights that `save` wrote."""
        stored = load_tensors(path := folder / ADAPTER)
        for name, weight in self.weights().items():
            if name not in stored or stored[name].shape != weight.shape:
                raise damaged(path, f"it has no {name} that fits the base model")
            weight.copy_(stored[name])
