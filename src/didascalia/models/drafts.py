"""English captions from a vision-language model, for photographs that have none."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch

from didascalia.data.corpus.captions import Caption, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.models.captioner import RatedCaption
from didascalia.models.device import can_train_fast, choose_device
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.models.kernels import QuickInference
from didascalia.utils import hub
from didascalia.utils.images import open_image
from didascalia.utils.progress import Progress

PROMPT = "Write a short caption for this image."
OPENING = " A photo of"  # of the answer. Left to begin it, a small model rambles.
MAX_TOKENS, BATCH = 30, 8


class Drafter:
    """SmolVLM, or another model that transformers loads for image-text-to-text."""

    def __init__(self, name: str, device: str | None = None) -> None:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        self.device = choose_device(device)
        # bfloat16 is slower than float32 on most processors.
        self.dtype = torch.bfloat16 if can_train_fast(self.device) else torch.float32
        self.network = hub.pretrained(AutoModelForImageTextToText, name, None, dtype=self.dtype)
        self.network.to(self.device)
        self.processor = hub.pretrained(AutoProcessor, name, None)
        self.processor.image_processor.do_image_splitting = False
        question = {
            "role": "user",
            "content": [{"type": "image"}, {"type": "text", "text": PROMPT}],
        }
        self.prompt = self.processor.apply_chat_template([question], add_generation_prompt=True)

    @torch.no_grad()
    def caption_with_confidence(self, paths: Sequence[Path]) -> list[RatedCaption]:
        """A sentence for each photograph. A draft has no confidence."""
        images = [[open_image(path, DECODE_SIZE)] for path in paths]
        inputs = self.processor(
            text=[self.prompt + OPENING] * len(paths), images=images, return_tensors="pt"
        )
        inputs = inputs.to(self.device, self.dtype)
        with QuickInference():
            tokens = self.network.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        answers = tokens[:, inputs["input_ids"].shape[1] :]
        texts = self.processor.batch_decode(answers, skip_special_tokens=True)
        return [RatedCaption(first_sentence(text), None) for text in texts]


def first_sentence(answer: str) -> str:
    """The answer up to its first full stop. One that runs on is cut at its last comma."""
    text = " ".join(answer.split())
    ended = re.match(r"(.+?)[.!?](?: |$)", text)
    text = ended[1] if ended else text.rsplit(",", 1)[0]
    return f"{text[:1].upper()}{text[1:]}."


def draft_captions(output: Path, images: Path, source: Source, model: str) -> None:
    """Store a draft for each usable image of a part."""
    names, drafter = Inventory.load(images).kept, Drafter(model)
    paths, progress, texts = source.photographs(names), Progress("images captioned", len(names)), []
    for start in range(0, len(paths), BATCH):
        batch = paths[start : start + BATCH]
        texts += [each.caption for each in drafter.caption_with_confidence(batch)]
        progress.update(len(batch))
    written = zip(names, texts, strict=True)
    write_captions(output, (Caption(name, name, text, human=False) for name, text in written))
