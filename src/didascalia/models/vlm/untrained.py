"""English captions from a vision-language model as it comes."""

import torch
from PIL import Image
from torch import Tensor

from didascalia.data.text.replies import first_sentence
from didascalia.images.opening import shrunk
from didascalia.models.confidence import Generated
from didascalia.models.device import has_bfloat16
from didascalia.models.int8 import has_int8, quantize
from didascalia.models.interface import ReadyModel
from didascalia.models.kernels import OneDnnMode
from didascalia.models.vlm.network import ONE_TILE, chat_prompt, load_processor
from didascalia.models.vlm.recipe import Untrained
from didascalia.net import hub
from didascalia.settings.machine import reuse_freed_memory

PROMPT = "Write a short caption for this image."
OPENING = " A photo of"  # of the answer. Left to begin it, a small model rambles.
MAX_TOKENS = 30


class UntrainedModel(ReadyModel):
    """SmolVLM, or another model that transformers loads for image-text-to-text."""

    batch_size = 8

    def __init__(self, settings: Untrained, language: str, device: torch.device) -> None:
        from transformers import AutoModelForImageTextToText

        super().__init__(settings, language, device)
        self.name, revision = settings.name, settings.revision
        self.processor = load_processor(self.name, revision)
        self.processor.image_processor.do_image_splitting = False
        prompt = chat_prompt(self.processor, PROMPT)
        self.prompt = prompt + (OPENING.lstrip() if prompt[-1].isspace() else OPENING)
        reuse_freed_memory()
        use_bf16 = has_bfloat16(device) if settings.bfloat16 == "auto" else settings.bfloat16
        dtype = torch.bfloat16 if use_bf16 else torch.float32
        self.network = hub.pretrained(AutoModelForImageTextToText, self.name, revision, dtype=dtype)
        self.network.to(device)
        if self.network.config.model_type in ONE_TILE and has_int8(device) and not use_bf16:
            quantize(self.network.get_encoder("image"))  # as the tuned recipe does

    def generate(self, images: list[Image.Image], *features: Tensor) -> list[Generated]:
        """The first sentence of each greedy answer."""
        pictures, texts = [[shrunk(image)] for image in images], [self.prompt] * len(images)
        inputs = self.processor(text=texts, images=pictures, return_tensors="pt")
        inputs = inputs.to(self.network.device, self.network.dtype)
        with OneDnnMode():
            tokens = self.network.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        new = tokens[:, inputs["input_ids"].shape[1] :]
        answers = self.processor.batch_decode(new, skip_special_tokens=True)
        return [Generated(first_sentence(answer)) for answer in answers]
