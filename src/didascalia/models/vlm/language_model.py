"""A vision-language model's other half, which reads a prompt and answers with a caption."""

from collections.abc import Sequence
from itertools import accumulate, chain
from threading import Lock
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import DynamicCache

from didascalia.models.int8 import has_int8
from didascalia.models.kernels import linear
from didascalia.models.vlm.adapter import Adapter
from didascalia.models.vlm.network import ONE_TILE, chat_prompt

# A prompt that has been read: its keys and values, layers × 2 × heads × tokens × channels.
Prefix = Tensor
QUESTION = "\0"  # holds its place in the chat template


class LanguageModel:
    """The language model with its adapter. Any number of captions can share one prompt."""

    def __init__(self, network: Any, processor: Any, rank: int, int8: bool = False) -> None:
        self.adapter = Adapter(network, rank, int8 and has_int8(network.device))
        self.tokenizer = processor.tokenizer
        self.tokenizing = Lock()  # a call may change the tokenizer's options
        self.decoder, self.head = network.get_decoder(), network.get_output_embeddings()
        self.device, self.dtype = self.head.weight.device, self.head.weight.dtype
        self.image_token, self.end_token = (
            network.config.image_token_id,
            self.tokenizer.eos_token_id,
        )
        before, after = chat_prompt(processor, QUESTION).split(QUESTION)
        options = ONE_TILE[network.config.model_type]
        blank = Image.new("RGB", (64, 64))
        self.opening = list(processor(text=[before], images=[[blank]], **options).input_ids[0])
        closing = self.tokenizer(after, add_special_tokens=False).input_ids
        *self.closing, self.start_token = closing
        self.space = "" if after[-1].isspace() else " "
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
        embeddings = self.decoder.get_input_embeddings()(tokens)
        embeddings[tokens == self.image_token] = image.to(embeddings)
        cache = DynamicCache()
        with self.adapter.disabled():
            self.decoder(inputs_embeds=embeddings[None], cache=cache)
        prefix = torch.stack([torch.cat([layer.keys, layer.values]) for layer in cache.layers])
        return prefix.half() if prefix.dtype == torch.float32 else prefix  # twice as many are kept

    def cache(self, prefixes: Tensor) -> Any:
        """What transformers attends to, from rows × layers × 2 × heads × tokens × channels."""
        cache = DynamicCache()
        for number, layer in enumerate(prefixes.to(self.device, self.dtype).unbind(1)):
            cache.update(layer[:, 0], layer[:, 1], number)
        return cache

    def logits(self, tokens: Tensor, positions: Tensor, visible: Tensor, cache: Any) -> Tensor:
        """The logits for rows × tokens, which join the `cache` and see its `visible` ones."""
        mask = torch.zeros_like(visible, dtype=self.dtype)
        mask.masked_fill_(~visible, torch.finfo(self.dtype).min)
        hidden = self.decoder(
            input_ids=tokens,
            position_ids=positions,
            attention_mask=mask[:, None],
            cache=cache,
        ).last_hidden_state
        return linear(hidden, self.head.weight, self.head.bias).float()

    def losses(self, prefixes: Sequence[Prefix], captions: Sequence[Sequence[list[int]]]) -> Tensor:
        """The cross-entropy of each token of each prefix's captions, end marks too, in order."""
        inputs = [[[self.start_token, *caption] for caption in group] for group in captions]
        targets = [token for c in chain(*captions) for token in [*c, self.end_token]]
        logits = self._continue(prefixes, inputs)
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
            logits = self._continue([picture], [inputs])
        answers = logits[[end - 1 for end in accumulate(map(len, inputs))]]
        return (answers[:, yes[shared]] - answers[:, no[shared]]).cpu()

    def _continue(self, prefixes: Sequence[Prefix], texts: Sequence[Sequence[list[int]]]) -> Tensor:
        """The logits after each token of each prefix's texts, as tokens × vocabulary.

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
        cache = self.cache(torch.cat(list(prefixes), -2)[None])
        return self.logits(tokens[None], positions[None], visible[None], cache)[0]

    def _plain(self, text: str) -> list[int]:
        """In a user's text, `<image>` is only text."""
        with self.tokenizing:
            encoded = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return list(encoded.input_ids)
