"""Load a vision-language model, and put a question to it in its own chat format."""

from typing import Any

import torch

from didascalia.errors import DidascaliaError
from didascalia.models.device import can_train_fast
from didascalia.net import hub
from didascalia.settings.machine import reuse_freed_memory

# The families that can be tuned, and what makes each one's processor give a single tile. Their
# language models take a picture as a fixed number of ordinary tokens.
ONE_TILE: dict[str, dict[str, bool]] = {
    "idefics3": {"do_image_splitting": False},
    "smolvlm": {"do_image_splitting": False},
    "internvl": {"crop_to_patches": False},
    "llava": {},
}


def load_processor(name: str, revision: str | None) -> Any:
    """The model's tokenizer, chat template and preprocessing."""
    from transformers import AutoProcessor

    processor = hub.pretrained(AutoProcessor, name, revision)
    if not (getattr(processor, "chat_template", None) and hasattr(processor, "image_processor")):
        raise DidascaliaError(
            f"{name} cannot be asked about a photograph, since it has no chat template for images. "
            "Name an instruction-tuned vision-language model, such as "
            "HuggingFaceTB/SmolVLM-500M-Instruct."
        )
    return processor


def load_network(name: str, revision: str | None, device: torch.device) -> Any:
    """A frozen model of a family that can be tuned. A fast card runs it in bfloat16."""
    from transformers import AutoConfig, AutoModelForImageTextToText

    family = hub.pretrained(AutoConfig, name, revision).model_type
    if family not in ONE_TILE:
        raise DidascaliaError(
            f"{name} is a {family} model, which cannot be tuned here. Set the recipe's `vlm.name` "
            f"to a model of one of these families: {', '.join(ONE_TILE)}."
        )
    reuse_freed_memory()
    dtype = torch.bfloat16 if can_train_fast(device) else torch.float32
    network = hub.pretrained(AutoModelForImageTextToText, name, revision, dtype=dtype)
    return network.requires_grad_(False).to(device)


def chat_prompt(processor: Any, question: str) -> str:
    """A picture and a question about it, up to where the answer begins."""
    content = [{"type": "image"}, {"type": "text", "text": question}]
    messages = [{"role": "user", "content": content}]
    return str(processor.apply_chat_template(messages, add_generation_prompt=True))
