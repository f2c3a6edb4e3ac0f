"""`didascalia compare`: the results of several runs side by side."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the runs."""
    add = parser.add_argument
    add("first", metavar="A", help="a results folder, git revision, DVC experiment or `workspace`")
    add("others", metavar="B", nargs="+", help="likewise; each is tested against A")
    add("--study", metavar="NAME", help="for a revision; default: a folder's, or params.yaml's")


def run(arguments: Namespace) -> None:
    """Print the differences in scores and in settings."""
    from didascalia.report.comparison import compare
    from didascalia.report.runs import open_results

    runs = [arguments.first, *arguments.others]
    folders = [Path(name).resolve() for name in runs if Path(name).is_dir()]
    study = arguments.study or next((f.name for f in folders if f.parent.name == "results"), None)
    print(compare([(name, open_results(name, study)) for name in runs]))
