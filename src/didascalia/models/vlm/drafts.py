"""English captions from a vision-language model without training, here or on the user's server."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image, ImageOps

from didascalia.data.captions import Caption, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.base import Source
from didascalia.data.text.replies import plain_answer
from didascalia.errors import DidascaliaError, some
from didascalia.images.opening import open_image
from didascalia.models.compute import Precision
from didascalia.models.confidence import Generated
from didascalia.models.device import choose_device, has_bfloat16
from didascalia.models.encoders.encoder import DECODE_SIZE
from didascalia.models.int8 import has_int8, quantize
from didascalia.models.kernels import OneDnnMode
from didascalia.models.vlm.network import ONE_TILE, chat_prompt, load_processor
from didascalia.net import hub
from didascalia.net.chat import ChatServer, is_address
from didascalia.progress import Progress, log
from didascalia.settings.machine import reuse_freed_memory

PROMPT = "Write a short caption for this image."
OPENING = " A photo of"  # of the answer. Left to begin it, a small model rambles.
# A server's answer cannot be begun for it.
SERVER_PROMPT = "Say what this photograph shows, in one short English sentence and nothing else."
MAX_TOKENS, LONG_SIDE = 30, 1024
AUTO = Precision()
ABBREVIATION = re.compile(
    r"\b([A-Z]|([A-Za-z]\.)+[A-Za-z]|St|Mt|Ft|Dr|Mr|Mrs|Ms|Prof|Jr|Sr|Gen|Lt|Sgt|Capt|Rev|Ave|Blvd"
    r"|Rd|No|Co|Inc|Ltd|Bros|vs)$"
)
SENTENCE_OPENER = re.compile(r"(An?|The|Th(is|ere|ese|ey)|Its?|He|She|In|On)\b")


class LocalDrafter:
    """SmolVLM, or another model that transformers loads for image-text-to-text."""

    batch_size = 8

    def __init__(
        self, name: str, revision: str | None, device: torch.device, precision: Precision
    ) -> None:
        from transformers import AutoModelForImageTextToText

        self.name, self.processor = name, load_processor(name, revision)
        self.processor.image_processor.do_image_splitting = False
        prompt = chat_prompt(self.processor, PROMPT)
        self.prompt = prompt + (OPENING.lstrip() if prompt[-1].isspace() else OPENING)
        reuse_freed_memory()
        use_bf16 = has_bfloat16(device) if precision.bfloat16 == "auto" else precision.bfloat16
        dtype = torch.bfloat16 if use_bf16 else torch.float32
        self.network = hub.pretrained(AutoModelForImageTextToText, name, revision, dtype=dtype)
        self.network.to(device)
        if self.network.config.model_type in ONE_TILE and has_int8(device) and not use_bf16:
            quantize(self.network.get_encoder("image"))  # as the tuned recipe does

    def preprocess(self, image: Image.Image) -> Image.Image:
        """The picture, no larger than the network needs."""
        return _shrunk(image)

    @torch.no_grad()
    def run(self, images: Sequence[Image.Image]) -> list[str]:
        """What the network answers for each picture."""
        answers = []
        for start in range(0, len(images), self.batch_size):
            batch = [[image] for image in images[start : start + self.batch_size]]
            texts = [self.prompt] * len(batch)
            inputs = self.processor(text=texts, images=batch, return_tensors="pt")
            inputs = inputs.to(self.network.device, self.network.dtype)
            with OneDnnMode():
                tokens = self.network.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
            new = tokens[:, inputs["input_ids"].shape[1] :]
            answers += self.processor.batch_decode(new, skip_special_tokens=True)
        return answers


class ServerDrafter:
    """A model on an OpenAI-compatible server."""

    batch_size = 1

    def __init__(self, address: str) -> None:
        self.server = ChatServer(address)
        self.name = self.server.model

    def preprocess(self, image: Image.Image) -> str:
        """The picture as a `data:` address. None of its metadata goes along."""
        _shrunk(image).save(file := io.BytesIO(), "JPEG", quality=90, comment=b"", xmp=b"")
        return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"

    def run(self, images: Sequence[str]) -> list[str]:
        """What the server answers for each picture."""
        question = {"type": "text", "text": SERVER_PROMPT}
        pictures = ({"type": "image_url", "image_url": {"url": image}} for image in images)
        return [_without_dressing(self.server.ask([picture, question])) for picture in pictures]


def load_drafter(
    name: str, revision: str | None = None, device: str | None = None, precision: Precision = AUTO
) -> LocalDrafter | ServerDrafter:
    """The model in a folder, on the hub, or at an address."""
    if is_address(name):
        return ServerDrafter(name)
    return LocalDrafter(name, revision, choose_device(device), precision)


def sentences(answers: Sequence[str]) -> list[Generated]:
    """A caption from each answer. Nothing tells how far to trust it."""
    return [Generated(first_sentence(answer)) for answer in answers]


def first_sentence(answer: str) -> str:
    """The answer up to its first full stop. One that runs on is cut at its last comma."""
    text = " ".join(answer.split())
    for stop in re.finditer(r"([.!?])([\"”]?)(?: |$)", text):
        before, after = text[: stop.start()], text[stop.end() :]
        is_abbreviation = ABBREVIATION.search(before) and not SENTENCE_OPENER.match(after)
        if not (after and (is_abbreviation or after[0].islower())):
            text = before + stop[2]
            break
    else:
        text = text.rsplit(", ", 1)[0].rstrip(",")
    return f"{text[:1].upper()}{text[1:]}." if any(map(str.isalpha, text)) else ""


def draft_captions(
    output: Path,
    images: Path,
    source: Source,
    model: str,
    revision: str | None,
    precision: Precision = AUTO,
) -> None:
    """Store a draft for each usable image of a part."""
    names, drafter = Inventory.load(images).kept, load_drafter(model, revision, None, precision)
    paths, progress = source.photographs(names), Progress("images captioned", len(names))
    texts: list[str] = []
    for start in range(0, len(paths), drafter.batch_size):
        batch = paths[start : start + drafter.batch_size]
        pictures: list = [drafter.preprocess(open_image(path, DECODE_SIZE)) for path in batch]
        texts += map(first_sentence, drafter.run(pictures))
        progress.update(len(batch))
    written = dict(zip(names, texts, strict=True))
    if empty := [name for name, text in written.items() if not text]:
        problem = f"{model} gave no caption of {len(empty):,} photographs ({some(empty)})"
        if len(empty) > len(names) / 10:
            raise DidascaliaError(f"{problem}. Run again, or name another `score.draft_baseline`.")
        log.warning(f"{problem}, which score 0")
    write_captions(output, (Caption(n, n, text, human=False) for n, text in written.items()))


def _shrunk(image: Image.Image) -> Image.Image:
    return ImageOps.contain(image, (LONG_SIDE,) * 2) if max(image.size) > LONG_SIDE else image


def _without_dressing(reply: str) -> str:
    """The caption in a reply, with the full stop that a chat model may leave off."""
    line = plain_answer(reply)
    return line if re.search(r"[.!?][\"”]?$", line) else f"{line}."
