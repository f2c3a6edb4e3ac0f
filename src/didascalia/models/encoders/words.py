"""A vocabulary's words through SigLIP's text tower, which puts them in the images' own space."""

from collections.abc import Sequence
from pathlib import Path

import torch
from filelock import FileLock
from safetensors.torch import load, save
from torch import Tensor

from didascalia.data.text.vocabulary import MARKS, Vocabulary
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import uses_bfloat16, weights_digest
from didascalia.models.encoders.siglip import TextTower, is_siglip, load_tower
from didascalia.models.folder import WORD_VECTORS
from didascalia.models.settings import WORD_VECTORS_VERSION, EncoderSettings
from didascalia.models.tensors import save_tensors
from didascalia.utils import hub
from didascalia.utils.cache import Store
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.progress import Progress

BATCH = 16


class TextEncoder:
    """The half of SigLIP that reads text. A finished captioner does without it."""

    def __init__(self, settings: EncoderSettings, device: torch.device) -> None:
        from transformers import AutoTokenizer

        if not is_siglip(settings):
            raise DidascaliaError(
                f"The aligned decoder needs a SigLIP encoder, and {settings.name} is none. "
                "Change the recipe's `encoder.name`, or set its `decoder.kind` to attentive."
            )
        torch.manual_seed(0)  # random weights are the same in every job
        network, self.file = load_tower(TextTower, settings)
        self.network, self.device = network.to(device), device
        self.bfloat16 = uses_bfloat16(settings, device)
        self.tokenizer = hub.pretrained(AutoTokenizer, settings.name, settings.revision)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """A vector for each text, which must be in lower case."""
        padding = {"padding": "max_length", "max_length": self.network.length, "truncation": True}
        tokens = self.tokenizer(list(texts), return_tensors="pt", **padding)["input_ids"]
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            return self.network(tokens.to(self.device)).half().cpu()

    def encode_once(self, texts: Sequence[str]) -> Tensor:
        """As `encode`, remembering each text across vocabularies, studies and killed runs."""
        name = f"words/{weights_digest(self.network, self.file)[:16]}"
        store = Store.named("words", [name, self.bfloat16], WORD_VECTORS_VERSION)
        # One job at a time, or two vocabularies would both pay for the words that they share.
        with FileLock(store.path.with_suffix(".lock")):
            return self._recall_or_encode(texts, store)

    def _recall_or_encode(self, texts: Sequence[str], store: Store) -> Tensor:
        known = store.get(texts)
        new = [text for text in dict.fromkeys(texts) if text not in known]
        progress = Progress("words encoded", len(new))
        for start in range(0, len(new), BATCH):
            batch = new[start : start + BATCH]
            rows = zip(batch, self.encode(batch), strict=True)
            made = {text: save({"vector": row.clone()}) for text, row in rows}
            store.put(made)
            known |= made
            progress.update(len(batch))
        return torch.stack([load(known[text])["vector"] for text in texts])


def encode_words(output: Path, vocabulary: Path, encoder: EncoderSettings) -> None:
    """Store a centred vector of length 1 for each word, and zeros for marks and punctuation."""
    words = Vocabulary.load(vocabulary).words
    numbers = [n for n in range(len(MARKS), len(words)) if words[n][0].isalnum()]
    found = TextEncoder(encoder, choose_device()).encode_once([words[n] for n in numbers]).float()
    found = torch.nn.functional.normalize(found)
    vectors = found.new_zeros(len(words), found.shape[1])
    vectors[numbers] = torch.nn.functional.normalize(found - found.mean(0))
    save_tensors(output / WORD_VECTORS, {"vectors": vectors})
