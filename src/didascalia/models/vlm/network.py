"""Load a vision-language model of a family that can be tuned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from didascalia.cache.store import folder_digest
from didascalia.errors import DidascaliaError
from didascalia.models.device import can_train_fast
from didascalia.models.encoders.siglip import squeezed
from didascalia.models.int8 import has_int8
from didascalia.models.kernels import OneDnnMode
from didascalia.models.tensors import map_weights
from didascalia.models.vlm import smolvlm
from didascalia.models.vlm.cache import Cache
from didascalia.models.vlm.chat import ONE_TILE, Chat, load_chat, load_processor
from didascalia.net import hub
from didascalia.settings.machine import reuse_freed_memory
from didascalia.storage.files import read_json

SIDE = 512  # the picture is squeezed into a square, so that each has as many tokens


@dataclass
class Network:
    """A frozen model's parts, whether they are our code or transformers'."""

    module: nn.Module  # holds them all, under the publisher's names
    tower: nn.Module
    decoder: Any
    embeddings: nn.Module
    head: nn.Linear
    preprocess: Callable[[Image.Image], Tensor]
    see: Callable[[Tensor], Tensor]  # pixels -> images × tokens × width
    # embeddings, their positions, a mask to add, and the cache -> the last hidden states
    decode: Callable[[Tensor, Tensor, Tensor, Cache], Tensor]
    chat: Chat
    digest: str  # of its files
    dtype: torch.dtype  # of its activations


def load_network(name: str, revision: str | None, device: torch.device) -> Network:
    """The model on `device`. A fast GPU runs it in bfloat16."""
    config = read_json(hub.model_file(name, "config.json", revision))
    if (family := config.get("model_type")) not in ONE_TILE:
        raise DidascaliaError(
            f"{name} is a {family} model, which cannot be tuned here. Set the recipe's `vlm.name` "
            f"to a model of one of these families: {', '.join(ONE_TILE)}."
        )
    reuse_freed_memory()
    digest = folder_digest(folder := hub.model_folder(name, revision))
    chat = load_chat(name, revision, family, digest)
    dtype = torch.bfloat16 if can_train_fast(device) else torch.float32
    if smolvlm.fits(config) and all(map(Path.exists, files := hub.weight_files(folder))):
        with hub.loading(name):
            with torch.device("meta"):
                module = smolvlm.SmolVlm(config)
            map_weights(module, files)
        for weight in module.parameters():
            # A matrix that int8 replaces is never read. Any other is converted by its layer.
            if weight.dim() != 2 or not has_int8(device):
                weight.data = weight.to(dtype)
        network = of_smolvlm(module, chat, digest, dtype)
    else:
        network = _of_transformers(name, revision, chat, digest, dtype)
    network.module.requires_grad_(False).to(device)
    return network


def of_smolvlm(module: smolvlm.SmolVlm, chat: Chat, digest: str, dtype: torch.dtype) -> Network:
    """The parts of our own SmolVLM."""
    tower, decoder = module.model.vision_model, module.model.text_model
    preprocess = partial(
        squeezed,
        side=tower.image_size,
        resample=Image.Resampling.LANCZOS,
        mean=chat.image_mean,
        std=chat.image_std,
    )
    parts = module, tower.encoder, decoder, decoder.embed_tokens, module.lm_head
    return Network(*parts, preprocess, module.see, decoder, chat, digest, dtype)


def _of_transformers(
    name: str, revision: str | None, chat: Chat, digest: str, dtype: torch.dtype
) -> Network:
    from transformers import AutoModelForImageTextToText

    module = hub.pretrained(AutoModelForImageTextToText, name, revision, dtype=dtype)
    processor, decoder = load_processor(name, revision).image_processor, module.get_decoder()

    def preprocess(image: Image.Image) -> Tensor:
        square = image.resize((SIDE, SIDE), Image.Resampling.LANCZOS)
        options = ONE_TILE[module.config.model_type]
        return processor(square, return_tensors="pt", **options).pixel_values[0]

    def see(pixels: Tensor) -> Tensor:
        with OneDnnMode():
            return module.get_image_features(pixels).pooler_output[0][None]

    def decode(values: Tensor, positions: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        inputs = {"inputs_embeds": values, "position_ids": positions, "attention_mask": mask}
        return decoder(**inputs, cache=cache).last_hidden_state

    ends = decoder.get_input_embeddings(), module.get_output_embeddings()
    parts = module, module.get_encoder("image"), decoder, *ends
    return Network(*parts, preprocess, see, decode, chat, digest, dtype)
