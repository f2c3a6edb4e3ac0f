"""`didascalia compare`: two sets of results side by side."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the two sides."""
    parser.add_argument("first", metavar="A", help="a results folder or a git revision")
    parser.add_argument("second", metavar="B", help="likewise")
    parser.add_argument(
        "--study",
        metavar="NAME",
        help="for a revision; default: the other side's, or params.yaml's",
    )


def run(arguments: Namespace) -> None:
    """Print the differences in scores and in settings."""
    from pathlib import Path

    from didascalia.evaluation.report.comparison import compare, open_results

    sides = arguments.first, arguments.second
    folders = [Path(side).resolve() for side in sides if Path(side).is_dir()]
    study = arguments.study or next((f.name for f in folders if f.parent.name == "results"), None)
    print(compare(*(open_results(side, study) for side in sides)))
