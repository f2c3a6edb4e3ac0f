"""One update of a decoder, during which the host never waits for the device."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from didascalia.decoders.base import Batch, Decoder
from didascalia.training.settings import TrainingSettings


class Updater:
    """`fast` computes in bfloat16 and replays a captured graph. It takes padded batches."""

    def __init__(self, decoder: Decoder, settings: TrainingSettings, fast: bool = False) -> None:
        self.decoder, self.settings, self.fast = decoder, settings, fast
        self.parameters = [each for each in decoder.parameters() if each.requires_grad]
        self.device = self.parameters[0].device
        self.moments: dict[str, Tensor] = {}  # AdamW's, by kind and parameter
        for number, each in enumerate(self.parameters if settings.optimizer == "adamw" else ()):
            self.moments[f"mean{number}"] = torch.zeros_like(each)
            self.moments[f"square{number}"] = torch.zeros_like(each)
            self.moments[f"steps{number}"] = each.new_zeros(())
        self.loss = torch.zeros((), device=self.device)
        self.graphs: dict[tuple[int, ...], tuple[Batch, Callable[[], None]]] = {}
        # The graphs take turns and leave nothing behind, so they can share their memory.
        self.pool = torch.cuda.graph_pool_handle() if self.device.type == "cuda" else None

    def __call__(self, batch: Batch, rate: float) -> Tensor:
        """Learn from `batch`. The result is its loss, until the next call."""
        if self.fast:
            self._replay(batch)
        else:
            self._differentiate(batch)
        self._descend(rate)
        return self.loss

    @torch.no_grad()
    def _descend(self, rate: float) -> None:
        # torch's optimizers as functions: their classes import its compiler, which takes seconds.
        weights: list[Any] = self.parameters
        gradients = [each.grad for each in weights]
        common: dict[str, Any] = {"lr": rate, "weight_decay": self.settings.weight_decay}
        common |= {"fused": True, "maximize": False}
        if self.settings.optimizer == "sgd":
            sgd(weights, gradients, [], momentum=0, dampening=0, nesterov=False, **common)
        else:
            means, squares, steps = ([*self.moments.values()][kind::3] for kind in range(3))
            common |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
            adamw(weights, gradients, means, squares, [], steps, **common)

    def _differentiate(self, batch: Batch) -> None:
        # A graph writes to fixed addresses, so its gradients are zeroed and not thrown away.
        self.decoder.zero_grad(set_to_none=not self.fast)
        with torch.autocast(self.device.type, torch.bfloat16, self.fast, cache_enabled=False):
            smoothing = self.settings.label_smoothing
            loss = cross_entropy(self.decoder(batch), batch.targets, label_smoothing=smoothing)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip, foreach=True)
        self.loss.copy_(loss.detach())

    def _replay(self, batch: Batch) -> None:
        shape = tuple(batch.sizes)
        if shape not in self.graphs:
            kept = deepcopy(batch)
            self.graphs[shape] = kept, self._captured(lambda: self._differentiate(kept))
        fixed, replay = self.graphs[shape]
        for place, values in zip(_tensors(fixed), _tensors(batch), strict=True):
            place.copy_(values)
        replay()

    def _captured(self, work: Callable[[], None]) -> Callable[[], None]:
        """`work` as one launch. A CPU has no graphs, and simply does it again."""
        if self.device.type != "cuda":
            return work
        # A resumed run captures at other moments, so capturing must not use up dropout's draws.
        with torch.cuda.device(self.device), torch.random.fork_rng([self.device]):
            side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):  # cuDNN and the allocator settle before the capture
                for _ in range(3):
                    work()
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(graph, self.pool):
                work()
        return graph.replay


def _tensors(batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    return batch.features, batch.words, batch.targets, batch.places
