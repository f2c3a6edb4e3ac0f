"""SigLIP's two towers, for inference. They load in a moment, and can merge tokens.

The layers have the names that the publisher's file gives them.
"""

from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from didascalia.models.device import has_bfloat16
from didascalia.models.encoders.merging import Tokens
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.int8 import Int8Linear
from didascalia.models.kernels import FrozenLinear, bf16_attention, linear
from didascalia.models.tensors import map_weights
from didascalia.net import hub
from didascalia.settings.machine import reuse_freed_memory
from didascalia.storage.files import read_json

# The base model's values, which a config.json may leave out.
DEFAULTS = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "image_size": 224,
    "patch_size": 16,
    "vocab_size": 32000,
    "max_position_embeddings": 64,
}
CACHED_ROWS = 256  # rows at a time, so that their hidden values stay in the processor's cache
Config = dict[str, Any]


class Mlp(nn.Module):
    """The two-layer perceptron of a transformer layer."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.fc1 = FrozenLinear(config["hidden_size"], config["intermediate_size"], gelu=True)
        self.fc2 = FrozenLinear(config["intermediate_size"], config["hidden_size"])

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        parts = rows.split(CACHED_ROWS if rows.is_cpu else len(rows))
        return torch.cat([self.fc2(self.fc1(part)) for part in parts]).view_as(values)


class Layer(nn.Module):
    """Self-attention and then the perceptron. Tokens can be merged between the two."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self.heads = config["hidden_size"], config["num_attention_heads"]
        names = ("q_proj", "k_proj", "v_proj", "out_proj")
        self.self_attn = nn.ModuleDict({name: FrozenLinear(width, width) for name in names})
        self.layer_norm1, self.layer_norm2 = _norm(config), _norm(config)
        self.mlp = Mlp(config)

    def forward(self, tokens: Tokens, merge: int = 0, first: int = 0) -> Tokens:
        """The output for the tokens from the `first` on, with `merge` of them merged away."""
        normed = self.layer_norm1(tokens.values)
        query, key, value = (
            _by_head(self.self_attn[name](normed), self.heads)
            for name in ("q_proj", "k_proj", "v_proj")
        )
        is_int8 = isinstance(self.self_attn["q_proj"], Int8Linear)
        is_coarse = is_int8 or query.dtype == torch.bfloat16
        attended = _attend(query[:, :, first:], key, value, tokens, is_coarse)
        values = tokens.values[:, first:] + self.self_attn["out_proj"](attended)
        tokens = tokens._replace(values=values)
        if merge:
            tokens = tokens.merged(key.mean(1), merge)
        return tokens._replace(values=tokens.values + self.mlp(self.layer_norm2(tokens.values)))


class PoolingHead(nn.Module):
    """One learnt query attends to all tokens, and gives the image's vector."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, heads = config["hidden_size"], config["num_attention_heads"]
        self.probe = nn.Parameter(torch.empty(1, 1, width).uniform_(-1, 1))
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.layernorm, self.mlp = _norm(config), Mlp(config)

    def forward(self, tokens: Tokens) -> Tensor:
        # Not the module's own forward, which copies its weights for every token in bfloat16.
        attention = self.attention
        inputs = self.probe.expand(len(tokens.values), -1, -1), tokens.values, tokens.values
        projections = map(
            linear, inputs, attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        )
        query, key, value = (
            _by_head(projection, attention.num_heads) for projection in projections
        )
        pooled = attention.out_proj(_attend(query, key, value, tokens))
        return (pooled + self.mlp(self.layernorm(pooled)))[:, 0]


class PatchTower(nn.Module):
    """The image encoder up to its tokens, which is as much as SmolVLM has of it."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, patch = config["hidden_size"], config["patch_size"]
        self.image_size, self.side = config["image_size"], config["image_size"] // patch
        self.embeddings = nn.ModuleDict(
            {
                "patch_embedding": nn.Conv2d(3, width, patch, patch),
                "position_embedding": table(self.side**2, width),
            }
        )
        self.encoder: Any = _layers(config)
        self.post_layernorm = _norm(config)

    def tokens(self, pixels: Tensor, merge: int = 0) -> Tokens:
        """The later layers see `merge` fewer tokens."""
        patches = self.embeddings["patch_embedding"](pixels).flatten(2).mT.contiguous()
        tokens = Tokens.of(patches + self.embeddings["position_embedding"].weight)
        # For the same saving, merging once halfway changes the features less than in every layer.
        halfway = (len(self.encoder["layers"]) - 1) // 2
        for number, layer in enumerate(self.encoder["layers"]):
            tokens = layer(tokens, merge if number == halfway else 0)
        return tokens._replace(values=self.post_layernorm(tokens.values))


class ImageTower(PatchTower):
    """SigLIP's image encoder. Its pooled vector shares a space with the text tower's."""

    part = "vision"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.head = PoolingHead(config)

    def forward(self, pixels: Tensor, merge: int = 0) -> tuple[Tensor, Tensor]:
        """Each image's vector and its map of patches."""
        tokens = self.tokens(pixels, merge)
        return self.head(tokens), tokens.by_patch().mT.unflatten(2, (self.side, self.side))


class TextTower(nn.Module):
    """SigLIP's text encoder. It pools the last of `length` tokens, so all padding is needed."""

    part = "text"

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self.length = config["hidden_size"], config["max_position_embeddings"]
        self.embeddings = nn.ModuleDict(
            {
                "token_embedding": table(config["vocab_size"], width),
                "position_embedding": table(self.length, width),
            }
        )
        self.encoder: Any = _layers(config)
        self.final_layer_norm = _norm(config)
        self.head = FrozenLinear(width, config.get("projection_size") or width)

    def forward(self, token_ids: Tensor) -> Tensor:
        """A vector for each row of token ids."""
        words = self.embeddings["token_embedding"](token_ids)
        tokens = Tokens.of(words + self.embeddings["position_embedding"].weight)
        *layers, last = self.encoder["layers"]
        for layer in layers:
            tokens = layer(tokens)
        return self.head(self.final_layer_norm(last(tokens, first=-1).values[:, 0]))


Tower = TypeVar("Tower", ImageTower, TextTower)


def is_siglip(settings: EncoderSettings) -> bool:
    """Whether the encoder is SigLIP, or SigLIP 2 at a fixed resolution."""
    return not settings.is_built_in() and _config(settings).get("model_type") == "siglip"


def load_tower(kind: type[Tower], settings: EncoderSettings) -> tuple[Tower, Path | None]:
    """A tower, and its weights' file if there is just one. The other tower is never read."""
    reuse_freed_memory()
    config = DEFAULTS | _config(settings).get(f"{kind.part}_config", {})
    if settings.random_weights:
        return kind(config).eval(), None
    files = hub.weight_files(hub.model_folder(settings.name, settings.revision, vocabulary=False))
    with torch.device("meta"):
        tower = kind(config)
    with hub.loading(settings.name):
        map_weights(tower, files, f"{kind.part}_model.")
    return tower.float().eval(), files[0] if len(files) == 1 else None


def squeezed(
    image: Image.Image, side: int, resample: int, mean: list[float], std: list[float]
) -> Tensor:
    """The whole picture in a square, as a tower takes it."""
    square = torch.from_numpy(np.array(image.resize((side, side), resample)))
    return ((square / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(2, 0, 1)


def _config(settings: EncoderSettings) -> Config:
    return read_json(hub.model_file(settings.name, "config.json", settings.revision))


def _by_head(values: Tensor, heads: int) -> Tensor:
    return values.unflatten(-1, (heads, -1)).transpose(1, 2)


def _attend(
    query: Tensor, key: Tensor, value: Tensor, tokens: Tokens, is_coarse: bool = False
) -> Tensor:
    """`is_coarse` says that the network is in int8 or bfloat16, so attention may use bfloat16."""
    is_merged = tokens.sizes.shape != tokens.owners.shape
    # A merged token draws as much attention as its patches would.
    bias = tokens.sizes.log()[:, None, None] if is_merged else None
    if is_coarse and query.is_cpu and has_bfloat16(query.device):
        attended = bf16_attention(query, key, value, bias)
    else:
        attended = scaled_dot_product_attention(query, key, value, bias)
    return attended.transpose(1, 2).flatten(2)


def _norm(config: Config) -> nn.LayerNorm:
    return nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])


def table(rows: int, width: int) -> nn.Embedding:
    """A table of embeddings, with uniform draws."""
    # Not the default normal draws: on the meta device they take a second of imports.
    return nn.Embedding.from_pretrained(torch.empty(rows, width).uniform_(-0.05, 0.05))


def _layers(config: Config) -> nn.ModuleDict:
    layers = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))
    return nn.ModuleDict({"layers": layers})
