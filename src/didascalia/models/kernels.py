"""Layers that are quicker than torch's own on a CPU.

torch sends products to MKL, at half oneDNN's speed on AMD processors. The arithmetic is the same.
"""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from didascalia.models.device import has_bfloat16

HAS_ONEDNN = (
    platform.machine() == "x86_64"
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
FEWEST_ROWS = 4  # below this, oneDNN's start-up costs more than it saves
PACKED_ROWS = 768  # the size of batch for which a frozen layer's weights are laid out
CACHED_SCORES = 2**19  # attention scores at a time, so that they stay in the processor's cache
_use_bf16 = ContextVar("use_bf16", default=False)


@contextmanager
def bf16_matmuls(enabled: bool) -> Iterator[None]:
    """Inside this, products round their operands to bfloat16. All else stays in float32."""
    token = _use_bf16.set(enabled)
    try:
        yield
    finally:
        _use_bf16.reset(token)


def to_bf16(values: Tensor) -> Tensor:
    """`values` as a product takes them. Round a weight once, if many products use it."""
    return values.bfloat16() if _use_bf16.get() else values


def _can_use_onednn(values: Tensor) -> bool:
    plain = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return HAS_ONEDNN and values.is_cpu and plain


def matmul(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`, outside autograd."""
    if _can_use_onednn(inputs) and inputs.shape[-1] and inputs.shape[:-1].numel() >= FEWEST_ROWS:
        # It has kernels for a weight that is dense either way round, and none for a strided one.
        weight = weight if weight.T.is_contiguous() else weight.contiguous()
        operands = to_bf16(inputs), to_bf16(weight), None if bias is None else to_bf16(bias)
        return torch.ops.mkldnn._linear_pointwise(*operands, "none", [], "").float()
    if weight.dtype != inputs.dtype and _use_bf16.get():
        return functional.linear(to_bf16(inputs), weight, bias).float()
    return functional.linear(inputs, weight, bias)


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return matmul(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), needed = context.saved_tensors, context.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            matmul(gradient, weight.T) if needed[0] else None,
            matmul(rows.T, inputs.flatten(0, -2).T) if needed[1] else None,
            rows.sum(0) if needed[2] else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, by oneDNN where that is quicker."""
    if not torch.is_grad_enabled():
        return matmul(inputs, weight, bias)
    return (_Matmul.apply if _can_use_onednn(inputs) else functional.linear)(inputs, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear` on that product."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer."""
        return linear(inputs, self.weight, self.bias)


class FrozenLinear(nn.Linear):
    """A layer that is never trained, so that oneDNN can lay out its weights once."""

    def __init__(self, inputs: int, outputs: int, gelu: bool = False, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.gelu = gelu
        self.packed: dict[torch.dtype, tuple[Tensor, Tensor | None]] = {}

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer, and then its activation if it has one."""
        use_bf16 = torch.is_autocast_enabled("cpu")
        if not (HAS_ONEDNN and inputs.is_cpu) or (use_bf16 and not has_bfloat16(inputs.device)):
            outputs = super().forward(inputs)
            return functional.gelu(outputs, approximate="tanh") if self.gelu else outputs
        dtype = torch.bfloat16 if use_bf16 else torch.float32
        if dtype not in self.packed:
            weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.to(dtype), PACKED_ROWS)
            self.packed[dtype] = weight, None if self.bias is None else self.bias.to(dtype)
        activation: Any = ("gelu", [], "tanh") if self.gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(
            inputs.to(dtype), *self.packed[dtype], *activation
        )


class FrozenConv2d(nn.Conv2d):
    """A convolution that is never trained, so that its weights are rounded and laid out once."""

    packed: Tensor | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer."""
        use_bf16 = torch.is_autocast_enabled("cpu") and has_bfloat16(inputs.device)
        if not (HAS_ONEDNN and inputs.is_cpu and use_bf16):
            return super().forward(inputs)
        geometry = self.padding, self.stride, self.dilation, self.groups
        if self.packed is None:
            weight, shape = self.weight.bfloat16(), [1, *inputs.shape[1:]]
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, shape)
        operands = inputs.bfloat16(), self.packed, None
        return torch.ops.mkldnn._convolution_pointwise(*operands, *geometry, "none", [], "")


def freeze_convolutions(network: nn.Module) -> None:
    """Put a frozen network's convolutions on that kernel, if they have no bias."""
    for layer in network.modules():
        is_plain = type(layer) is nn.Conv2d and layer.padding_mode == "zeros"
        if is_plain and layer.bias is None and isinstance(layer.padding, tuple):
            layer.__class__ = FrozenConv2d


def bf16_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """Attention as two products, which is over twice as quick as torch's fused one."""
    # Moving all keys alike changes no weight, and smaller scores lose less to rounding.
    parts = query * query.shape[-1] ** -0.5, key - key.mean(-2, keepdim=True), value
    heads = max(1, CACHED_SCORES // (query.shape[-2] * key.shape[-2]))
    groups = (part.bfloat16().contiguous().split(heads, 1) for part in parts)
    attended = []
    for queries, keys, values in zip(*groups, strict=True):
        scores = queries @ keys.mT
        attended.append((scores if bias is None else scores.add_(bias)).softmax(-1) @ values)
    return torch.cat(attended, 1).to(query.dtype)


class OneDnnMode(TorchFunctionMode):
    """Inside this, other people's networks use oneDNN too. It needs `torch.no_grad`."""

    def __torch_function__(
        self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.linear and not kwargs:
            return matmul(*args)
        # On one thread, torch hands a 1 × 1 convolution to MKL as well.
        if function is torch.conv2d and len(args) == 7 and _can_use_onednn(args[0]):
            inputs, weight, bias, stride, padding, dilation, groups = args
            if isinstance(padding, tuple):
                geometry = padding, stride, dilation, groups
                return torch.mkldnn_convolution(inputs, weight, bias, *geometry)
        return function(*args, **(kwargs or {}))


class Dropout(nn.Dropout):
    """Dropout that is quicker on a CPU, since each random 64-bit word gives four draws."""

    def forward(self, values: Tensor) -> Tensor:
        """Zero a share `p` of the values, and scale up the rest."""
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        words = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: values.numel()].view(values.shape)
        kept = draws >= round(self.p * 2**16) - 2**15
        return values * kept.to(values.dtype).div_(1 - self.p)


def accelerate(network: nn.Module) -> None:
    """Put a network's `nn.Linear` and `nn.Dropout` layers on these kernels. Its weights stay."""
    quicker: dict[type, type] = {nn.Linear: Linear, nn.Dropout: Dropout}
    for layer in network.modules():
        layer.__class__ = quicker.get(type(layer), type(layer))
