"""Captions that take no model, to give the scores a scale."""

import math
from collections import Counter
from itertools import pairwise
from pathlib import Path

import torch
from torch.nn.functional import normalize

from didascalia.data.captions import Caption, read_usable, write_captions
from didascalia.data.text.tokens import tokenize
from didascalia.models.encoders.features import encoder_weights, load_features

SAMPLE = 3000  # captions among which the most typical is sought


def write_baseline(
    output: Path, system: str, images: Path, captions: list[Path], features: list[Path]
) -> None:
    """Caption `images`: `fixed` gives all one caption, and `nearest` copies the closest image's."""
    encoder_weights([images, *features])
    rows, known = load_features(features)
    pairs = [caption for caption in read_usable(captions) if caption.image in rows]
    names, asked = load_features([images])
    if system == "fixed":
        texts = [most_typical([caption.text for caption in pairs[:SAMPLE]])] * len(names)
    else:
        first = {rows[caption.image]: caption.text for caption in reversed(pairs)}
        captioned = sorted(first)
        known, mean = known[captioned], known[captioned, 0].float().mean(0)
        known, asked = (normalize(table[:, 0].float() - mean) for table in (known, asked))
        nearest = torch.cat([(some @ known.T).argmax(1) for some in asked.split(512)])
        texts = [first[captioned[row]] for row in nearest.tolist()]
    written = zip(names, texts, strict=True)
    write_captions(output, (Caption(name, name, text, human=False) for name, text in written))


def most_typical(sentences: list[str]) -> str:
    """The sentence whose words and word pairs, weighted as in CIDEr, the others share most."""
    words = [
        [word for word in tokenize(sentence, "") if word[0].isalnum()] for sentence in sentences
    ]
    grams = [[*dict.fromkeys([*sentence, *pairwise(sentence)])] for sentence in words]
    uses = Counter(gram for sentence in grams for gram in sentence)
    idf = {gram: math.log((len(sentences) + 1) / count) for gram, count in uses.items()}

    def shared(number: int) -> float:
        length = math.hypot(*(idf[gram] for gram in grams[number])) or 1
        return sum(idf[gram] ** 2 * (uses[gram] - 1) for gram in grams[number]) / length

    return sentences[max(range(len(sentences)), key=shared)]
