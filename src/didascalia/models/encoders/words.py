"""A vocabulary's words through SigLIP's text tower, which puts them in the images' own space."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load, save
from tokenizers import Tokenizer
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
from didascalia.models.int8 import has_int8, quantize
from didascalia.models.tensors import save_tensors
from didascalia.net import hub
from didascalia.progress import Progress
from didascalia.storage.files import read_json

WORD_VECTORS = "words.safetensors"
CPU_BATCH = 16  # words between two writes to the cache
INT8_BATCH = 8


class TextEncoder:
    """The half of SigLIP that reads text. A finished captioner does without it."""

    def __init__(self, settings: EncoderSettings, device: torch.device) -> None:
        if not is_siglip(settings):
            raise DidascaliaError(
                f"The aligned decoder needs a SigLIP encoder, and {settings.name} is none. "
                "Change the recipe's `encoder.name`, or set its `decoder.kind` to attentive."
            )
        with own_random_numbers():
            network, file = load_tower(TextTower, settings)
        self.settings, self.network, self.device = settings, network.to(device), device
        self.precision = precision_on(device, settings)
        if self.precision["bfloat16"] and has_int8(device):  # nearly as exact, and quicker
            self.precision = {"bfloat16": False, "int8": True}
        self.weights_digest = weights_digest(network, file)
        if self.precision["int8"]:
            quantize(network, self.weights_digest, rotate=True)
        self.tokenize = _tokenizer(settings, network.length)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """A vector for each text, which must be in lower case."""
        tokens = torch.tensor(self.tokenize([*texts]))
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


def _tokenizer(settings: EncoderSettings, length: int) -> Callable[[list[str]], list[list[int]]]:
    """A tokenizer that pads to `length`. Only SigLIP 1 needs transformers, a slow import."""
    name, revision = settings.name, settings.revision
    config = read_json(hub.model_file(name, "tokenizer_config.json", revision))
    if config.get("tokenizer_class") == "SiglipTokenizer":
        from transformers import AutoTokenizer

        first = hub.pretrained(AutoTokenizer, name, revision)
        options = {"padding": "max_length", "max_length": length, "truncation": True}
        return lambda texts: first(texts, **options).input_ids
    file = hub.model_file(name, "tokenizer.json", revision)
    with hub.loading(name):
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(config["pad_token"]))
    tokenizer.enable_truncation(length)
    return lambda texts: [tokenizer.encode(text).ids for text in texts]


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
