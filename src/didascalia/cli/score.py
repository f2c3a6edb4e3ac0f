"""`didascalia score`: score any system's captions."""

import json
import sys
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.cli.layout import add_layout_arguments, read_layout

METEOR_LABELS = {"meteor": "METEOR (English mode)", "meteor_own": "METEOR ({language})"}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the two files and their language."""
    add = parser.add_argument
    add("--references", type=Path, required=True, metavar="FILE", help="any captions file")
    add("--candidates", type=Path, required=True, metavar="FILE", help="COCO results")
    add("--language", default="en", metavar="L", help="the captions' language (default: en)")
    add("--no-meteor", action="store_true", help="save the ten seconds that METEOR takes to start")
    add("--json", action="store_true", help="print JSON")
    add_layout_arguments(parser)


def run(arguments: Namespace) -> None:
    """Print each metric, with its interval where it has one."""
    from didascalia.evaluation.api import score
    from didascalia.evaluation.metrics import bleu, labels

    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", UserWarning)
        files = arguments.references, arguments.candidates
        layout = read_layout(arguments).model_dump()
        result = score(*files, arguments.language, meteor=not arguments.no_meteor, layout=layout)
    for doubt in doubts:
        print(f"warning: {doubt.message}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(result, indent=2))
        return
    # METEOR stands after BLEU, as in the literature's tables.
    for name, label in (bleu.LABELS | METEOR_LABELS | labels()).items():
        if result[name] is not None:
            bounds = result["intervals"].get(name)
            interval = "  95% interval {:.1f} to {:.1f}".format(*bounds) if bounds else ""
            print(f"{label.format(language=arguments.language):<22}{result[name]:7.2f}{interval}")
    print(f"{result['images']:,} images\n{result['signature']}")
