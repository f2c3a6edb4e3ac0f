"""What a job ran with."""

import json
import platform
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from didascalia.cache.store import Store
from didascalia.net import hub
from didascalia.settings.machine import processor_name
from didascalia.storage.files import digest

PROGRAMS = {"java": "-version", "apertium": "-V"}  # and the flag that asks each for its version


def provenance() -> dict[str, Any]:
    """The commit, libraries, models and hardware of this process."""
    return {
        "commit": commit(),
        "libraries": {"python": platform.python_version()} | _environment(),
        "models": hub.revisions,
        "hardware": hardware(),
    }


def libraries() -> dict[str, str]:
    """The installed version of didascalia, and of all that it depends on, directly or not."""
    versions: dict[str, str] = {}
    seen, waiting = set(), [("didascalia", "")]
    while waiting:
        name, extra = wanted = waiting.pop()
        with suppress(PackageNotFoundError):
            if wanted not in seen:
                seen.add(wanted)
                metadata = distribution(name).metadata
                versions[name] = metadata["Version"]
                for needed in map(Requirement, metadata.get_all("Requires-Dist", [])):
                    if not needed.marker or needed.marker.evaluate({"extra": extra}):
                        waiting += [
                            (canonicalize_name(needed.name), e) for e in ("", *needed.extras)
                        ]
    return dict(sorted(versions.items()))


def _environment() -> dict[str, str]:
    """The libraries and programs. Asking takes a second, so it is redone only after a change."""
    programs = {name: Path(path) for name in PROGRAMS if (path := shutil.which(name))}
    # Every job comes here, and Snakemake repeats a script's `sys.path`.
    folders = dict.fromkeys(Path(folder).resolve() for folder in sys.path)
    paths = [path for folder in folders for path in sorted(folder.glob("*.*-info"), key=str)]
    paths += map(Path.resolve, programs.values())
    state = digest([[str(path), path.stat().st_mtime] for path in paths])

    def ask(_: list[str]) -> list[dict[str, bytes]]:
        versions = libraries()
        for name, path in programs.items():
            said = subprocess.run([path, PROGRAMS[name]], capture_output=True, errors="replace")
            if found := re.search(r'(?:version "|Apertium )([\w.+-]+)', said.stdout + said.stderr):
                versions[name] = found[1]
        return [{state: json.dumps(versions).encode()}]

    return json.loads(Store.named("environments", None, 1).memoize([state], ask)[state])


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
    """The processor, and the GPU if one was used."""
    torch = sys.modules.get("torch")
    gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    return processor_name() + gpu


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.check_output(
        command, cwd=Path(__file__).parents[1], text=True, stderr=subprocess.DEVNULL
    ).strip()
