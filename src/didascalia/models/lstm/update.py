"""One update of a decoder, during which the host never waits for the device."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from didascalia.models.device import has_bfloat16
from didascalia.models.kernels import HAS_ONEDNN, bf16_matmuls
from didascalia.models.lstm.decoders.base import Batch, Decoder
from didascalia.models.lstm.settings import TrainingSettings


class Updater:
    """`fast` computes in bfloat16 and replays a captured graph. It takes padded batches."""

    def __init__(self, decoder: Decoder, settings: TrainingSettings, fast: bool = False) -> None:
        self.decoder, self.settings, self.fast = decoder, settings, fast
        self.parameters = [weight for weight in decoder.parameters() if weight.requires_grad]
        self.device = self.parameters[0].device
        on_cpu = HAS_ONEDNN and self.device.type == "cpu"
        self.use_bf16 = on_cpu and bool(settings.bfloat16) and has_bfloat16(self.device)
        kind = {"sgd": torch.optim.SGD, "adamw": torch.optim.AdamW}[settings.optimizer]
        self.optimizer: torch.optim.Optimizer = kind(
            self.parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self.loss = torch.zeros((), device=self.device)
        self.graphs: dict[tuple[int, ...], tuple[Batch, Callable[[], None]]] = {}
        # The graphs take turns and leave nothing behind, so they can share their memory.
        self.pool = torch.cuda.graph_pool_handle() if self.device.type == "cuda" else None

    def __call__(self, batch: Batch) -> Tensor:
        """Learn from `batch`. The result is its loss, until the next call."""
        if self.fast:
            self._replay(batch)
        else:
            with bf16_matmuls(self.use_bf16):
                self._backward(batch)
        self.optimizer.step()
        return self.loss

    def _backward(self, batch: Batch) -> None:
        # A graph writes to fixed addresses, so its gradients are zeroed and not thrown away.
        self.decoder.zero_grad(set_to_none=not self.fast)
        with torch.autocast(self.device.type, torch.bfloat16, self.fast, cache_enabled=False):
            smoothing = self.settings.label_smoothing
            loss = cross_entropy(
                self.decoder.forward_packed(batch), batch.targets, label_smoothing=smoothing
            )
        loss.backward()
        gradients = [weight.grad for weight in self.parameters if weight.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        if not norm.is_cpu or norm > self.settings.clip:  # on a GPU, comparing would block the host
            torch.nn.utils.clip_grads_with_norm_(self.parameters, self.settings.clip, norm, True)
        self.loss.copy_(loss.detach())

    def _replay(self, batch: Batch) -> None:
        shape = tuple(batch.sizes)
        if shape not in self.graphs:
            kept = deepcopy(batch)
            self.graphs[shape] = kept, self._captured(lambda: self._backward(kept))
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
