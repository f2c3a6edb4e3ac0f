"""Choose the device that torch works on."""

import os
import re
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from didascalia.utils.errors import DidascaliaError
from didascalia.utils.machine import machine

_gpu_slots: list[object] = []


def choose_device(name: str | None = None) -> torch.device:
    """The device called `name`, or this machine's setting. `auto` is CUDA where there is one."""
    name = name or machine().device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise DidascaliaError(f"Unknown device `{name}`. Choose auto, cpu, cuda or cuda:N.")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DidascaliaError(
            f"The device is set to {name}, but torch finds {torch.cuda.device_count()} CUDA cards. "
            "Set `device` in local.yaml, or DIDASCALIA_DEVICE, to auto or cpu."
        )
    if name == "cuda" and torch.cuda.device_count() > 1:
        return torch.device("cuda", least_busy(torch.cuda.device_count()))
    return device


def can_train_fast(device: torch.device) -> bool:
    """Whether it has bfloat16 and graphs. Cards older than Ampere only emulate bfloat16."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def least_busy(cards: int) -> int:
    """Take the first free slot, going round the cards. It is held until this process ends."""
    folder = Path(tempfile.gettempdir()) / f"didascalia-cards-{os.getuid()}"
    folder.mkdir(exist_ok=True)
    for slot in count():
        with suppress(Timeout):
            _gpu_slots.append(FileLock(folder / str(slot)).acquire(blocking=False))
            break
    return slot % cards
