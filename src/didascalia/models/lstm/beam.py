"""im2txt's beam search, for many images at once."""

from collections.abc import Callable, Sequence
from math import inf

import torch
from torch import Tensor
from torch.nn.functional import pad

from didascalia.data.text.vocabulary import END, START
from didascalia.models.lstm.decoders.base import Decoder
from didascalia.models.search import Hypothesis


class BeamSearch:
    """Each live hypothesis proposes its `beam` best words, and finished ones free their slot.

    The result is the `keep` best finished ones, or the best unfinished one if there are none.
    """

    def __init__(
        self,
        decoder: Decoder,
        beam: int,
        max_length: int,
        keep: int = 1,
        banned: Sequence[int] = (),
        constrain: Callable[[Tensor, Tensor], None] | None = None,
    ) -> None:
        self.decoder, self.beam, self.max_length, self.keep = decoder, beam, max_length, keep
        self.constrain = constrain  # given the next word's log-probabilities, and the words so far
        with torch.no_grad():
            self.table = decoder.word_table()
        self.device = next(decoder.parameters()).device
        self.banned = torch.tensor([START, *banned], device=self.device)
        # A GPU would lose more by waiting to hear which are finished than it would save.
        self.drops_finished = self.device.type == "cpu"

    @torch.no_grad()
    def __call__(
        self, features: Tensor, logit_bias: Tensor | None = None
    ) -> list[list[Hypothesis]]:
        """`logit_bias`, of shape images × words, is added to the logits at every step."""
        count, device = len(features), features.device
        image, state = self.decoder.begin(features)
        active = torch.arange(count, device=device)  # the images that are still being searched
        words = torch.full((count, 1, 1), START, device=device)
        scores = features.new_zeros(count, 1)
        ended_words = torch.full((count, self.keep, self.max_length + 1), END, device=device)
        ended_scores = features.new_full((count, self.keep), -inf)
        for step in range(self.max_length):
            last = words[..., -1] if self.table is None else self.table[words[..., -1]]
            logits, state = self.decoder.step(last, image, state)
            if logit_bias is not None:
                logits += logit_bias[active, None]
            log_probs = logits.log_softmax(-1).index_fill_(-1, self.banned, -inf)
            if self.constrain:
                self.constrain(log_probs, words)
            if step == 0:
                log_probs[..., END] = -inf  # no caption is empty
            top_log_probs, proposed = log_probs.topk(min(self.beam, log_probs.shape[-1]))
            totals, ends = scores[..., None] + top_log_probs, proposed == END
            rows = torch.arange(len(active), device=device)[:, None]

            pool = torch.cat([ended_scores[active], totals.masked_fill(~ends, -inf).amax(-1)], 1)
            padded = pad(words, (0, self.max_length - step), value=END)
            ended_scores[active], order = pool.topk(self.keep)
            ended_words[active] = torch.cat([ended_words[active], padded], 1)[rows, order]

            going_on = totals.masked_fill(ends, -inf).flatten(1)
            scores, order = going_on.topk(min(self.beam, going_on.shape[1]))
            parents = order // top_log_probs.shape[-1]
            words = torch.cat([words[rows, parents], proposed.flatten(1)[rows, order, None]], -1)
            state = tuple(tensor[rows, parents] for tensor in state)

            if self.drops_finished:
                # Scores only fall, so an image is done once its best live one cannot place.
                alive = scores[:, 0] > ended_scores[active, -1]
                if not alive.all():
                    active, words, scores = active[alive], words[alive], scores[alive]
                    image, state = (tuple(t[alive] for t in group) for group in (image, state))
                if not len(active):
                    break
        best_live = map(Hypothesis, words[:, 0, 1:].tolist(), scores[:, 0].tolist())
        unfinished = dict(zip(active.tolist(), best_live, strict=True))
        ended = zip(ended_words.tolist(), ended_scores.tolist(), strict=True)
        return [
            [Hypothesis(w[1 : w.index(END)], s) for w, s in zip(*row, strict=True) if s > -inf]
            or [unfinished[number]]
            for number, row in enumerate(ended)
        ]
