"""One LSTM layer with a single bias and a quick path for the CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from didascalia.models.kernels import linear, matmul, to_bf16


class Lstm(nn.Module):
    """torch's LSTM weights, with our own recurrence on the CPU and cuDNN's on a GPU."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layer: Any = nn.LSTM(inputs, width)  # Any: torch leaves its weights untyped
        # torch has two bias vectors, which would double the bias's step under SGD.
        self.layer.bias_hh_l0.requires_grad_(False)
        self.reset_bias()

    @torch.no_grad()
    def reset_bias(self) -> None:
        """Start the bias as im2txt does."""
        self.layer.bias_ih_l0.zero_()
        self.layer.bias_hh_l0.zero_().chunk(4)[1].fill_(1)  # the forget gate starts open

    def gates(self, inputs: Tensor) -> Tensor:
        """The inputs' share of the four gates, with the bias."""
        layer = self.layer
        return linear(inputs, layer.weight_ih_l0, layer.bias_ih_l0 + layer.bias_hh_l0)

    def forward(self, inputs: Tensor) -> Tensor:
        """The outputs for `inputs` of shape captions × steps × width, from a zero state."""
        return self._in_float32(inputs.transpose(0, 1)).transpose(0, 1)

    def forward_packed(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        """As `forward`, for `inputs` packed step by step, with `sizes[t]` rows at step t."""
        if inputs.is_cpu and not torch.is_autocast_enabled("cpu"):
            return _Recurrence.apply(self.gates(inputs), self.layer.weight_hh_l0, sizes)
        if sizes[0] == sizes[-1]:  # a full grid, which is what a CUDA graph can capture
            return self._in_float32(inputs.unflatten(0, (len(sizes), -1))).flatten(0, 1)
        return self._in_float32(PackedSequence(inputs, torch.tensor(sizes))).data

    def _in_float32(self, inputs: Any) -> Any:
        """Autocast gives cuDNN float16 whatever was asked for, and small gradients vanish in it."""
        with torch.autocast(inputs.data.device.type, enabled=False):
            return self.layer(inputs.float())[0]

    def step(self, gates: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """The next hidden and cell states, given `self.gates(inputs)`."""
        gates = gates + linear(hidden, self.layer.weight_hh_l0)
        input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4, -1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_gate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell


class _Recurrence(torch.autograd.Function):
    """The part of an LSTM that must go step by step.

    Autograd would add up the weight's gradient one thin product at a time, walking a matrix
    far larger than the cache at every step. Here it is one product at the end. With AVX-512,
    at the paper's width, torch's layer takes 1.4 times as long on padded captions and twice
    as long on packed ones.
    """

    @staticmethod
    def forward(context: Any, gates: Tensor, weight: Tensor, sizes: list[int]) -> Tensor:
        gates, weight = gates.clone(), to_bf16(weight)
        shape = len(gates), weight.shape[1]
        hidden, cell, old_hidden, old_cell = (gates.new_zeros(shape) for _ in range(4))
        input_gate, forget_gate, cell_gate, output_gate = _by_step(sizes, *gates.chunk(4, 1))
        all_gates, h, c, old_h, old_c = _by_step(sizes, gates, hidden, cell, old_hidden, old_cell)
        for t, size in enumerate(sizes):
            if t:
                old_h[t].copy_(h[t - 1][:size])
                old_c[t].copy_(c[t - 1][:size])
                all_gates[t].add_(matmul(old_h[t], weight))
            torch.mul(input_gate[t].sigmoid_(), cell_gate[t].tanh_(), out=c[t])
            c[t].addcmul_(forget_gate[t].sigmoid_(), old_c[t])
            torch.mul(output_gate[t].sigmoid_(), c[t].tanh(), out=h[t])
        context.save_for_backward(gates, weight, cell, old_hidden, old_cell)
        context.sizes = sizes
        return hidden

    @staticmethod
    def backward(context: Any, d_hidden: Tensor) -> tuple[Tensor, Tensor, None]:
        gates, weight, cell, old_hidden, old_cell = context.saved_tensors
        input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4, 1)
        through_sigmoid = torch.ops.aten.sigmoid_backward
        through_tanh = torch.ops.aten.tanh_backward
        squashed = cell.tanh()
        hidden_to_cell = through_tanh(output_gate, squashed)
        # Each gate's local slope, for all steps at once; the loop scales them in place.
        slopes = [
            through_sigmoid(cell_gate, input_gate),
            through_sigmoid(old_cell, forget_gate),
            through_tanh(input_gate, cell_gate),
            through_sigmoid(squashed, output_gate),
        ]
        d_gates = torch.stack(slopes, dim=1)
        d_hidden, d_cell = d_hidden.clone(), torch.zeros_like(cell)
        sizes, flat = context.sizes, d_gates.flatten(1)
        d_h, d_c, d_all = _by_step(sizes, d_hidden, d_cell, flat)
        d_first_three, d_output = _by_step(sizes, d_gates[:, :3], d_gates[:, 3])
        h_to_c, forget = _by_step(sizes, hidden_to_cell, forget_gate)
        for t, size in reversed([*enumerate(sizes)]):
            d_c[t].addcmul_(d_h[t], h_to_c[t])
            d_first_three[t].mul_(d_c[t][:, None])
            d_output[t].mul_(d_h[t])
            if t:
                d_h[t - 1][:size].add_(matmul(d_all[t], weight.T))
                torch.mul(d_c[t], forget[t], out=d_c[t - 1][:size])
        return flat, matmul(flat[sizes[0] :].T, old_hidden[sizes[0] :].T), None


def _by_step(sizes: list[int], *packed: Tensor) -> list[tuple[Tensor, ...]]:
    """Views of each step's rows. Slicing in the loop would take longer than a small step does."""
    return [tensor.split_with_sizes(sizes) for tensor in packed]
