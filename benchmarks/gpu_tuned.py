"""The tuned recipe on a card, with random weights in SmolVLM-500M's shapes."""

import copy
import string
from typing import Any

import torch
from tokenizers import Tokenizer, models

from benchmarks.synthetic import rates
from didascalia.models.device import GPU_BATCH
from didascalia.models.vlm.beam import beam_search
from didascalia.models.vlm.chat import Chat
from didascalia.models.vlm.language_model import LanguageModel
from didascalia.models.vlm.network import of_smolvlm
from didascalia.models.vlm.smolvlm import SmolVlm

IMAGE, END = 1, 2  # tokens
QUESTION = "A question of about the usual number of tokens, one a letter."
CAPTIONS = [[*range(3 + n, 15 + n)] for n in range(5)]


def _network(layers: tuple[int, int], words: int) -> SmolVlm:
    vision = {"image_size": 512, "num_hidden_layers": layers[0]}
    text = {"hidden_size": 960, "intermediate_size": 2560, "head_dim": 64, "vocab_size": words}
    text |= {"num_attention_heads": 15, "num_key_value_heads": 5, "num_hidden_layers": layers[1]}
    text |= {"rms_norm_eps": 1e-5, "rope_theta": 1e5}
    config = {"vision_config": vision, "text_config": text, "scale_factor": 4}
    return SmolVlm(config).requires_grad_(False)


def _chat() -> Chat:
    letters = {letter: number for number, letter in enumerate(string.printable, 3)}
    tokenizer = Tokenizer(models.BPE(letters, [])).to_str()
    return Chat(tokenizer, [3, *[IMAGE] * 64], [4, 5], " ", IMAGE, END, [0.5] * 3, [0.5] * 3)


class Tuned:
    """One copy of the model, on a device and in a precision."""

    def __init__(self, network: Any, device: torch.device, dtype: torch.dtype) -> None:
        network = of_smolvlm(copy.deepcopy(network).to(device, dtype), _chat(), "", dtype)
        torch.manual_seed(0)  # the same adapter in every copy
        self.model = LanguageModel(network, 8)
        self.network = network
        self.optimizer = torch.optim.AdamW(self.model.adapter.weights().values(), 8e-4, fused=True)

    @torch.no_grad()
    def read(self, pixels: list[torch.Tensor]) -> list[torch.Tensor]:
        outputs = (self.network.see(x.to(self.model.device, self.model.dtype)) for x in pixels)
        return [self.model.read(each[0].half(), QUESTION) for each in outputs]

    def update(self, prefixes: list[torch.Tensor]) -> float:
        loss = self.model.losses(prefixes, [CAPTIONS] * len(prefixes)).mean()
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()


def tuned(device: torch.device) -> dict[str, Any]:
    """Three updates and a search in each mode, held to the CPU's. Then each part's speed."""
    is_card = device.type == "cuda"
    network = _network((12, 32), 49_280) if is_card else _network((1, 1), 256)
    pixels = [*torch.rand(4 if is_card else 1, 1, 3, 512, 512) * 2 - 1]
    modes = {"cpu": (torch.device("cpu"), torch.float32), "plain": (device, torch.float32)}
    modes["fast"] = device, torch.bfloat16 if is_card else torch.float32
    losses, scores, speeds = {}, {}, {}
    for name, mode in modes.items():
        model = Tuned(network, *mode)
        prefixes = model.read(pixels)
        losses[name] = torch.tensor([model.update(prefixes) for _ in range(3)])
        scores[name] = torch.tensor([h[0].score for h in beam_search(model.model, prefixes, 8, 4)])
        if name != "cpu":
            speeds[name] = _speed(model, pixels, GPU_BATCH if is_card else 1)
    gaps = {
        name: max(float((x[name] / x["cpu"] - 1).abs().max()) for x in (losses, scores))
        for name in speeds
    }
    passed = gaps["plain"] < 0.01 and gaps["fast"] < 0.1
    return {"passed": passed, "gaps": gaps, "photographs_per_second": speeds}


def _speed(model: Tuned, pixels: list[torch.Tensor], count: int) -> dict[str, int]:
    pixels = pixels * (count // len(pixels))
    prefixes = model.read(pixels)
    works = {
        "read": lambda: model.read(pixels),
        "tuned": lambda: [model.update(prefixes[n : n + 4]) for n in range(0, count, 4)],
        "searched": lambda: beam_search(model.model, prefixes, 8, 13),
    }
    return rates(works, count, model.model.device)
