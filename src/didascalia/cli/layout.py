"""The flags that settle an ambiguous captions file, which `check` and `init` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.data.readers.model import Layout
from didascalia.settings.schema import validate


def add_layout_arguments(parser: ArgumentParser) -> None:
    """Declare a flag for each setting of `Layout`."""
    add = parser.add_argument_group("if the captions file is ambiguous").add_argument
    add("--encoding", help="such as cp1251; by default it is detected")
    add("--separator", help="one character, or `tab`")
    add("--image-column", metavar="COLUMN", help="its name, dotted path or number from 1")
    add("--caption-column", metavar="COLUMN", help="likewise")
    add("--sheet", help="the workbook's sheet")


def read_layout(arguments: Namespace) -> Layout:
    """The layout that those flags give."""
    given = {name: getattr(arguments, name) for name in Layout.model_fields}
    return validate(Layout, given, Path("the command line"))
