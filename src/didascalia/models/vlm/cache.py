"""The keys and values that a language model attends to."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import pad


class Cache:
    """Each layer has 2 × rows × heads × tokens × channels. transformers' models accept it too."""

    def __init__(self, layers: Iterable[Tensor] = (), room: int = 0) -> None:
        """Each layer grows by `room` more tokens than it needs, so that it is seldom copied."""
        self.layers, self.room = dict(enumerate(layers)), room
        self.lengths = {number: layer.shape[-2] for number, layer in self.layers.items()}

    def update(self, keys: Tensor, values: Tensor, number: int, **_: object) -> tuple[Tensor, ...]:
        """Add tokens to a layer, and give all of its keys and values."""
        new, start = torch.stack([keys, values]), self.lengths.get(number, 0)
        self.lengths[number] = end = start + new.shape[-2]
        layer = self.layers.get(number, new[..., :0, :])
        if end <= layer.shape[-2]:
            layer[..., start:end, :] = new
        else:
            layer = torch.cat([layer[..., :start, :], pad(new, (0, 0, 0, self.room))], -2)
            self.layers[number] = layer
        return layer[..., :end, :].unbind()

    def keep(self, rows: Tensor) -> None:
        """Drop the other rows."""
        for number, layer in self.layers.items():
            self.layers[number] = layer.index_select(1, rows)
