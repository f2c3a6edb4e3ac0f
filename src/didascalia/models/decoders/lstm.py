"""One LSTM layer over packed sequences, with a single bias and a quick path for the CPU."""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from didascalia.models.kernels import linear, product, rounded


class Lstm(nn.Module):
    """torch's LSTM weights, with our own recurrence on the CPU and cuDNN's on a card."""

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

    def forward(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        """The outputs for packed `inputs`, from a zero state."""
        if inputs.is_cpu and not torch.is_autocast_enabled("cpu"):
            return _Recurrence.apply(self.gates(inputs), self.layer.weight_hh_l0, sizes)
        if sizes[0] == sizes[-1]:  # a full grid, which is what a CUDA graph can capture
            return self.layer(inputs.unflatten(0, (len(sizes), -1)))[0].flatten(0, 1)
        return self.layer(PackedSequence(inputs, torch.tensor(sizes)))[0].data

    def step(self, gates: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """The next hidden and cell states, given `self.gates(inputs)`."""
        gates = gates + linear(hidden, self.layer.weight_hh_l0)
        input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4, -1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_gate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell


class _Recurrence(torch.autograd.Function):
    """The part of an LSTM that must go step by step.

    Autograd would add up the weight's gradient one thin product at a time, walking a matrix
    far larger than the cache at every step. Here it is one product at the end.
    """

    @staticmethod
    def forward(context: Any, gates: Tensor, weight: Tensor, sizes: list[int]) -> Tensor:
        gates, weight = gates.clone(), rounded(weight)
        input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4, 1)
        hidden, cell, old_hidden, old_cell = (torch.zeros_like(cell_gate) for _ in range(4))
        for now, before in _steps(sizes):
            if before:
                old_hidden[now], old_cell[now] = hidden[before], cell[before]
                gates[now] += product(old_hidden[now], weight)
            torch.mul(input_gate[now].sigmoid_(), cell_gate[now].tanh_(), out=cell[now])
            cell[now].addcmul_(forget_gate[now].sigmoid_(), old_cell[now])
            torch.mul(output_gate[now].sigmoid_(), cell[now].tanh(), out=hidden[now])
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
        for now, before in reversed(_steps(context.sizes)):
            d_cell[now].addcmul_(d_hidden[now], hidden_to_cell[now])
            d_gates[now, :3] *= d_cell[now, None]
            d_gates[now, 3] *= d_hidden[now]
            if before:
                d_hidden[before] += product(d_gates[now].flatten(1), weight.T)
                torch.mul(d_cell[now], forget_gate[now], out=d_cell[before])
        d_gates, first = d_gates.flatten(1), context.sizes[0]
        return d_gates, product(d_gates[first:].T, old_hidden[first:].T), None


def _steps(sizes: list[int]) -> list[tuple[slice, slice | None]]:
    """Each step's rows, and the same sequences' rows one step earlier."""
    starts = [0, *accumulate(sizes)]
    return [
        (
            slice(starts[step], starts[step] + size),
            slice(starts[step - 1], starts[step - 1] + size) if step else None,
        )
        for step, size in enumerate(sizes)
    ]
