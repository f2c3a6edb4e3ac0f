"""Tune a translation model on a few pairs, with a low-rank adapter (LoRA) on each linear layer."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM

from didascalia.data.translation.seq2seq import Seq2Seq
from didascalia.net import hub
from didascalia.progress import Progress

RANK, LEARNING_RATE, EPOCHS, BATCH = 16, 2e-3, 4, 16
MOST_TOKENS, AT_ONCE = 64, 8  # per sentence, and sentences per pass: NLLB then fits in 8 GB
IGNORED = -100  # transformers' label for padding


def tune(translator: Seq2Seq, pairs: Sequence[tuple[str, str]], file: Path) -> None:
    """One cycle of AdamW. The file is a hundredth of the model's size."""
    torch.manual_seed(0)
    model = hub.pretrained(AutoModelForSeq2SeqLM, translator.original, None, weights_only=True)
    model.requires_grad_(False).float()
    weights, examples = _add_adapter(model), [_tokens(translator, *pair) for pair in pairs]
    examples = [each for each in examples if max(map(len, each)) <= MOST_TOKENS]
    optimizer = torch.optim.AdamW(weights.values(), LEARNING_RATE, weight_decay=0)
    padding = translator.tokenizer.pad_token_id
    updates = EPOCHS * math.ceil(len(examples) / BATCH)
    batches = (rows for _ in range(EPOCHS) for rows in torch.randperm(len(examples)).split(BATCH))
    for update, rows in zip(
        Progress("updates", updates, iterable=range(updates)), batches, strict=False
    ):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(
            (update + 1) / 5, 1 - update / updates
        )
        batch = sorted((examples[row] for row in rows), key=lambda pair: len(pair[1]))
        for start in range(0, len(batch), AT_ONCE):
            loss = _summed_loss(model, batch[start : start + AT_ONCE], padding)
            (loss / sum(len(target) for _, target in batch)).backward()
        nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    save_file({name: weight.detach() for name, weight in weights.items()}, file)


def halve(file: Path) -> None:
    """Have an adapter change the model half as much."""
    stored = load(file.read_bytes())
    save_file({k: w / 2 if k.endswith(".up") else w for k, w in stored.items()}, file)


def _summed_loss(model: Any, pairs: list[tuple[Tensor, Tensor]], padding: int) -> Tensor:
    sources, targets = zip(*pairs, strict=True)
    inputs = pad_sequence([*sources], batch_first=True, padding_value=padding)
    labels = pad_sequence([*targets], batch_first=True, padding_value=IGNORED)
    found = model(inputs, attention_mask=inputs != padding, labels=labels, use_cache=False)
    return found.loss * sum(map(len, targets))


def _tokens(translator: Seq2Seq, source: str, target: str) -> tuple[Tensor, Tensor]:
    tokenizer = translator.tokenizer
    words = tokenizer(text_target=target, add_special_tokens=False)["input_ids"]
    labels = [*tokenizer.convert_tokens_to_ids(translator.first), *words, tokenizer.eos_token_id]
    return torch.tensor(tokenizer(translator.prefix + source)["input_ids"]), torch.tensor(labels)


def _add_adapter(model: Any) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear) and layer is not model.get_output_embeddings():
            down = nn.Linear(layer.in_features, RANK, bias=False).weight
            up = nn.Parameter(torch.zeros(layer.out_features, RANK))
            layer.register_forward_hook(partial(_adapted, down, up))
            weights |= {f"{name}.down": down, f"{name}.up": up}
    return weights


def _adapted(down: Tensor, up: Tensor, _layer: nn.Module, inputs: Any, outputs: Tensor) -> Tensor:
    return outputs + inputs[0] @ down.T @ up.T
