"""Settings of this machine, and what its processor offers.

The settings come from an untracked `local.yaml`, and the environment overrides them.
Those that can change a result do so only through the lock.
"""

import ctypes
import os
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field, PositiveInt

from didascalia.settings.schema import Settings, validate
from didascalia.storage.files import located
from didascalia.storage.yaml_files import read_yaml

LOCAL_FILE = Path("local.yaml")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of glibc's malloc.h
MIRROR_VARIABLE = "DIDASCALIA_MIRROR_"
FAST_GPU_VARIABLE = "DIDASCALIA_FAST_GPU"  # by which a job follows the lock
CAP_VARIABLE = "DIDASCALIA_INSTRUCTIONS"  # set while a cap holds
# Each library picks its own code for the processor as it loads.
AVX2_CAPS = {
    CAP_VARIABLE: "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",  # torch
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_CBWR": "COMPATIBLE",  # the only branch that MKL takes on every vendor's processors
    "OPENBLAS_CORETYPE": "Haswell",  # NumPy's, and SciPy's, which gensim calls
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "CT2_USE_MKL": "0",  # or CTranslate2 takes MKL on Intel's processors and oneDNN on others
}


class Machine(Settings):
    """What `local.yaml` may hold."""

    cores: PositiveInt | None = None  # that a run may use; by default all
    cache: Path = Field(default_factory=lambda: user_cache_path("didascalia"))
    device: str = "auto"
    fast_gpu: bool = True  # train in mixed precision, replaying captured CUDA graphs
    mirrors: dict[str, str] = Field(default_factory=dict)
    contact: str = Field("", pattern=r"^[ -~]*$")  # an email or web address, sent with downloads


def machine() -> Machine:
    """This machine's settings, read afresh."""
    file = located(LOCAL_FILE)
    local = validate(Machine, read_yaml(file) if file.exists() else {}, file)
    mirrors = {
        name.removeprefix(MIRROR_VARIABLE).lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.startswith(MIRROR_VARIABLE) and value
    }
    contact = {"contact": os.environ.get("DIDASCALIA_CONTACT") or local.contact}
    return Machine(
        cores=local.cores,
        contact=validate(Machine, contact, Path("DIDASCALIA_CONTACT")).contact,
        cache=located(os.environ.get("DIDASCALIA_CACHE") or local.cache).expanduser(),
        device=os.environ.get("DIDASCALIA_DEVICE") or local.device,
        fast_gpu=local.fast_gpu and os.environ.get(FAST_GPU_VARIABLE) != "False",
        mirrors=local.mirrors | mirrors,
    )


def usable_cores() -> int:
    """How many cores this process may run on, which under Slurm is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def processor_flags() -> list[str]:
    """The processor's instruction sets, as Linux names them."""
    return _cpuinfo("flags").split()


def processor_name() -> str:
    """The processor's name, with its family and model, as virtual machines give only a brand."""
    name, family, model = map(_cpuinfo, ("model name", "cpu family", "model"))
    return f"{name} (family {family}, model {model})" if name else platform.machine()


def cap_instructions(instructions: str) -> bool:
    """Hold the processes that this one starts to `instructions`. False if it lacks them."""
    if instructions == "avx2" and {"avx2", "fma"} <= set(processor_flags()):
        os.environ.update(AVX2_CAPS)
        return True
    return instructions == "native"


def reuse_freed_memory() -> None:
    """Have glibc keep large blocks. Getting each anew takes a fifth of a large layer's time."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 30)


def arithmetic(library: str) -> list[str]:
    """What decides this process's rounding besides a key, so that caches never mix two kinds."""
    return [os.environ.get(CAP_VARIABLE, "native"), processor_name(), version(library)]


@cache
def _cpuinfo(field: str) -> str:
    file = Path("/proc/cpuinfo")
    found = re.search(rf"(?m)^{field}\s*: (.*)", file.read_text() if file.exists() else "")
    return found[1] if found else ""
