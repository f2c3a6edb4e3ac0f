"""A vocabulary's words through SigLIP's text tower, which puts them in the images' own space."""

from collections.abc import Sequence
from pathlib import Path

import torch
from filelock import FileLock
from safetensors.torch import load, save
from torch import Tensor

from didascalia.data.text.vocabulary import MARKS, Vocabulary
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import weights_digest
from didascalia.models.folder import WORD_VECTORS
from didascalia.models.kernels import QuickInference
from didascalia.models.settings import WORD_VECTORS_VERSION, EncoderSettings
from didascalia.models.tensors import save_tensors
from didascalia.utils import hub
from didascalia.utils.cache import Store
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.progress import Progress

BATCH = 16


class TextTower:
    """The half of SigLIP that reads text. Only training needs it."""

    def __init__(self, settings: EncoderSettings, device: torch.device) -> None:
        from transformers import AutoConfig, AutoTokenizer, SiglipTextModel

        name, revision = settings.name, settings.revision
        config = None if settings.is_built_in() else hub.pretrained(AutoConfig, name, revision)
        if config is None or config.model_type != "siglip":
            raise DidascaliaError(
                f"The aligned decoder needs a SigLIP encoder, and {name} is none. "
                "Change the recipe's `encoder.name`, or set its `decoder.kind` to attentive."
            )
        if settings.random_weights:
            torch.manual_seed(0)
            network = SiglipTextModel(config.text_config)
        else:
            network = hub.pretrained(SiglipTextModel, name, revision, use_safetensors=True)
        self.network, self.device = network.eval().to(device), device
        self.tokenizer = hub.pretrained(AutoTokenizer, name, revision)
        self.length = config.text_config.max_position_embeddings

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Tensor:
        """A vector for each text, which must be in lower case."""
        # The last position is the one that is pooled, so no padding can be left out.
        padding = {"padding": "max_length", "max_length": self.length, "truncation": True}
        tokens = self.tokenizer(list(texts), return_tensors="pt", **padding)["input_ids"]
        with QuickInference():
            return self.network(input_ids=tokens.to(self.device)).pooler_output.half().cpu()

    def encode_once(self, texts: Sequence[str]) -> Tensor:
        """As `encode`, remembering each text across vocabularies, studies and killed runs."""
        store = Store(f"words/{weights_digest(self.network)[:16]}", WORD_VECTORS_VERSION)
        # One job at a time, or two vocabularies would both pay for the words that they share.
        with FileLock(store.path.with_suffix(".lock")):
            return self._recall_or_encode(texts, store)

    def _recall_or_encode(self, texts: Sequence[str], store: Store) -> Tensor:
        known = store.get(texts)
        new = [text for text in texts if text not in known]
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
    found = TextTower(encoder, choose_device()).encode_once([words[n] for n in numbers]).float()
    found = torch.nn.functional.normalize(found)
    vectors = found.new_zeros(len(words), found.shape[1])
    vectors[numbers] = torch.nn.functional.normalize(found - found.mean(0))
    save_tensors(output / WORD_VECTORS, {"vectors": vectors})
