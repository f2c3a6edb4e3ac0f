"""English captions from a vision-language model, for photographs that have none."""

import re
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps

from didascalia.data.corpus.captions import Caption, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.models.captioner import RatedCaption
from didascalia.models.device import choose_device, has_bfloat16
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.models.kernels import QuickInference
from didascalia.utils import hub
from didascalia.utils.images import open_image
from didascalia.utils.progress import Progress

PROMPT = "Write a short caption for this image."
OPENING = " A photo of"  # of the answer. Left to begin it, a small model rambles.
MAX_TOKENS, LONG_SIDE = 30, 1024


class Drafter:
    """SmolVLM, or another model that transformers loads for image-text-to-text."""

    language, batch_size, has_confidence = "en", 8, False

    def __init__(self, name: str, device: str | None = None) -> None:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        self.name, self.device = name, choose_device(device)
        self.dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        self.network = hub.pretrained(AutoModelForImageTextToText, name, None, dtype=self.dtype)
        self.network.to(self.device)
        self.processor = hub.pretrained(AutoProcessor, name, None)
        self.processor.image_processor.do_image_splitting = False
        question = {
            "role": "user",
            "content": [{"type": "image"}, {"type": "text", "text": PROMPT}],
        }
        self.prompt = self.processor.apply_chat_template([question], add_generation_prompt=True)

    @property
    def encoder(self) -> "Drafter":
        """It shares no encoder with another model, and so stands in for one."""
        return self

    def preprocess(self, image: Image.Image) -> Image.Image:
        """The picture, no larger than the network needs."""
        return ImageOps.contain(image, (LONG_SIDE,) * 2) if max(image.size) > LONG_SIDE else image

    @torch.no_grad()
    def run(self, images: list[Image.Image]) -> list[str]:
        """What the network answers for each picture."""
        answers = []
        for start in range(0, len(images), self.batch_size):
            batch = [[image] for image in images[start : start + self.batch_size]]
            texts = [self.prompt + OPENING] * len(batch)
            inputs = self.processor(text=texts, images=batch, return_tensors="pt")
            inputs = inputs.to(self.device, self.dtype)
            with QuickInference():
                tokens = self.network.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
            new = tokens[:, inputs["input_ids"].shape[1] :]
            answers += self.processor.batch_decode(new, skip_special_tokens=True)
        return answers

    def describe(self, answers: Any) -> list[RatedCaption]:
        """A sentence from each answer. A draft has no confidence."""
        return [RatedCaption(first_sentence(answer), None) for answer in answers]


def first_sentence(answer: str) -> str:
    """The answer up to its first full stop. One that runs on is cut at its last comma."""
    text = " ".join(answer.split())
    ended = re.match(r"(.+?)[.!?](?: |$)", text)
    text = ended[1] if ended else text.rsplit(",", 1)[0]
    return f"{text[:1].upper()}{text[1:]}."


def draft_captions(output: Path, images: Path, source: Source, model: str) -> None:
    """Store a draft for each usable image of a part."""
    names, drafter = Inventory.load(images).kept, Drafter(model)
    paths, progress = source.photographs(names), Progress("images captioned", len(names))
    texts: list[str] = []
    for start in range(0, len(paths), drafter.batch_size):
        batch = paths[start : start + drafter.batch_size]
        pictures = [drafter.preprocess(open_image(path, DECODE_SIZE)) for path in batch]
        texts += map(first_sentence, drafter.run(pictures))
        progress.update(len(batch))
    written = zip(names, texts, strict=True)
    write_captions(output, (Caption(name, name, text, human=False) for name, text in written))
