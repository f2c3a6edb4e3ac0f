"""How a vision-language model wants a picture and a question put to it."""

from typing import Any, NamedTuple

from PIL import Image

from didascalia.cache.store import prepared
from didascalia.errors import DidascaliaError
from didascalia.net import hub
from didascalia.storage.files import read_json, write_json

QUESTION = "\0"  # holds its place in the chat template
# The families that can be tuned, and what makes each one's processor give a single tile. Their
# language models take a picture as a fixed number of ordinary tokens.
ONE_TILE: dict[str, dict[str, bool]] = {
    "idefics3": {"do_image_splitting": False},
    "smolvlm": {"do_image_splitting": False},
    "internvl": {"crop_to_patches": False},
    "llava": {},
}


class Chat(NamedTuple):
    """What is needed of a model's processor, which itself takes seconds to import."""

    tokenizer: str  # as the library `tokenizers` stores one
    opening: list[int]  # the tokens before the question, the picture's among them
    closing: list[int]  # those after it
    space: str  # before the answer
    image_token: int
    end_token: int
    image_mean: list[float]
    image_std: list[float]


def load_chat(name: str, revision: str | None, family: str, digest: str) -> Chat:
    """From the cache, if the model with this `digest` has been loaded before."""

    def from_processor() -> Chat:
        processor = load_processor(name, revision)
        tokenizer, pictures = processor.tokenizer, processor.image_processor
        before, after = chat_prompt(processor, QUESTION).split(QUESTION)
        blank = Image.new("RGB", (64, 64))
        opening = processor(text=[before], images=[[blank]], **ONE_TILE[family]).input_ids[0]
        return Chat(
            tokenizer.backend_tokenizer.to_str(),
            [*map(int, opening)],
            tokenizer(after, add_special_tokens=False).input_ids,
            "" if after[-1].isspace() else " ",
            processor.image_token_id,
            tokenizer.eos_token_id,
            pictures.image_mean,
            pictures.image_std,
        )

    return Chat(*prepared([digest], lambda file: write_json(file, from_processor()), read_json))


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


def chat_prompt(processor: Any, question: str) -> str:
    """A picture and a question about it, up to where the answer begins."""
    content = [{"type": "image"}, {"type": "text", "text": question}]
    messages = [{"role": "user", "content": content}]
    return str(processor.apply_chat_template(messages, add_generation_prompt=True))
