"""Frozen layers whose products are in whole numbers, which x86 processors do much faster."""

import torch
from torch import Tensor, nn

from didascalia.models.kernels import HAS_ONEDNN

# Without VNNI, the processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
WEIGHT_LIMIT, INPUT_LIMIT, ZERO = 63, 127, 128


class Int8Linear(nn.Module):
    """It has a scale for each token and each output. One for a whole tensor spoils features."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.scales = layer.weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_LIMIT
        weight = (layer.weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self.zeros, self.bias = torch.zeros(len(weight), dtype=torch.long), layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer to … × inputs."""
        rows = inputs.flatten(0, -2)
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        scales = largest.clamp(min=1e-12) / INPUT_LIMIT
        whole = (rows * (1 / scales)).add_(ZERO + 0.5).to(torch.uint8)
        weights = self.packed, self.scales, self.zeros, None
        outputs = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, ZERO, *weights, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        if self.bias is not None:
            outputs += self.bias
        return outputs.unflatten(0, inputs.shape[:-1])


def has_int8(device: torch.device) -> bool:
    """Whether these layers run there."""
    return device.type == "cpu" and HAS_ONEDNN and hasattr(torch.ops.onednn, "qlinear_pointwise")


def quantize(network: nn.Module) -> None:
    """Replace each of its linear layers."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, Int8Linear(layer))
