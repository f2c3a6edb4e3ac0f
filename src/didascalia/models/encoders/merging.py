"""Token merging (Bolya et al. 2023): a transformer does less work on patches that look alike."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize


class Tokens(NamedTuple):
    """A batch of images' tokens, each of which stands for one patch or several."""

    values: Tensor  # images × tokens × channels
    sizes: Tensor  # images × tokens: how many patches each stands for
    owners: Tensor  # images × patches: the token that stands for each

    @classmethod
    def of(cls, patches: Tensor) -> "Tokens":
        """A token for each patch."""
        owners = torch.arange(patches.shape[1], device=patches.device).expand(len(patches), -1)
        return cls(patches, patches.new_ones(owners.shape), owners)

    def merged(self, keys: Tensor, count: int) -> "Tokens":
        """`count` fewer tokens. The even ones that are most like an odd one merge into it."""
        images, tokens, _ = self.values.shape
        count, keys = min(count, tokens // 2), normalize(keys.float(), dim=-1)
        if not count:
            return self
        with torch.autocast(keys.device.type, enabled=False):  # bfloat16 would make many ties
            similarity, partner = (keys[:, ::2] @ keys[:, 1::2].mT).max(-1)
        going = similarity.topk(count).indices
        is_kept = torch.ones_like(self.sizes, dtype=torch.long).scatter_(1, 2 * going, 0)
        places = is_kept.cumsum(1) - 1  # of each token among the new ones
        places.scatter_(1, 2 * going, places.gather(1, 2 * partner.gather(1, going) + 1))

        kept = tokens - count
        rows = (places + kept * torch.arange(images, device=places.device)[:, None]).flatten()
        sizes = _summed(self.sizes.flatten(), rows, images * kept)
        shares = self.sizes.flatten() / sizes[rows]
        values = _summed(self.values.flatten(0, 1) * shares[:, None], rows, images * kept)
        owners = places.gather(1, self.owners)
        return Tokens(values.view(images, kept, -1), sizes.view(images, kept), owners)

    def by_patch(self) -> Tensor:
        """Each patch's token: images × patches × channels."""
        return self.values.take_along_dim(self.owners[..., None], 1)


def _summed(values: Tensor, rows: Tensor, count: int) -> Tensor:
    sums = values.new_zeros(count, *values.shape[1:])
    if values.is_cuda:  # there `index_add_` sums in any order
        return sums.index_put_((rows,), values, accumulate=True)
    return sums.index_add_(0, rows, values)
