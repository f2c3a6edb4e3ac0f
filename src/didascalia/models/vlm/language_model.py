"""A vision-language model's other half, which reads a prompt and answers with a caption."""

from collections.abc import Sequence
from itertools import accumulate, chain

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from didascalia.models.int8 import has_int8
from didascalia.models.vlm.adapter import Adapter
from didascalia.models.vlm.cache import Cache
from didascalia.models.vlm.network import Network

# A prompt that has been read: its keys and values, layers × 2 × heads × tokens × channels.
Prefix = Tensor


class LanguageModel:
    """The language model with its adapter. Any number of captions can share one prompt."""

    def __init__(self, network: Network, rank: int, int8: bool = False) -> None:
        self.network, self.device, self.dtype = network, network.head.weight.device, network.dtype
        self.adapter, chat = Adapter(network, rank, int8 and has_int8(self.device)), network.chat
        self.tokenizer = Tokenizer.from_str(chat.tokenizer)
        self.tokenizer.encode_special_tokens = True  # in a user's text, `<image>` is only text
        self.image_token, self.end_token = chat.image_token, chat.end_token
        self.opening, self.space = chat.opening, chat.space
        *self.closing, self.start_token = chat.closing
        stops = {self._plain(f"dog{stop}")[-1] for stop in (".", "!", "\n")}
        self.sentence_ends = sorted({self.end_token, *stops})

    def encode(self, caption: str) -> list[int]:
        """A caption's tokens, without the end mark."""
        return self._plain(self.space + caption)

    def decode(self, tokens: Sequence[int]) -> str:
        """The caption, on one line."""
        return " ".join(self.tokenizer.decode(tokens, skip_special_tokens=True).split())

    def prompt(self, question: str) -> list[int]:
        """The tokens of a picture and a question, up to `start_token`, which opens the answer."""
        return [*self.opening, *self._plain(question), *self.closing]

    def answer(self, opening: str) -> list[int]:
        """The tokens of an answer that begins with these words, or with none."""
        return [self.start_token, *(self.encode(opening) if opening else ())]

    @torch.no_grad()
    def read(self, image: Tensor, question: str, opening: str = "") -> Prefix:
        """Run the published model over a question about an image's tokens × width."""
        tokens = torch.tensor(self.prompt(question) + self.answer(opening)[:-1], device=self.device)
        embeddings = self._embed(tokens)
        embeddings[tokens == self.image_token] = image.to(embeddings)
        cache, positions = Cache(), torch.arange(len(tokens), device=self.device)[None]
        with self.adapter.disabled():
            self._decode(embeddings[None], positions, positions[..., None] >= positions, cache)
        # Half precision lets training keep twice as many.
        dtype = torch.float16 if self.dtype == torch.float32 else self.dtype
        return torch.stack([layer[:, 0].to(dtype) for layer in cache.layers.values()])

    def cache(self, prefixes: Sequence[Prefix], room: int = 0) -> Cache:
        """A row for each prefix, padded to the longest."""
        longest = max(prefix.shape[-2] for prefix in prefixes)
        layers = (
            torch.stack([pad(row, (0, 0, 0, longest - row.shape[-2])) for row in rows], 1)
            for rows in zip(*prefixes, strict=True)
        )
        return Cache((layer.to(self.device, self.dtype) for layer in layers), room)

    def logits(self, tokens: Tensor, positions: Tensor, visible: Tensor, cache: Cache) -> Tensor:
        """The logits for rows × tokens, which join the `cache` and see its `visible` ones."""
        hidden = self._decode(self._embed(tokens), positions, visible, cache)
        return self.adapter.head(hidden).float()

    def losses(self, prefixes: Sequence[Prefix], captions: Sequence[Sequence[list[int]]]) -> Tensor:
        """The cross-entropy of each token of each prefix's captions, end marks too, in order."""
        inputs = [[[self.start_token, *caption] for caption in group] for group in captions]
        targets = [token for c in chain(*captions) for token in [*c, self.end_token]]
        logits = self.adapter.head(self._continue(prefixes, inputs)).float()
        return cross_entropy(logits, torch.tensor(targets, device=self.device), reduction="none")

    @torch.no_grad()
    def ask(self, prefix: Prefix, questions: Sequence[str]) -> Tensor:
        """The published model's log-odds of Yes against No, for each question about the picture."""
        yes, no = self.encode("Yes"), self.encode("No")
        shared = int(yes[0] == no[0])  # the space before them may be a token of its own
        ending = [*self.closing, self.start_token, *yes[:shared]]
        inputs = [[*self._plain(question), *ending] for question in questions]
        picture = prefix[..., : len(self.opening), :]  # it comes before any question
        with self.adapter.disabled():
            hidden = self._continue([picture], [inputs])
        last = hidden[[end - 1 for end in accumulate(map(len, inputs))]].float()
        head, words = self.network.head, [yes[shared], no[shared]]
        answers = last @ head.weight[words].float().T
        answers += 0 if head.bias is None else head.bias[words]
        return (answers[:, 0] - answers[:, 1]).cpu()

    def _continue(self, prefixes: Sequence[Prefix], texts: Sequence[Sequence[list[int]]]) -> Tensor:
        """The hidden state after each token of each prefix's texts, as tokens × width.

        All lie in one row without padding. A text sees its own prefix, and itself.
        """
        lengths = [prefix.shape[-2] for prefix in prefixes]
        places = [
            (token, lengths[image] + step, image, number)
            for image, alternatives in enumerate(texts)
            for number, text in enumerate(alternatives)
            for step, token in enumerate(text)
        ]
        tokens, positions, images, numbers = torch.tensor(places, device=self.device).T
        owners = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
        same_text = (images[:, None] == images) & (numbers[:, None] == numbers)
        visible = torch.cat([images[:, None] == owners.to(self.device), same_text.tril()], 1)
        cache = self.cache([torch.cat([*prefixes], -2)])
        return self._decode(self._embed(tokens[None]), positions[None], visible[None], cache)[0]

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.network.embeddings(tokens).to(self.dtype)

    def _decode(self, values: Tensor, positions: Tensor, visible: Tensor, cache: Cache) -> Tensor:
        mask = torch.zeros_like(visible, dtype=self.dtype)
        mask.masked_fill_(~visible, torch.finfo(self.dtype).min)
        return self.network.decode(values, positions, mask[:, None], cache)

    def _plain(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids
