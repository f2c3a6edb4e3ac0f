"""A score that needs no references: SigLIP's cosine of a photograph and its caption, × 100."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import Tensor, cosine_similarity

from didascalia.data.captions import read_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.text.letters import lower
from didascalia.models.device import choose_device
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import load_features
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.encoders.words import TextEncoder
from didascalia.storage.files import write_json

FILE = "similarity.json"


def similarities(
    features: Tensor, captions: Sequence[str], language: str, encoder: EncoderSettings
) -> Tensor:
    """The score of each image's features with its caption. A missing caption scores 0."""
    texts = [lower(caption, language) for caption in captions]
    vectors = TextEncoder(encoder, choose_device()).encode_once(texts)
    scores = 100 * cosine_similarity(features[:, 0].float(), vectors.float())
    scores[[not text.strip() for text in texts]] = 0
    return scores


def photograph_similarities(
    captions: Mapping[Path, str], language: str, encoder: EncoderSettings
) -> Tensor:
    """Each caption's similarity to its photograph, which is encoded here."""
    features = Encoder(encoder, choose_device()).encode_files([*captions])
    return similarities(features, [*captions.values()], language, encoder)


def score_similarity(
    output: Path,
    captions: Path,
    images: Path,
    features: Path,
    language: str,
    encoder: EncoderSettings,
) -> None:
    """Store a system's mean over the scored split's images."""
    names, (rows, table) = Inventory.load(images).kept, load_features([features])
    texts = {caption.image: caption.text for caption in read_captions(captions)}
    scored = table[[rows[name] for name in names]]
    scores = similarities(scored, [texts.get(name, "") for name in names], language, encoder)
    write_json(output / FILE, {"similarity": scores.mean().item()})
