"""Settings of this machine, which change where work happens. Only `fast_gpu` changes a result.

They come from an untracked `local.yaml`, and the environment overrides them.
"""

import os
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field

from didascalia.utils.files import located
from didascalia.utils.schema import Settings, read_yaml, validate

LOCAL_FILE = Path("local.yaml")
MIRROR_VARIABLE = "DIDASCALIA_MIRROR_"


class Machine(Settings):
    """What `local.yaml` may hold."""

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
    given = {"contact": os.environ.get("DIDASCALIA_CONTACT") or local.contact}
    return Machine(
        contact=validate(Machine, given, Path("DIDASCALIA_CONTACT")).contact,
        cache=located(os.environ.get("DIDASCALIA_CACHE") or local.cache).expanduser(),
        device=os.environ.get("DIDASCALIA_DEVICE") or local.device,
        fast_gpu=local.fast_gpu,
        mirrors=local.mirrors | mirrors,
    )
