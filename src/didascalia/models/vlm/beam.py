"""Beam search in which an image's hypotheses share one row of the cache, so that none is copied."""

from collections.abc import Sequence
from math import inf

import torch

from didascalia.models.search import Hypothesis
from didascalia.models.vlm.language_model import LanguageModel, Prefix

USUAL_LENGTH = 14  # tokens of a caption


@torch.no_grad()
def beam_search(
    model: LanguageModel, prefixes: Sequence[Prefix], beam: int, max_length: int, opening: str = ""
) -> list[list[Hypothesis]]:
    """Each prefix's first `beam` finished captions, likeliest first, or its best unfinished one.

    If the prefixes were read with the answer's `opening` words, a caption ends with its sentence.
    """
    ends = model.sentence_ends if opening else [model.end_token]
    device, longest = model.device, max(prefix.shape[-2] for prefix in prefixes)
    lengths = torch.tensor([prefix.shape[-2] for prefix in prefixes], device=device)
    cache = model.cache(prefixes, USUAL_LENGTH * beam)
    # All of these are images × hypotheses × …, and there is one hypothesis at first.
    visible = (torch.arange(longest, device=device) < lengths[:, None])[:, None]
    tokens = torch.full((len(prefixes), 1, 1), model.answer(opening)[-1], device=device)
    scores = torch.zeros(len(prefixes), 1, device=device)
    alive = list(range(len(prefixes)))
    found: list[list[Hypothesis]] = [[] for _ in prefixes]
    for step in range(max_length):
        itself = torch.eye(scores.shape[1], dtype=torch.bool, device=device)
        visible = torch.cat([visible, itself.expand(len(alive), -1, -1)], 2)
        positions = (lengths[alive] + step)[:, None].expand_as(scores)
        logits = model.logits(tokens[..., -1], positions, visible, cache)
        totals = scores[..., None] + logits.log_softmax(-1)
        endings = totals[..., ends].logsumexp(-1)
        totals[..., ends] = -inf
        scores, best = totals.flatten(1).topk(beam)
        for row, place in (endings >= scores[:, -1:]).nonzero().tolist() if step else ():
            ended = tokens[row, place, 1:].tolist()
            found[alive[row]].append(Hypothesis(ended, endings[row, place].item()))
        parents, words = (best // totals.shape[-1])[..., None], (best % totals.shape[-1])[..., None]
        tokens = torch.cat([tokens.take_along_dim(parents, 1), words], 2)
        visible = visible.take_along_dim(parents, 1)
        rows = [row for row, image in enumerate(alive) if len(found[image]) < beam]
        if len(rows) < len(alive):
            alive, tokens = [alive[row] for row in rows], tokens[rows]
            if not alive:
                break
            scores, visible = scores[rows], visible[rows]
            cache.keep(torch.tensor(rows, device=device))
    for row, image in enumerate(alive):
        found[image] = found[image] or [
            Hypothesis(tokens[row, 0, 1:].tolist(), scores[row, 0].item())
        ]
    return [sorted(hypotheses, key=lambda h: -h.score)[:beam] for hypotheses in found]
