"""Frozen layers whose products are in whole numbers, which x86 processors do much faster."""

import math
import os
from functools import cache, cached_property

import torch
from torch import Tensor, nn

from didascalia.cache.store import prepared
from didascalia.models.kernels import HAS_ONEDNN, FrozenLinear, matmul
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.settings.machine import CAP_VARIABLE, arithmetic, processor_flags

HAS_VNNI = "avx512_vnni" in processor_flags() and CAP_VARIABLE not in os.environ
# Without VNNI, the processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
WEIGHT_LIMIT, INPUT_LIMIT, ZERO = 127 if HAS_VNNI else 63, 127, 128
ROTATED_CHANNELS = 64


class Int8Linear(nn.Module):
    """An int8 layer, scaled by token and by output. One scale for a tensor spoils features.

    Its sums are exact, so no token's result depends on its batch. A few huge channels would swamp
    the others, so `rotate` spreads them out. Inputs and weights turn alike, so the product stays.
    """

    def __init__(self, whole: Tensor, scales: Tensor, bias: Tensor | None, rotate: bool) -> None:
        """`whole` has the weights as inputs × outputs."""
        super().__init__()
        self.whole, self.scales, self.rotate = whole, scales.flatten(), rotate
        self.bias = None if bias is None else bias.float()

    def forward(self, inputs: Tensor) -> Tensor:
        # Kept on the tensor, since a transformer gives the same one to two or three layers.
        if (key := f"rounded_{self.rotate}") not in (kept := vars(inputs)):
            kept[key] = rounded(inputs.flatten(0, -2), INPUT_LIMIT, self.rotate)
        whole, scales = kept[key]
        outputs = self._sums(whole).mul_(self.scales)
        if self.bias is None:
            outputs.mul_(scales)
        else:
            torch.addcmul(self.bias, outputs, scales, out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)

    def _sums(self, whole: Tensor) -> Tensor:
        if HAS_VNNI:  # this reads the weights where they lie in their file
            return torch._int_mm(whole, self.whole).float()
        unsigned = whole.view(torch.uint8) ^ ZERO
        return torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, ZERO, *self._packed, None, 1.0, 0, torch.float32, "none", [], ""
        )

    @cached_property
    def _packed(self) -> tuple[Tensor, Tensor, Tensor]:
        ones, whole = torch.ones_like(self.scales), self.whole.T.contiguous()
        return torch.ops.onednn.qlinear_prepack(whole, None), ones, (0 * ones).long()


def has_int8(device: torch.device) -> bool:
    """Whether these layers run there."""
    return device.type == "cpu" and HAS_ONEDNN and hasattr(torch.ops.onednn, "qlinear_pointwise")


def rounded(rows: Tensor, limit: int, rotate: bool) -> tuple[Tensor, Tensor]:
    """The rows in whole numbers up to `limit`, and each one's scale."""
    if rotate:
        size = math.gcd(ROTATED_CHANNELS, rows.shape[1])
        rows = matmul(rows.reshape(-1, size), _hadamard(size)).view(rows.shape)
    largest = torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())
    scales = largest.clamp_(min=1e-12).div_(limit)
    return (rows * scales.reciprocal()).round_().to(torch.int8), scales


@torch.no_grad()
def int8_layers(layers: dict[str, nn.Linear], digest: str, rotate: bool) -> dict[str, Int8Linear]:
    """These layers of the network that has this `digest`. Their weights are rounded only once."""

    def weights() -> dict[str, Tensor]:
        found: dict[str, Tensor] = {}
        for name, layer in layers.items():
            whole, scales = rounded(layer.weight.float(), WEIGHT_LIMIT, rotate)
            found |= {name: whole.T, f"{name}.scales": scales}
        return found

    identity = [digest, [*layers], rotate, *arithmetic("torch")]
    stored = prepared(identity, lambda file: save_tensors(file, weights()), load_tensors)
    return {
        name: Int8Linear(stored[name], stored[f"{name}.scales"], layer.bias, rotate)
        for name, layer in layers.items()
    }


def quantize(network: nn.Module, digest: str, rotate: bool = False) -> None:
    """Replace each of its linear layers.

    GELU becomes the exact one. It differs from tanh's by less than int8 can show, and is quicker.
    """
    modules = dict(network.named_modules())
    linear = {name: layer for name, layer in modules.items() if isinstance(layer, nn.Linear)}
    for name, quick in int8_layers(linear, digest, rotate).items():
        has_gelu = isinstance(layer := linear[name], FrozenLinear) and layer.gelu
        network.set_submodule(name, nn.Sequential(quick, nn.GELU()) if has_gelu else quick)
    for name, module in modules.items():
        if type(module).__name__ == "GELUTanh":  # transformers' own, which is slow to import
            network.set_submodule(name, nn.GELU())


@cache
def _hadamard(size: int) -> Tensor:
    """A symmetric orthogonal matrix whose entries are all as large, for a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), _hadamard(size // 2)) / math.sqrt(2)
