"""A vocabulary's words through SigLIP's text tower, which puts them in the images' own space."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock

import torch
from safetensors.torch import load, save
from torch import Tensor

from didascalia.cache.identity import identity
from didascalia.cache.store import Store
from didascalia.data.text.letters import GLOTTAL_STOP
from didascalia.data.text.vocabulary import SPECIAL_TOKENS, Vocabulary
from didascalia.errors import DidascaliaError
from didascalia.models.device import (
    GPU_BATCH,
    batch_invariant,
    choose_device,
    own_random_numbers,
    rounding,
)
from didascalia.models.encoders.encoder import precision_on, weights_digest
from didascalia.models.encoders.settings import WORD_VECTORS_VERSION, EncoderSettings
from didascalia.models.encoders.siglip import TextTower, is_siglip, load_tower
from didascalia.models.int8 import quantize
from didascalia.models.tensors import save_tensors
from didascalia.net import hub
from didascalia.progress import Progress

WORD_VECTORS = "words.safetensors"
CPU_BATCH = 16  # words between two writes to the cache
INT8_BATCH = 8


class TextEncoder:
    """The half of SigLIP that reads text. A finished captioner does without it."""

    def __init__(self, settings: EncoderSettings, device: torch.device) -> None:
        from transformers import AutoTokenizer

        if not is_siglip(settings):
            raise DidascaliaError(
                f"The aligned decoder needs a SigLIP encoder, and {settings.name} is none. "
                "Change the recipe's `encoder.name`, or set its `decoder.kind` to attentive."
            )
        with own_random_numbers():
            network, file = load_tower(TextTower, settings)
        self.settings, self.network, self.device = settings, network.to(device), device
        self.precision = precision_on(device, settings)
        self.weights_digest = weights_digest(network, file)
        if self.precision["int8"]:
            quantize(network)
        self.tokenizer = hub.pretrained(AutoTokenizer, settings.name, settings.revision)
        self.tokenizing = Lock()  # a call may change the tokenizer's options

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """A vector for each text, which must be in lower case."""
        padding = {"padding": "max_length", "max_length": self.network.length, "truncation": True}
        with self.tokenizing:
            tokens = self.tokenizer(list(texts), return_tensors="pt", **padding)["input_ids"]
        if self.precision["int8"]:  # it rounds alike in any batch, and is quicker in one
            return torch.cat([*map(self.network, tokens.split(INT8_BATCH))]).half()
        with torch.autocast(self.device.type, torch.bfloat16, self.precision["bfloat16"]):
            return batch_invariant(self.network, tokens.to(self.device), self.device).half().cpu()

    def encode_once(self, texts: Sequence[str]) -> Tensor:
        """As `encode`, remembering each text across vocabularies, studies and killed runs."""
        # The text tower is the same whatever is kept of the image tower's output.
        tower = self.precision | {"regions": 0, "crop": False, "merge": 0}
        component = [
            identity(self.settings.model_copy(update=tower)),
            self.weights_digest,
            rounding(self.device),
        ]
        store = Store.named("words", component, WORD_VECTORS_VERSION)
        with store.lock():  # or two vocabularies would both pay for the words that they share
            stored = store.memoize(texts, self._encode_batches)
        return torch.stack([load(stored[text])["vector"] for text in texts])

    def _encode_batches(self, texts: list[str]) -> Iterator[dict[str, bytes]]:
        progress = Progress("words encoded", len(texts))
        size = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH
        for start in range(0, len(texts), size):
            batch = texts[start : start + size]
            rows = zip(batch, self.encode(batch), strict=True)
            yield {text: save({"vector": row.clone()}) for text, row in rows}
            progress.update(len(batch))


def encode_words(output: Path, vocabulary: Path, encoder: EncoderSettings) -> None:
    """Store a centred vector of length 1 for each word, and zeros for what is no word."""
    words = Vocabulary.load(vocabulary).words
    token_ids = [n for n in range(len(SPECIAL_TOKENS), len(words)) if words[n][0].isalnum()]
    # SigLIP has seen the keyboard's apostrophe, and hardly the letter that it stands for.
    texts = [words[n].replace(GLOTTAL_STOP, "'") for n in token_ids]
    found = TextEncoder(encoder, choose_device()).encode_once(texts).float()
    found = torch.nn.functional.normalize(found)
    vectors = found.new_zeros(len(words), found.shape[1])
    vectors[token_ids] = torch.nn.functional.normalize(found - found.mean(0))
    save_tensors(output / WORD_VECTORS, {"vectors": vectors})
