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

from benchmarks.captioning import ALIGNED
from benchmarks.measure import Work, beside, in_turns
from didascalia import Captioner, score
from didascalia.data.captions import texts_by_image
from didascalia.data.sources import Flickr8k, Multi30k
from didascalia.data.sources.multi30k import translations
from didascalia.data.translation.translators import HuggingFace
from didascalia.models.device import has_bfloat16
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import SIGLIP, EncoderSettings
from didascalia.models.kinds import recipe_from

ENCODER, TRANSLATOR, PHOTOGRAPHS = "timm/resnet50.a1_in1k", "google-t5/t5-small", 64
CPU, FLOAT32 = torch.device("cpu"), {"bfloat16": False, "int8": False}


def _our_features(folder: Path, settings: EncoderSettings) -> Work:
    encoder = Encoder(settings, CPU)

    def work() -> None:
        os.environ["DIDASCALIA_CACHE"] = tempfile.mkdtemp(dir=folder.parent)  # nothing remembered
        encoder.encode_files(sorted(folder.glob("*/*.jpg")))

    return work


def _plain_features(folder: Path) -> Work:
    import timm
    from torchvision.datasets import ImageFolder

    model = timm.create_model(f"hf_hub:{ENCODER}", pretrained=True, num_classes=0).eval()
    images = ImageFolder(
        folder, timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    )

    @torch.inference_mode()
    def work() -> None:
        batches = torch.utils.data.DataLoader(images, batch_size=32)
        np.save(folder.parent / "features.npy", torch.cat([model(x) for x, _ in batches]).numpy())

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


def _encoding(
    plain: Any, ours: dict[str, EncoderSettings], count: int, rounds: int
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, noise = Path(scratch, "photographs"), np.random.default_rng(0)
        (folder / "all").mkdir(parents=True)
        for number in range(count):  # COCO's usual size, and about its bytes
            image = Image.fromarray(noise.integers(0, 255, (120, 160, 3), np.uint8))
            image.resize((640, 480)).save(folder / f"all/{number}.jpg", quality=90)
        contenders = {name: partial(_our_features, folder, each) for name, each in ours.items()}
        timings = in_turns(contenders | {"baseline": partial(plain, folder)}, rounds)
    return beside(timings, count, "images")


def features() -> dict[str, Any]:
    ours = {"ours": EncoderSettings(name=ENCODER)}
    if has_bfloat16(CPU):  # imitated, it takes many minutes
        ours["bfloat16"] = EncoderSettings(name=ENCODER, bfloat16=True)
    return _encoding(_plain_features, ours, PHOTOGRAPHS, 3)


def siglip_features() -> dict[str, Any]:
    default = recipe_from({"base": "aligned"}).encoder
    changes = {"ours": {}, "float32": FLOAT32, "merged": {"merge": 80}}
    ours = {name: default.model_copy(update=each) for name, each in changes.items()}
    return _encoding(_plain_siglip, ours, 16, 3)


def siglip_quality() -> dict[str, Any]:
    """One model captions Flickr8k's dev images from this processor's features, and from float32."""
    source, line = Flickr8k(kind="flickr8k"), {}
    references = texts_by_image(source.load()["dev"])
    model = Captioner.load(ALIGNED, "cpu").model
    for name, changes in (("ours", {}), ("float32", FLOAT32)):
        encoder = Encoder(model.settings.encoder.model_copy(update=changes), CPU)
        features = encoder.encode_files(source.photographs([*references]))
        with torch.no_grad():
            written = model.generate([], features)
        said = {image: each.text for image, each in zip(references, written, strict=True)}
        line[name] = {"dev_cider": round(score(references, said, meteor=False)["cider"], 1)}
    return line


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


def translate_quality() -> dict[str, Any]:
    """On Multi30k's human translations of Flickr8k's dev captions."""
    human = translations("de", [c.image for c in Multi30k(kind="multi30k").load()["dev"]], {})
    line, *written = _translating([str(caption.source) for caption in human])
    scores = (
        CHRF().corpus_score(each, [[caption.text for caption in human]]).score for each in written
    )
    return line | {
        f"chrf_{n}": round(s, 2) for n, s in zip(("ours", "baseline"), scores, strict=True)
    }
