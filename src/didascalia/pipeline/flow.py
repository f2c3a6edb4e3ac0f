"""Where the workflow's files are. Every project's Snakefile imports this."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent


def shipped(name: str) -> Path:
    """A file of the repository's top level, which a wheel carries inside the package."""
    return (PACKAGE / "top" if (PACKAGE / "top").exists() else PACKAGE.parent.parent) / name
