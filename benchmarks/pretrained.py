"""Features and translation."""

import os
import random
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from sacrebleu import CHRF

from benchmarks.measure import Work, beside, in_turns
from didascalia.data.translation.translators import HuggingFace
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import SIGLIP, EncoderSettings
from didascalia.models.kinds import recipe_from

TRANSLATOR, PHOTOGRAPHS, CPU = "google-t5/t5-small", 16, torch.device("cpu")


def _our_features(folder: Path, settings: EncoderSettings) -> Work:
    encoder = Encoder(settings, CPU)

    def work() -> None:
        os.environ["DIDASCALIA_CACHE"] = tempfile.mkdtemp(dir=folder.parent)  # nothing remembered
        encoder.encode_files(sorted(folder.glob("*/*.jpg")))

    return work


def _plain_siglip(folder: Path) -> Work:
    from transformers import AutoImageProcessor, SiglipVisionModel

    model, processor = (
        each.from_pretrained(SIGLIP) for each in (SiglipVisionModel, AutoImageProcessor)
    )
    paths = sorted(folder.glob("*/*.jpg"))

    @torch.inference_mode()
    def work() -> None:
        batches = ([*map(Image.open, paths[at : at + 8])] for at in range(0, len(paths), 8))
        vectors = [model(**processor(each, return_tensors="pt")).pooler_output for each in batches]
        np.save(folder.parent / "features.npy", torch.cat(vectors).numpy())

    return work


def siglip_features() -> dict[str, Any]:
    default = recipe_from({"base": "aligned"}).encoder
    changes = {"ours": {}, "int8": {"bfloat16": False}, "merged": {"merge": 80}}
    ours = {name: default.model_copy(update=each) for name, each in changes.items()}
    with tempfile.TemporaryDirectory() as scratch:
        folder, noise = Path(scratch, "photographs"), np.random.default_rng(0)
        (folder / "all").mkdir(parents=True)
        for number in range(PHOTOGRAPHS):  # COCO's usual size, and about its bytes
            image = Image.fromarray(noise.integers(0, 255, (120, 160, 3), np.uint8))
            image.resize((640, 480)).save(folder / f"all/{number}.jpg", quality=90)
        contenders = {name: partial(_our_features, folder, each) for name, each in ours.items()}
        timings = in_turns(contenders | {"baseline": partial(_plain_siglip, folder)})
    return beside(timings, PHOTOGRAPHS, "images")


def _our_translation(sentences: list[str]) -> Work:
    translator = HuggingFace(kind="huggingface", model=TRANSLATOR)
    list(translator.translate(["Warm up."], "en", "de"))

    def work() -> list[str]:  # it loads the model each time, as a job does
        found = {
            k: v for batch in translator.translate(sentences, "en", "de") for k, v in batch.items()
        }
        return [found[sentence] for sentence in sentences]

    return work


def _plain_translation(sentences: list[str]) -> Work:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TRANSLATOR)
    model = AutoModelForSeq2SeqLM.from_pretrained(TRANSLATOR)
    prompts = [f"translate English to German: {sentence}" for sentence in sentences]

    def batch(texts: list[str]) -> list[str]:
        written = model.generate(
            **tokenizer(texts, return_tensors="pt", padding=True), max_new_tokens=256
        )
        return tokenizer.batch_decode(written, skip_special_tokens=True)

    return lambda: [
        text for at in range(0, len(prompts), 32) for text in batch(prompts[at : at + 32])
    ]


def _translating(sentences: list[str]) -> tuple[dict[str, Any], list[str], list[str]]:
    contenders = {"ours": _our_translation, "baseline": _plain_translation}
    timings = in_turns({name: partial(each, sentences) for name, each in contenders.items()}, 1)
    return (
        beside(timings, len(sentences), "sentences"),
        timings["ours"].result,
        timings["baseline"].result,
    )


def translate() -> dict[str, Any]:
    draw = random.Random(0)
    who = ["A dog", "Two children", "An old man", "A woman in a red coat", "A group of people"]
    does = ["can be seen", "stood", "walked slowly", "played with a ball", "waited for the bus"]
    more = [
        "in the park",
        "on a sunny day",
        "near a river",
        "while a crowd watches",
        "after the rain",
    ]
    sentences = [
        " ".join(
            [draw.choice(who), draw.choice(does), *draw.sample(more, draw.choice([1, 1, 2, 2, 4]))]
        )
        + "."
        for _ in range(512)
    ]
    line, ours, plain = _translating(sentences)
    return line | {"chrf_against_baseline": round(CHRF().corpus_score(ours, [plain]).score, 1)}
