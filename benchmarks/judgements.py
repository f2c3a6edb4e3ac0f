"""How well the score without references agrees with people."""

import os
from pathlib import Path
from typing import Any

import torch
from scipy.stats import kendalltau

from didascalia.data.sources import Flickr8k
from didascalia.evaluation.similarity import similarities
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import similarity_encoder


def similarity() -> dict[str, Any]:
    """Kendall's τc with each of three people's ratings, as the literature takes it.

    FLICKR8K_JUDGEMENTS names ExpertAnnotations.txt, which is in Flickr8k_text.zip.
    """
    source, settings = Flickr8k(kind="flickr8k"), similarity_encoder()
    texts = {caption.id: caption.text for caption in source.load()["test"]}
    rows = [
        line.split() for line in Path(os.environ["FLICKR8K_JUDGEMENTS"]).read_text().splitlines()
    ]
    rows = [row for row in rows if not row[1].startswith(row[0])]  # not a photograph's own caption
    names = sorted({row[0] for row in rows})
    features = Encoder(settings, torch.device("cpu")).encode_files(source.photographs(names))
    chosen = features[[names.index(row[0]) for row in rows], :1]
    scores = similarities(chosen, [texts[row[1]] for row in rows], "en", settings)
    ratings = [int(rating) for row in rows for rating in row[2:]]
    tau = kendalltau(scores.repeat_interleave(3), ratings, variant="c").statistic
    return {"pairs": len(rows), "kendall_tau_c": round(100 * tau, 1)}
