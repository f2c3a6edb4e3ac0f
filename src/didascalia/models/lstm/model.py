"""The model of the LSTM recipes."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from didascalia.data.embeddings.settings import ALIGNED
from didascalia.data.text.vocabulary import COUNTED, Vocabulary
from didascalia.errors import DidascaliaError
from didascalia.models.confidence import Generated, Signals
from didascalia.models.device import can_train_fast
from didascalia.models.encoders.words import WORD_VECTORS
from didascalia.models.interface import CaptionModel, Dataset, TrainingSet
from didascalia.models.lstm.alignment import alignment
from didascalia.models.lstm.consensus import Examples
from didascalia.models.lstm.constraints import Constraints
from didascalia.models.lstm.decoders.base import Decoder
from didascalia.models.lstm.fit import epochs_since_best, fit
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.recipe import LstmRecipe
from didascalia.models.lstm.search import Search
from didascalia.models.lstm.settings import CONSTRAINTS, EXAMPLES, FAMILIAR
from didascalia.models.lstm.update import Updater
from didascalia.models.search.check import Check
from didascalia.models.search.familiarity import Familiarity
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.progress import log
from didascalia.storage.files import read_json

HYPOTHESES = {"cpu": 512, "cuda": 4096}  # searched at once


class LstmModel(CaptionModel):
    """A decoder with its vocabulary, and what its search knows of the training pairs."""

    settings: LstmRecipe

    def fit(self, train: TrainingSet, dev: Dataset) -> list[list[float]]:
        """Train a new decoder. A killed job goes on from its checkpoint."""
        assert train.vocabulary
        words, settings = Vocabulary.load(train.vocabulary), self.settings.training
        pairs, dev_pairs = (Pairs.of(each, words, self.device) for each in (train, dev))
        shape = pairs.features.shape[1], pairs.features.shape[2]
        self.network = Network.new(self.settings.decoder, words, shape)
        decoder = self.network.decoder.to(self.device)
        counts = torch.bincount(torch.from_numpy(pairs.tokens), minlength=len(words))
        decoder.calibrate(pairs.features, counts.to(self.device))
        if train.text_tower_vectors:
            self._offer_word_vectors(train.text_tower_vectors / WORD_VECTORS, dev_pairs)
        after_update = None
        if train.skipgram_vectors:
            put_back = _start_from(train.skipgram_vectors / ALIGNED, decoder)
            after_update = put_back if settings.freeze_vectors else None
        is_fast = decoder.supports_cuda_graphs and can_train_fast(self.device)
        updater = Updater(decoder, settings, is_fast)
        losses = fit(updater, pairs, dev_pairs, train.seed, train.checkpoint, after_update)
        is_steady = settings.schedule == "steady"
        kept = len(losses) - is_steady * epochs_since_best(losses)
        self.history["hit_limit"] = is_steady and len(losses) - kept < settings.patience
        if (train.vocabulary / COUNTED).exists():
            self.history["vocabulary"] = read_json(train.vocabulary / COUNTED)
        precision = "bfloat16" if updater.fast or updater.use_bf16 else "float32"
        self.history |= {"kept_epoch": kept, "precision": precision}
        log.info(
            f"kept epoch {kept} of {len(losses)}, with a dev loss of {losses[kept - 1][1]:.2f}"
        )
        return losses

    def save(self, folder: Path) -> None:
        """The decoder and its vocabulary. `consult` stores what the search needs."""
        self.network.save(folder)

    def load(self, folder: Path) -> None:
        self.network = Network.load(folder, self.device)
        self.batch_size = max(1, HYPOTHESES[self.device.type] // self.settings.search.beam)
        self.check = None
        if self.settings.search.check:
            self.check = Check(self.settings.encoder, self.language, self.device)
        self._load_search(folder)

    def consult(self, train: Dataset, folder: Path) -> float | None:
        """Keep a sample of the images for the confidence, and any pairs that the search needs."""
        words = self.network.vocabulary
        pairs = Pairs.of(train, words, torch.device("cpu"))
        if self.settings.search.needs_examples():
            Examples.of(pairs).save(folder)
        save_tensors(folder / FAMILIAR, {"vectors": Familiarity(pairs.features[:, 0]).vectors})
        self._load_search(folder)
        if not self.check:
            return None
        firsts = np.unique(pairs.images, return_index=True)[1]
        texts = [words.decode(pairs.words(pair).tolist()) for pair in firsts]
        return self.check.accuracy(pairs.features[pairs.images[firsts], 0], texts)

    def generate(self, images: list[Image.Image], *features: Tensor) -> list[Generated]:
        """Search for each image's caption, and note the signals of its confidence."""
        table, words = features[0].to(self.device).float(), self.network.vocabulary
        chosen, unknown = self.search(table), torch.zeros(len(table))
        texts = [words.decode(hypothesis.words) for hypothesis, _ in chosen]
        familiar = self.familiarity.of(table[:, 0]) if self.familiarity else unknown
        checked = self.check.similarities(table[:, 0], texts) if self.check else unknown
        known = self.network.decoder.similarities(table)
        by_word = torch.zeros(len(table), len(words)) if known is None else known.cpu()
        captions = []
        for n, ((tokens, score), agreement) in enumerate(chosen):
            signals = Signals(
                familiarity=familiar[n].item(),
                log_prob=score / (len(tokens) + 1),
                agreement=agreement,
                word_similarity=by_word[n, tokens].mean().item(),
                similarity=checked[n].item(),
            )
            is_cut = len(tokens) >= self.settings.search.max_length
            captions.append(Generated(texts[n], signals, is_cut))
        return captions

    def _load_search(self, folder: Path) -> None:
        stored = {
            name: load_tensors(folder / name)
            for name in (EXAMPLES, CONSTRAINTS, FAMILIAR)
            if (folder / name).exists()
        }
        examples = Examples(**stored[EXAMPLES]) if EXAMPLES in stored else None
        constraints = Constraints(**stored[CONSTRAINTS]) if CONSTRAINTS in stored else None
        self.search = Search(self.network, self.settings.search, examples, constraints)
        self.familiarity = Familiarity(**stored[FAMILIAR]) if FAMILIAR in stored else None

    def _offer_word_vectors(self, file: Path, dev: Pairs) -> None:
        """Give the decoder the text tower's vectors, unless dev shows that they know too little."""
        vectors = load_tensors(file)["vectors"]
        found = alignment(vectors, dev)
        if is_used := found >= self.settings.training.min_alignment:
            self.network.decoder.use_word_vectors(vectors)
        else:
            log.warning(
                f"the encoder hardly knows this language ({found:.2f}), so its words go unused"
            )
        self.history |= {"alignment": found, "word_vectors": is_used}


def _start_from(file: Path, decoder: Decoder) -> Callable[[], None]:
    """Copy pretrained vectors into the embeddings, and return a function that does so again."""
    if not isinstance(embedding := getattr(decoder, "embedding", None), torch.nn.Embedding):
        raise DidascaliaError(
            f"{type(decoder).__name__} has no `embedding` for skip-gram's vectors. Give it an "
            "`nn.Embedding` of that name, or take `skipgram` out of its block in the grid."
        )
    table, stored = embedding.weight.detach(), load_tensors(file)
    token_ids, vectors = stored["numbers"].to(table.device), stored["vectors"].to(table.device)
    # Centred, and as large as the random rows, so that only what they know sets them apart.
    vectors = vectors - vectors.mean(0)
    # Python's square root, since torch's may differ from one processor to another.
    vectors *= math.sqrt(table.square().mean().item() / (vectors.square().mean().item() or 1))

    def put() -> None:
        table[token_ids, : vectors.shape[1]] = vectors

    put()
    return put
