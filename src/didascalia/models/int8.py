"""Frozen layers whose products are in whole numbers, which x86 processors do much faster."""

import math
from functools import cache

import torch
from torch import Tensor, nn

from didascalia.models.kernels import HAS_ONEDNN, FrozenLinear

# Without VNNI, the processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
WEIGHT_LIMIT, INPUT_LIMIT, ZERO = 63, 127, 128
ROTATED_CHANNELS = 64


class Int8Linear(nn.Module):
    """An int8 layer, scaled by token and by output. One scale for a tensor spoils features.

    Its sums are exact, so no token's result depends on its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.scales = _largest(weight).flatten() / WEIGHT_LIMIT
        whole = (weight / self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(whole, None)
        self.zeros, self.bias = torch.zeros(len(weight), dtype=torch.long), bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        scales = _largest(rows) / INPUT_LIMIT
        # By way of int16, which is three times as quick as torch's direct conversion.
        whole = (rows * (1 / scales)).add_(ZERO + 0.5).to(torch.int16).to(torch.uint8)
        weights = self.packed, self.scales, self.zeros, None
        outputs = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, ZERO, *weights, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        if self.bias is not None:
            outputs += self.bias
        return outputs.unflatten(0, inputs.shape[:-1])


class RotatedInt8Linear(Int8Linear):
    """An int8 layer for a language model, whose few huge channels would swamp the others.

    Rotating inputs and weights alike spreads those out, and keeps the product.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(_rotated(weight), bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(_rotated(inputs))


def has_int8(device: torch.device) -> bool:
    """Whether these layers run there."""
    return device.type == "cpu" and HAS_ONEDNN and hasattr(torch.ops.onednn, "qlinear_pointwise")


@torch.no_grad()
def quantize(network: nn.Module) -> None:
    """Replace each of its linear layers.

    GELU becomes the exact one. It differs from tanh's by less than int8 can show, and is quicker.
    """
    for name, layer in list(network.named_modules()):
        if isinstance(layer, FrozenLinear) and layer.gelu:
            quick = nn.Sequential(Int8Linear(layer.weight, layer.bias), nn.GELU())
            network.set_submodule(name, quick)
        elif isinstance(layer, nn.Linear):
            network.set_submodule(name, Int8Linear(layer.weight, layer.bias))
        elif type(layer).__name__ == "GELUTanh":  # transformers' own, which is slow to import
            network.set_submodule(name, nn.GELU())


def _largest(rows: Tensor) -> Tensor:
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    return largest.clamp(min=1e-12)


def _rotated(values: Tensor) -> Tensor:
    size = math.gcd(ROTATED_CHANNELS, values.shape[-1])
    return (values.reshape(-1, size) @ _hadamard(size)).view(values.shape)


@cache
def _hadamard(size: int) -> Tensor:
    """An orthogonal matrix whose entries are all as large, for a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), _hadamard(size // 2)) / math.sqrt(2)
