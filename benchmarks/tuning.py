"""Tuning a vision-language model, from JPEG files to updated weights."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from benchmarks.measure import Work, in_turns
from didascalia.data.captions import texts_by_image
from didascalia.data.sources import Flickr8k
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.kinds import recipe_from
from didascalia.models.vlm.network import chat_prompt, load_network, load_processor

PHOTOGRAPHS, CPU = 4, torch.device("cpu")  # one update of ours, of five captions each
RECIPE = recipe_from({"base": "tuned"})
VLM = RECIPE.vlm
Pairs = dict[Path, list[str]]


def _ours(pairs: Pairs) -> Work:
    """All that the recipe does for a photograph: both encoders, its neighbours, and the update."""
    from didascalia.models.vlm.language_model import LanguageModel
    from didascalia.models.vlm.neighbours import Neighbours, question
    from didascalia.models.vlm.train import Prompted, Prompts
    from didascalia.models.vlm.vision import VisionEncoder

    network, processor = load_network(VLM.name, None, CPU), load_processor(VLM.name, None)
    model = LanguageModel(network, processor, VLM.rank, VLM.int8_language)
    siglip = Encoder(RECIPE.encoder, CPU)
    vision = Encoder(VLM.vision(), CPU, VisionEncoder(VLM.vision(), network))
    optimizer = torch.optim.AdamW(model.adapter.weights().values(), fused=True)

    def work() -> None:
        pictures = [Image.open(path).convert("RGB") for path in pairs]
        vectors, tokens = (
            siglip.encode(pictures)[:, 0],
            vision.run([*map(vision.preprocess, pictures)]),
        )
        neighbours = Neighbours(vectors, [captions[0] for captions in pairs.values()])
        examples = [
            Prompted(
                tokens[row],
                question(neighbours.nearest(vectors[row], VLM.neighbours, row)),
                [*map(model.encode, captions)],
            )
            for row, captions in enumerate(pairs.values())
        ]
        Prompts(model, examples, keep=False).losses(range(len(examples))).mean().backward()
        optimizer.step()

    return work


def _plain(pairs: Pairs) -> Work:
    """LoRA of the same rank on the same layers, on one tile, in batches of four pairs."""
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForImageTextToText

    processor = load_processor(VLM.name, None)
    network = AutoModelForImageTextToText.from_pretrained(VLM.name, dtype=torch.float32)
    model = get_peft_model(network, LoraConfig(r=VLM.rank, target_modules=r".*text_model.*_proj"))
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad])
    prompt, end = chat_prompt(processor, "Caption."), processor.tokenizer.eos_token
    flat = [(path, caption) for path, captions in pairs.items() for caption in captions]

    def work() -> None:
        for start in range(0, len(flat), 4):
            batch = flat[start : start + 4]
            inputs = processor(
                text=[f"{prompt} {caption}{end}" for _, caption in batch],
                images=[[Image.open(path)] for path, _ in batch],
                do_image_splitting=False,
                padding=True,
                return_tensors="pt",
            )
            is_image = inputs.input_ids == network.config.image_token_id
            labels = inputs.input_ids.masked_fill(is_image | (inputs.attention_mask == 0), -100)
            model(**inputs, labels=labels).loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return work


def tune() -> dict[str, Any]:
    """One epoch of Flickr8k's first training photographs. Loading the models is not timed."""
    source = Flickr8k(kind="flickr8k")
    captions = dict(list(texts_by_image(source.load()["train"]).items())[:PHOTOGRAPHS])
    pairs = dict(zip(source.photographs([*captions]), captions.values(), strict=True))
    timings = in_turns({"ours": partial(_ours, pairs), "baseline": partial(_plain, pairs)}, 1)
    count = sum(map(len, pairs.values()))
    line = {
        name: {"seconds": round(t.seconds, 1), "peak_mb": t.peak_mb} for name, t in timings.items()
    }
    return {
        "ratio": round(timings["baseline"].seconds / timings["ours"].seconds, 2),
        "pairs": count,
    } | line
