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

AVAILABLE = (
    platform.machine() == "x86_64"
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
FEWEST_ROWS = 4  # below this, oneDNN's start-up costs more than it saves
PACKED_ROWS = 768  # the size of batch for which a frozen layer's weights are laid out
_is_rough = ContextVar("is_rough", default=False)


@contextmanager
def bfloat16_products(enabled: bool) -> Iterator[None]:
    """Inside this, products round their operands to bfloat16. All else stays in float32."""
    token = _is_rough.set(enabled)
    try:
        yield
    finally:
        _is_rough.reset(token)


def rounded(values: Tensor) -> Tensor:
    """`values` as a product takes them. Round a weight once, if many products use it."""
    return values.bfloat16() if _is_rough.get() else values


def _suits(values: Tensor) -> bool:
    plain = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return AVAILABLE and values.is_cpu and plain


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`, outside autograd."""
    if _suits(inputs) and inputs.shape[-1] and inputs.shape[:-1].numel() >= FEWEST_ROWS:
        # It has kernels for a weight that is dense either way round, and none for a strided one.
        weight = weight if weight.T.is_contiguous() else weight.contiguous()
        operands = rounded(inputs), rounded(weight), None if bias is None else rounded(bias)
        return torch.ops.mkldnn._linear_pointwise(*operands, "none", [], "").float()
    if weight.dtype != inputs.dtype and _is_rough.get():
        return functional.linear(rounded(inputs), weight, bias).float()
    return functional.linear(inputs, weight, bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), needed = context.saved_tensors, context.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            product(gradient, weight.T) if needed[0] else None,
            product(rows.T, inputs.flatten(0, -2).T) if needed[1] else None,
            rows.sum(0) if needed[2] else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, by oneDNN where that is quicker."""
    if not torch.is_grad_enabled():
        return product(inputs, weight, bias)
    return (_Product.apply if _suits(inputs) else functional.linear)(inputs, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear` on that product."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer."""
        return linear(inputs, self.weight, self.bias)


class FrozenLinear(nn.Linear):
    """A layer that is never trained, so that oneDNN can lay out its weights once."""

    def __init__(self, inputs: int, outputs: int, gelu: bool = False) -> None:
        super().__init__(inputs, outputs)
        self.gelu = gelu
        self.packed: dict[torch.dtype, tuple[Tensor, Tensor]] = {}

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer, and then its activation if it has one."""
        is_rough = torch.is_autocast_enabled("cpu")
        if not (AVAILABLE and inputs.is_cpu) or (is_rough and not has_bfloat16(inputs.device)):
            outputs = super().forward(inputs)
            return functional.gelu(outputs, approximate="tanh") if self.gelu else outputs
        dtype = torch.bfloat16 if is_rough else torch.float32
        if dtype not in self.packed:
            weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.to(dtype), PACKED_ROWS)
            self.packed[dtype] = weight, self.bias.to(dtype)
        activation: Any = ("gelu", [], "tanh") if self.gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(
            inputs.to(dtype), *self.packed[dtype], *activation
        )


class QuickInference(TorchFunctionMode):
    """Inside this, other people's networks use oneDNN too. It needs `torch.no_grad`."""

    def __torch_function__(
        self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.linear and not kwargs:
            return product(*args)
        # On one thread, torch hands a 1 × 1 convolution to MKL as well.
        if function is torch.conv2d and len(args) == 7 and _suits(args[0]):
            inputs, weight, bias, stride, padding, dilation, groups = args
            if isinstance(padding, tuple):
                geometry = padding, stride, dilation, groups
                return torch.mkldnn_convolution(inputs, weight, bias, *geometry)
        return function(*args, **(kwargs or {}))


class Dropout(nn.Dropout):
    """Dropout whose CPU mask takes four draws from each random 64-bit word, not one from two."""

    def forward(self, values: Tensor) -> Tensor:
        """Zero a share `p` of the values, and scale up the rest."""
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        words = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: values.numel()].view(values.shape)
        kept = draws >= round(self.p * 2**16) - 2**15
        return values * kept.to(values.dtype).div_(1 - self.p)
