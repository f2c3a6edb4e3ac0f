"""The arithmetic of a study: device, threads, instructions and precision. They change rounding."""

import os
import shutil
import subprocess
from typing import Literal, TypeVar

from pydantic import PositiveInt

from didascalia.settings.lock import LOCK_FILE, Lock, Pin
from didascalia.settings.machine import FAST_GPU_VARIABLE, machine, processor_flags, usable_cores
from didascalia.settings.schema import Settings, validate

S = TypeVar("S", bound=Settings)


class Compute(Settings):
    """A study's `compute` settings. `auto` is what the machine of its first run had."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt | Literal["auto"] = "auto"  # of each job that runs a network
    instructions: Literal["native", "avx2"] = "native"  # avx2 caps every library at that set

    def resolved(self, lock: Lock) -> "LockedCompute":
        """Resolve this first, since the precision of other settings follows from it."""
        device = lock.settle("device", device_kind) if self.device == "auto" else self.device
        threads = lock.settle("threads", _threads) if self.threads == "auto" else self.threads
        fast_gpu = device == "cuda" and lock.settle("fast_gpu", _fast_gpu)
        values = dict(self) | {"device": device, "threads": threads, "fast_gpu": fast_gpu}
        lock.compute = validate(LockedCompute, values, LOCK_FILE, "studies", lock.study)
        if self.device == "auto" and device == "cuda":
            lock.compute = lock.compute.needing(Pin(lock.study, "device", device, device_kind))
        if fast_gpu:
            lock.compute = lock.compute.needing(Pin(lock.study, "fast_gpu", True, _fast_gpu))
        return lock.compute


class LockedCompute(Compute):
    """The compute settings as the lock has them, for the jobs that run a network."""

    threads: PositiveInt
    fast_gpu: bool  # train in bfloat16, and with CUDA graphs

    def apply(self) -> None:
        """Set this job's threads, device and precision, whatever cores Snakemake gave it."""
        import torch

        torch.set_num_threads(self.threads)
        os.environ[FAST_GPU_VARIABLE] = str(self.fast_gpu)
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for sums in one order
        if not machine().device.startswith(self.device):  # which leaves `cuda:1` as it is
            os.environ["DIDASCALIA_DEVICE"] = self.device


def with_precision(settings: S, lock: Lock) -> S:
    """`settings`, with their `bfloat16: auto` as the lock has it for the study's device."""
    if settings.bfloat16 != "auto":  # type: ignore[attr-defined]
        return settings
    device, name = lock.compute.device, f"bfloat16 on {lock.compute.device}"
    find = _card_has_bfloat16 if device == "cuda" else _processor_has_bfloat16
    is_capped = device == "cpu" and lock.compute.instructions != "native"
    if is_capped or not lock.settle(name, find):
        return settings.model_copy(update={"bfloat16": False})
    return settings.model_copy(update={"bfloat16": True}).needing(Pin(lock.study, name, True, find))


def device_kind() -> str:
    """`cpu` or `cuda`, as local.yaml asks. On a login node, `auto` is what its cluster has."""
    if (name := machine().device) != "auto":
        return "cuda" if name.startswith("cuda") else "cpu"
    if shutil.which("nvidia-smi"):  # checked first, because importing torch takes seconds
        from didascalia.models.device import usable_gpus

        if usable_gpus():
            return "cuda"
    return "cuda" if _submits_to_gpus() else "cpu"


def _submits_to_gpus() -> bool:
    """Whether this is a login node of a Slurm cluster that has GPUs."""
    if "SLURM_JOB_ID" in os.environ or not shutil.which("sinfo"):
        return False
    resources = subprocess.run(["sinfo", "--noheader", "--format=%G"], capture_output=True)
    return b"gpu" in resources.stdout


def _threads() -> int:
    # One thread a job fills a small machine best; a large one has more cores than jobs.
    return min(8, max(1, usable_cores() // 4))


def _processor_has_bfloat16() -> bool:
    return "avx512_bf16" in processor_flags()


def _card_has_bfloat16() -> bool:
    if not shutil.which("nvidia-smi"):
        return True  # a login node cannot tell. A job that meets an older GPU says so.
    import torch

    return not torch.cuda.is_available() or torch.cuda.get_device_capability() >= (8, 0)


def _fast_gpu() -> bool:
    return machine().fast_gpu and _card_has_bfloat16()
