"""`didascalia lock`: write params.lock without running the study, or settle entries afresh."""

from argparse import ArgumentParser, Namespace

from didascalia.errors import DidascaliaError, some
from didascalia.pipeline.listing import list_outputs
from didascalia.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the study, and what to update."""
    parser.add_argument("--study", metavar="NAME", help="default: the one that params.yaml picks")
    parser.add_argument(
        "--update",
        nargs="*",
        metavar="WORD",
        help="settle afresh the entries whose names contain a WORD, or all of them",
    )


def run(arguments: Namespace) -> None:
    """Print the study's entries, and mark those that have changed."""
    words = [] if arguments.update is None else arguments.update or [""]
    lock = list_outputs(arguments.study, save_lock=True, update=words).lock
    for name, value in sorted(lock.entries.items()):
        before = lock.before.get(name)
        change = "" if before == value else " (new)" if before is None else f" (was {before})"
        print(f"{name}: {'not on this machine' if value is None else value}{change}")
    for warning in lock.warnings:
        log.warning(f"warning: {warning}")
    names = " ".join([*lock.before, *lock.entries])
    if unknown := [word for word in words if word not in names]:
        raise DidascaliaError(f"No entry's name contains {some(unknown)}. Choose from those above.")
