"""What a job ran with."""

import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path
from typing import Any

from didascalia.utils import hub

LIBRARIES = (
    "didascalia torch torchvision timm transformers ctranslate2 gensim numpy PIL pycocoevalcap "
    "sacrebleu pandas"
)


def provenance() -> dict[str, Any]:
    """The commit, libraries, models and hardware of this process."""
    used = [name.replace("PIL", "pillow") for name in LIBRARIES.split() if name in sys.modules]
    return {
        "commit": commit(),
        "libraries": {"python": platform.python_version()} | {name: version(name) for name in used},
        "models": hub.revisions,
        "hardware": hardware(),
    }


def commit() -> str | None:
    """The commit of didascalia's own source, in a checkout or as pip recorded it."""
    with suppress(OSError, subprocess.CalledProcessError):
        _git("ls-files", "--error-unmatch", "__init__.py")
        return _git("rev-parse", "HEAD") + (
            "+changes" if _git("status", "--porcelain", ".") else ""
        )
    with suppress(PackageNotFoundError):
        origin = distribution("didascalia").read_text("direct_url.json") or ""
        if found := re.search(r'"commit_id": "(\w+)"', origin):
            return found[1]
    return None


def hardware() -> str:
    """The processor, and the card if one was used."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    torch = sys.modules.get("torch")
    card = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    return f"{processor}, {os.cpu_count()} cores{card}"


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.check_output(
        command, cwd=Path(__file__).parents[1], text=True, stderr=subprocess.DEVNULL
    ).strip()
