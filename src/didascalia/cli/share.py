"""`didascalia share`: copy a model for other people."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the model, the copy, and whether the training captions go along."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a folder such as results/own/models/en")
    add("folder", type=Path, metavar="DIR", help="a new folder for the copy")
    add("--with-captions", action="store_true", help="keep the training captions that it consults")


def run(arguments: Namespace) -> None:
    """Write the copy, and say how to upload it."""
    from didascalia.models.sharing import share

    share(arguments.model, arguments.folder, arguments.with_captions)
    how = "with any" if arguments.with_captions else "without the"
    print(f"Wrote {arguments.folder}, {how} training captions. To publish it:")
    print(f"  hf upload OWNER/NAME {shlex.quote(str(arguments.folder))}")
