"""The `didascalia` command: one module per subcommand, imported only when it is asked for."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from didascalia.errors import exit_status

# Each module has `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "init": "make a project for your own photographs or language",
    "check": "say what a captions file holds and what is wrong with it",
    "review": "accept or correct machine translations, or a model's captions",
    "sentences": "export the sentences that a language needs, to translate them elsewhere",
    "rate": "mark captions right or wrong, without knowing which system wrote them",
    "caption": "caption photographs, with your model or an untrained one",
    "share": "copy a model for other people, without its training captions",
    "score": "score captions against references",
    "report": "render a results folder's prose, tables and plots from its data",
    "compare": "compare results folders, git revisions or DVC experiments",
    "lock": "settle what `auto`, `latest` and models' names stand for, in params.lock",
    "verify": "compute a study again, and check its bytes against the recorded digests",
    "prune": "list or remove outputs that the settings no longer lead to",
    "plan": "write the keys that dvc.yaml's stages depend on",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand that `argv` names, and give the exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # captions in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    parser = argparse.ArgumentParser(
        prog="didascalia",
        description="An image captioner in any language, from little data and little compute. "
        "Studies run with `snakemake` or `dvc repro`; these commands do the rest.",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:
            command = import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("didascalia").setLevel(logging.INFO)
    return exit_status(lambda: arguments.run(arguments))


def program() -> int:
    """`main` in a process of its own, which need not hunt for garbage among torch's modules."""
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # or torch's threads crawl on a busy machine
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()
    return status
