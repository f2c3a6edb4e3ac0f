"""English captions from a vision-language model as it comes."""

from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from didascalia.cache.store import folder_digest
from didascalia.data.text.replies import first_sentence
from didascalia.images.opening import shrunk
from didascalia.models.confidence import Confidence, Generated, Signals
from didascalia.models.device import has_bfloat16
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.int8 import has_int8, quantize
from didascalia.models.interface import CaptionModel, Dataset, ReadyModel
from didascalia.models.kernels import OneDnnMode
from didascalia.models.vlm.chat import ONE_TILE, chat_prompt, load_processor
from didascalia.models.vlm.recipe import Untrained
from didascalia.models.vlm.tuned import OPENING, PROMPT, TunedModel
from didascalia.net import hub
from didascalia.progress import log
from didascalia.settings.machine import reuse_freed_memory

MAX_TOKENS = 30
# From model-labelled captions of 200 dev photographs. No photograph counts as unfamiliar.
CONFIDENCE = Confidence(
    mean=Signals(log_prob=-6.8, agreement=5.6),
    std=Signals(familiarity=1, log_prob=2.3, agreement=1.8),
    weights=Signals(log_prob=0.14, agreement=0.07),
)


def load(settings: Untrained, language: str, device: torch.device) -> CaptionModel:
    """SmolVLM's family is searched and reranked as `tuned` is. Any other is decoded greedily."""
    return (JudgedModel if settings.is_smolvlm() else GreedyModel)(settings, language, device)


class JudgedModel(TunedModel):
    """`tuned` with no adapter, and no training photographs."""

    confidence = CONFIDENCE

    def __init__(self, settings: Untrained, language: str, device: torch.device) -> None:
        recipe, self.name = settings.as_recipe(), settings.name
        if missing := [n for n in recipe.networks() if not hub.is_cached(n)]:
            log.info(f"Downloading {' and '.join(map(hub.with_size, missing))}, once.")
        super().__init__(recipe, language, device)
        self.encoders = [Encoder(recipe.encoder, device), *self.own_encoders()]
        self.prepare()

    def consult(self, train: Dataset, folder: Path) -> None:  # type: ignore[override]
        """There are no training pairs."""


class GreedyModel(ReadyModel):
    """Any other model that transformers loads for image-text-to-text."""

    batch_size = 8

    def __init__(self, settings: Untrained, language: str, device: torch.device) -> None:
        from transformers import AutoModelForImageTextToText

        super().__init__(settings, language, device)
        self.name, revision = settings.name, settings.revision
        self.processor = load_processor(self.name, revision)
        self.processor.image_processor.do_image_splitting = False
        prompt = chat_prompt(self.processor, PROMPT)
        self.prompt = prompt + ("" if prompt[-1].isspace() else " ") + OPENING
        reuse_freed_memory()
        use_bf16 = has_bfloat16(device) if settings.bfloat16 == "auto" else settings.bfloat16
        dtype = torch.bfloat16 if use_bf16 else torch.float32
        self.network = hub.pretrained(AutoModelForImageTextToText, self.name, revision, dtype=dtype)
        self.network.to(device)
        if self.network.config.model_type in ONE_TILE and has_int8(device) and not use_bf16:
            digest = folder_digest(hub.model_folder(self.name, revision))
            quantize(self.network.get_encoder("image"), digest)  # as the tuned recipe does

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
