"""Choose the device that torch works on."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from didascalia.errors import DidascaliaError
from didascalia.progress import log
from didascalia.settings.machine import CAP_VARIABLE, arithmetic, machine

GPU_BATCH = 128
_gpu_slots: list[object] = []


def choose_device(name: str | None = None) -> torch.device:
    """The device called `name`, or this machine's setting. `auto` is CUDA where that works."""
    if not (gpus := usable_gpus(name)):
        return torch.device("cpu")
    return torch.device("cuda", gpus[_slot() % len(gpus)] if gpus[1:] else gpus[0])


def usable_gpus(name: str | None = None) -> list[int]:
    """The GPUs that the device's name allows. This reserves none of them."""
    name = name or machine().device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise DidascaliaError(f"Unknown device `{name}`. Choose auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return []
    index, gpus = torch.device(name.replace("auto", "cuda")).index, torch.cuda.device_count()
    if (index or 0) >= gpus:
        raise DidascaliaError(
            f"The device is set to {name}, but torch finds {gpus} GPUs. "
            "Set `device` in local.yaml, or DIDASCALIA_DEVICE, to auto or cpu."
        )
    usable = [gpu for gpu in range(gpus) if index in (None, gpu) and has_kernels(gpu)]
    if not usable:
        problem = (
            f"this torch has no kernels for the {torch.cuda.get_device_name(index)}. "
            "To use that GPU, install a torch that was built for it, with an older CUDA."
        )
        if name != "auto":
            raise DidascaliaError(f"The device is {name}, but {problem} Or set it to cpu.")
        log.warning(f"Using the CPU: {problem}")
    return usable


def has_kernels(gpu: int) -> bool:
    """Whether this build of torch can run on the GPU."""
    major, minor = torch.cuda.get_device_capability(gpu)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # A binary (sm) runs on later GPUs of its generation, and PTX (compute) on any later GPU.
    return not builds or any(
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in builds
    )


def has_bfloat16(device: torch.device) -> bool:
    """Whether it has the instructions. Older processors, and cards before Ampere, emulate them."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return CAP_VARIABLE not in os.environ and bool(torch.cpu._is_avx512_bf16_supported())


def can_train_fast(device: torch.device) -> bool:
    """Whether it has bfloat16 and graphs, and may use them."""
    return device.type == "cuda" and has_bfloat16(device) and machine().fast_gpu


def rounding(device: torch.device) -> list[object]:
    """What decides how a network rounds in this process, for the name of its cache."""
    engine = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
    fast = ["fast"] if can_train_fast(device) else []
    return [engine, *fast, torch.get_num_threads(), *arithmetic("torch")]


def batch_invariant(
    function: Callable[[torch.Tensor], torch.Tensor],
    rows: torch.Tensor,
    device: torch.device,
    gpu_size: int = GPU_BATCH,
) -> torch.Tensor:
    """`function` of a batch, such that no row's result depends on the other rows.

    A batch's size picks the kernels, and so the rounding. A CPU is about as quick row by row.
    A GPU is not, and gets full batches, the last one padded.
    """
    size = 1 if device.type == "cpu" else gpu_size
    padded = torch.cat([rows, rows.new_zeros(-len(rows) % size, *rows.shape[1:])])
    return torch.cat([function(batch) for batch in padded.split(size)])[: len(rows)]


def gpu_batch(device: torch.device, weights: int, each: int) -> int:
    """How many items of `each` bytes fit beside `weights` bytes, with room for a second job.

    It goes by the card's size and not by what is free, since a batch's size changes the rounding.
    """
    room = torch.cuda.get_device_properties(device).total_memory // 2 - weights
    return min(GPU_BATCH, 1 << max(1, room // each).bit_length() - 1)


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Inside this, a GPU sums gradients in one order, as a CPU does anyway."""
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(before or device.type == "cuda")
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)


@contextmanager
def own_random_numbers() -> Iterator[None]:
    """Inside this, torch's seed is 0. The caller's random state is restored afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


@cache
def _slot() -> int:
    """Lock the first free slot for this process. Slots are dealt out to the GPUs in turn."""
    folder = Path(tempfile.gettempdir()) / f"didascalia-cards-{os.getuid()}"
    folder.mkdir(exist_ok=True)
    for slot in count():
        with suppress(Timeout):
            _gpu_slots.append(FileLock(folder / str(slot)).acquire(blocking=False))
            break
    return slot
