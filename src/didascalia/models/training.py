"""What training loops share: the schedule, a check for divergence, and the checkpoint."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from didascalia.errors import DidascaliaError
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.progress import log

HALF_LIFE = 146_590  # updates; im2txt's eight epochs of all COCO
WARM_UP = 0.1  # the share of a cycle in which the rate rises
DIVERGED_LOSS = 50.0  # nats a word; guessing among 50,000 words costs 11


def check_losses(losses: list[float], epoch: int, learning_rate: float) -> None:
    """Raise if training has diverged."""
    if not all(loss < DIVERGED_LOSS for loss in losses):  # NaN fails this too
        raise DidascaliaError(
            f"Training diverged in epoch {epoch + 1}: the loss is {np.mean(losses):.3g}. "
            f"Lower the recipe's `training.learning_rate` from {learning_rate:g} "
            "in params.yaml."
        )


def rate_factor(update: int, total: int, steady: bool) -> float:
    """The share of the learning rate at an update: halving now and then, or one linear cycle."""
    if steady:
        return 0.5 ** (update // HALF_LIFE)
    done = (update + 0.5) / total
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


@dataclass
class Checkpoint:
    """The weights, the optimizer's state, the losses so far, and the best epoch's weights."""

    path: Path
    network: nn.Module
    optimizer: torch.optim.Optimizer
    losses: list[list[float]] = field(default_factory=list)  # training, dev
    best: dict[str, Tensor] = field(default_factory=dict)

    def save(self) -> None:
        """Write all of it as one file."""
        groups = {"weights": self.network.state_dict(), "best": self.best}
        for number, state in self.optimizer.state_dict()["state"].items():
            groups[str(number)] = state  # the optimizer's, for that parameter
        groups["run"] = {"losses": torch.tensor(self.losses, dtype=torch.double)}
        tensors = {f"{g}/{name}": t for g, group in groups.items() for name, t in group.items()}
        save_tensors(self.path, tensors)

    def restore(self, unit: str = "epoch") -> None:
        """Go on from the file, if there is a valid one. `losses` has a row for each `unit`."""
        if not self.path.exists():
            return
        try:
            tensors = load_tensors(self.path)
        except DidascaliaError:
            log.warning("the checkpoint is damaged, so training starts again")
            return
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.losses, self.best = groups.pop("run")["losses"].tolist(), groups.pop("best", {})
        self.network.load_state_dict(groups.pop("weights"))
        state = {int(number): group for number, group in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
        log.info(f"going on after {unit} {len(self.losses)}")
