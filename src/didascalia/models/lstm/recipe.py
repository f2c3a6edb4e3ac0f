"""The recipes `paper`, `frugal` and `aligned`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from didascalia.data.text import vocabulary
from didascalia.data.text.vocabulary import Vocabulary
from didascalia.models.confidence import Confidence, Signals
from didascalia.models.encoders.settings import SIGLIP_ENCODER, require_text_tower
from didascalia.models.lstm.settings import (
    CONSTRAINTS,
    DECODER,
    DECODERS,
    EXAMPLES,
    FAMILIAR,
    WEIGHTS,
    AnyDecoder,
    DecoderSettings,
    SearchSettings,
    TrainingSettings,
    VocabularySettings,
)
from didascalia.models.spec import Phrases, Recipe, Size, Words

# The paper names no precision. The decoder's weights and their updates stay in float32.
PAPER: dict[str, dict[str, Any]] = {
    "encoder": {"bfloat16": "auto"},
    "training": {"bfloat16": "auto"},
}
FRUGAL: dict[str, dict[str, Any]] = {
    # Self-supervised features tell more than ImageNet's classes, and a crop loses the edges.
    "encoder": {"name": "facebook/dinov2-small", "regions": 4, "crop": False},
    # A word seen once cannot be learnt.
    "vocabulary": {"scope": "shards", "min_count": 2},
    "decoder": {"kind": "attentive", "width": 256, "dropout": 0.4},
    "training": {
        "optimizer": "adamw",
        "learning_rate": 2e-3,
        "schedule": "cycle",
        "epochs": 14,
        "min_updates": 400,
        "max_updates": 6000,
        "weight_decay": 0.05,
        "label_smoothing": 0.1,
        "dev_pairs": 256,  # only for the curve: a cycle does not stop on dev
    },
    "search": {"beam": 8, "max_length": 40, "allow_unknown": False, "consensus": True},
}
ALIGNED = FRUGAL | {
    "encoder": SIGLIP_ENCODER,
    "decoder": FRUGAL["decoder"] | {"kind": "aligned"},
    # A more modest consensus costs a point of CIDEr, and adds fewer false clauses.
    "search": FRUGAL["search"] | {"constrained": True, "steering": 0.25, "fluency": 0.02},
}
STEADY_EPOCHS = 15  # after which a steady schedule has mostly stopped improving
SCHEDULES = {
    "cycle": "in one cycle of warm-up and decay",
    "steady": "keeping the epoch with the lowest dev loss",
}


class LstmRecipe(Recipe):
    """A recipe for an LSTM. The defaults are the paper's, so a preset holds only its changes."""

    vocabulary: VocabularySettings = VocabularySettings()
    decoder: AnyDecoder = DecoderSettings()
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()

    presets = {"paper": PAPER, "frugal": FRUGAL, "aligned": ALIGNED}
    implementation = "didascalia.models.lstm.model:LstmModel"
    weights, memory_mb = WEIGHTS, 4000
    sees_pictures = learns_from_pictures = False
    prior = Signals(0.03, 0.03, 0.03, 0.03, similarity=0.12)

    @model_validator(mode="after")
    def _has_a_text_tower_if_it_needs_one(self) -> Self:
        if self.search and (self.decoder.needs_word_vectors() or self.search.check):
            require_text_tower(self.encoder, "Use `base: frugal`, without `search.check`")
        return self

    def words(self) -> Words:
        counted, decoder = self.vocabulary, self.decoder
        return Words(counted.scope, counted.min_count, decoder.width, decoder.needs_word_vectors())

    def short_name(self) -> str:
        return self.decoder.kind.partition(":")[2] or self.base

    def training_seconds(self, size: Size) -> float:
        training = self.training
        each_epoch = size.pairs / training.batch_size
        updates = max(training.epochs * each_epoch, training.min_updates)
        if training.schedule == "steady":
            updates = min(updates, STEADY_EPOCHS * each_epoch + training.min_updates)
        updates = min(updates, training.max_updates or math.inf)
        return 0.0025 * updates * training.batch_size * self.decoder.width / 256

    def caption_seconds(self) -> float:
        return 0.002 * self.search.beam + self.search.check * self.encoder.seconds() / 3

    def caption_files(self) -> list[str]:
        return [EXAMPLES] * self.search.needs_examples()

    @staticmethod
    def files(with_captions: bool) -> list[str]:
        return [WEIGHTS, DECODER, vocabulary.FILE, FAMILIAR, EXAMPLES, CONSTRAINTS]

    @staticmethod
    def forget_captions(folder: Path, stored: dict[str, Any]) -> bool:
        """Drop consensus, which needs the captions. Keep of the constraints only their words."""
        from didascalia.models.lstm.consensus import Examples
        from didascalia.models.lstm.constraints import Constraints

        if not (folder / EXAMPLES).exists():
            return False
        if stored["search"].get("constrained"):
            Constraints.of(Examples.load(folder), Vocabulary.load(folder)).save(folder)
        (folder / EXAMPLES).unlink()
        stored["search"]["consensus"] = False
        if fitted := Confidence.load(folder):  # one of whose signals is what consensus expected
            fitted.model_copy(update={"weights": fitted.weights._replace(agreement=0)}).save(folder)
        return True

    @staticmethod
    def summary(cell: Mapping[str, Any], history: Mapping[str, Any]) -> str:
        if history.get("word_vectors") and cell["embedding"] == "random":
            return "SigLIP's word vectors"
        return f"{cell['embedding']} embeddings"

    @staticmethod
    def methods(say: Phrases) -> Iterator[str]:
        if set(kinds := say.values("decoder.kind")) <= set(DECODERS):
            decoder = say.either(
                f"an LSTM{say.cite('vinyals2015show')}"
                if kind == "show-and-tell"
                else f"an LSTM with attention{say.cite('xu2015show')}"
                for kind in kinds
            )
            decoder += f" of width {say['decoder.width']}, with dropout {say['decoder.dropout']}"
        else:
            decoder = f"the decoder {say.plugin('decoder')}"
        yield f"{say.subject} feeds frozen features from {say.encoder()} to {decoder}"
        if any(uses := [history.get("word_vectors") for history in say.histories]):
            where = "" if all(uses) else " in some of its models"
            yield f"It is given each word's vector in the encoder's text tower{where}"
        yield from _vocabulary(say)
        rate = say["training.learning_rate"]
        optimizer = say.either(
            "SGD" if name == "sgd" else f"AdamW{say.cite('loshchilov2017decoupled')}"
            for name in say.values("training.optimizer")
        )
        yield (
            f"Models are trained with {optimizer} at a learning rate of {rate}, "
            f"in batches of {say['training.batch_size']} pairs, for {say.epochs()}, "
            + say.either(SCHEDULES[name] for name in say.values("training.schedule"))
        )
        search = f"Captions come from beam search of width {say['search.beam']}"
        if all(say.values("search.constrained")):
            search += ", which may not repeat a content word or end on a function word"
        if all(say.values("search.consensus")):
            search += ", and are reranked by consensus with similar training images' captions"
        yield search


def _vocabulary(say: Phrases) -> Iterator[str]:
    by_language = defaultdict(list)
    for language, history in zip(say.languages, say.histories, strict=True):
        if counted := history.get("vocabulary"):
            by_language[language, counted["is_whole_split"]].append(counted)
    for (language, is_whole), alike in by_language.items():
        words, least, captions = (
            say.span(each[name] for each in alike) for name in ("words", "min_count", "captions")
        )
        scope = "the whole training split" if is_whole else "a model's own training pairs"
        yield (
            f"In {language}, a vocabulary from {scope} ({captions} captions) has the {words} "
            f"words with a count of at least {least}"
        )
