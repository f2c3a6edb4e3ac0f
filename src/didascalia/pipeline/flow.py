"""What a project's Snakefile and profile import. These names stay for good."""

from contextlib import suppress
from pathlib import Path

from didascalia.errors import DidascaliaError
from didascalia.settings.machine import machine

PACKAGE = Path(__file__).parent.parent


def shipped(name: str) -> Path:
    """A file of the repository's top level, which a wheel carries inside the package."""
    return (PACKAGE / "top" if (PACKAGE / "top").exists() else PACKAGE.parent.parent) / name


def profile_cores() -> int | str:
    """Snakemake's `--cores`, where the command line has none."""
    with suppress(DidascaliaError, OSError):  # the workflow reads the file too, and says it plainly
        return machine().cores or "all"
    return "all"
