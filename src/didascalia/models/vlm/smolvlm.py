"""SmolVLM's network: SigLIP's layers, and then a Llama. Unlike transformers', it loads in a moment.

The layers have the names that the publisher's file gives them.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, silu

from didascalia.models.encoders.siglip import DEFAULTS, Config, PatchTower, table
from didascalia.models.kernels import FrozenLinear
from didascalia.models.vlm.cache import Cache

FAMILY = ("idefics3", "smolvlm")
# The values that the classes below assume. A config.json may leave these out.
PLAIN_LLAMA = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_scaling": None,
    "rope_type": "default",
    "tie_word_embeddings": False,
}
SIZES = {"hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"}
SIZES |= {"num_key_value_heads", "head_dim", "vocab_size", "rms_norm_eps", "rope_theta"}


def fits(config: Config) -> bool:
    """Whether `SmolVlm` is the network that this config.json describes."""
    text = _text_config(config)
    is_plain = all(text.get(key, value) == value for key, value in PLAIN_LLAMA.items())
    is_whole = text.keys() >= SIZES and "hidden_size" in config.get("vision_config", {})
    return config.get("model_type") in FAMILY and is_plain and is_whole


class Block(nn.Module):
    """A layer of the Llama."""

    def __init__(self, config: Config, number: int) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.number = number
        self.heads, self.channels = config["num_key_value_heads"], config["head_dim"]
        queries, keys = config["num_attention_heads"] * self.channels, self.heads * self.channels
        self.self_attn = _linear(
            q_proj=(width, queries),
            k_proj=(width, keys),
            v_proj=(width, keys),
            o_proj=(queries, width),
        )
        self.mlp = _linear(
            gate_proj=(width, inner), up_proj=(width, inner), down_proj=(inner, width)
        )
        self.input_layernorm, self.post_attention_layernorm = _norm(config), _norm(config)

    def forward(self, values: Tensor, turns: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        values = values + self._attend(self.input_layernorm(values), turns, mask, cache)
        normed, mlp = self.post_attention_layernorm(values), self.mlp
        return values + mlp["down_proj"](silu(mlp["gate_proj"](normed)) * mlp["up_proj"](normed))

    def _attend(self, normed: Tensor, turns: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        # These are rows × tokens × heads of keys × the queries that share one × channels.
        shape = *normed.shape[:2], self.heads, -1, self.channels
        query, key, value = (self.self_attn[f"{part}_proj"](normed).view(shape) for part in "qkv")
        query, key = (
            torch.addcmul(each * turns[0], each.roll(self.channels // 2, -1), turns[1])
            for each in (query, key)
        )
        # Queries that share keys count as further tokens, so that no key is copied for each.
        query, key, value = (each.transpose(1, 2).flatten(2, 3) for each in (query, key, value))
        keys, values = cache.update(key, value, self.number)
        attended = scaled_dot_product_attention(query, keys, values, mask)
        by_token = attended.unflatten(2, (normed.shape[1], -1)).transpose(1, 2)
        return self.self_attn["o_proj"](by_token.flatten(2))


class Llama(nn.Module):
    """The language model, up to its last hidden states."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embed_tokens = table(config["vocab_size"], config["hidden_size"])
        self.layers = nn.ModuleList(Block(config, n) for n in range(config["num_hidden_layers"]))
        self.norm = _norm(config)
        self.theta, self.channels = config["rope_theta"], config["head_dim"]
        self.sharing = config["num_attention_heads"] // config["num_key_value_heads"]

    def forward(self, values: Tensor, positions: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        steps = torch.arange(0, self.channels, 2, device=values.device) / self.channels
        angles = positions[..., None, None, None] / self.theta**steps
        cos, sin = angles.cos(), angles.sin()
        turns = torch.stack([torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)]).to(values)
        mask = mask.repeat_interleave(self.sharing, -2)
        for layer in self.layers:
            values = layer(values, turns, mask, cache)
        return self.norm(values)


class SmolVlm(nn.Module):
    """The whole network."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        vision, text = DEFAULTS | config["vision_config"], _text_config(config)
        self.scale, width = config["scale_factor"], text["hidden_size"]
        project = FrozenLinear(vision["hidden_size"] * self.scale**2, width, bias=False)
        connector = nn.ModuleDict({"modality_projection": nn.ModuleDict({"proj": project})})
        self.model: Any = nn.ModuleDict(
            {"vision_model": PatchTower(vision), "connector": connector, "text_model": Llama(text)}
        )
        self.lm_head = nn.Linear(width, text["vocab_size"], bias=False)

    def see(self, pixels: Tensor) -> Tensor:
        """Images × tokens × width. Each square of patches becomes one token."""
        tower = self.model.vision_model
        sides = (tower.side // self.scale, self.scale) * 2
        squares = tower.tokens(pixels).values.unflatten(1, sides).transpose(2, 3)
        return self.model.connector.modality_projection.proj(squares.flatten(3).flatten(1, 2))


def _text_config(config: Config) -> Config:
    text = config.get("text_config", {})
    return text | (text.get("rope_parameters") or {})


def _linear(**shapes: tuple[int, int]) -> nn.ModuleDict:
    return nn.ModuleDict({name: nn.Linear(*shape, bias=False) for name, shape in shapes.items()})


def _norm(config: Config) -> nn.RMSNorm:
    return nn.RMSNorm(config["hidden_size"], config["rms_norm_eps"])
