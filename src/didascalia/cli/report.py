"""`didascalia report`: render a results folder's prose, tables and plots from its data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.errors import DidascaliaError
from didascalia.storage.files import write_bytes


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the folder, and where the files go."""
    parser.add_argument(
        "results", type=Path, metavar="RESULTS", help="a folder such as results/demo"
    )
    parser.add_argument("--output", type=Path, metavar="DIR", help="a new folder; default: RESULTS")


def run(arguments: Namespace) -> None:
    """No job runs, and nothing outside the folder is read."""
    from didascalia.pipeline.publish import render_again, rendered_from
    from didascalia.report.findings.study import FINDINGS

    results, output = arguments.results, arguments.output
    if output and output.exists():
        raise DidascaliaError(f"{output} exists already. Choose a new folder.")
    if output:
        for name, content in rendered_from(results).items():
            write_bytes(output / name, content)
    elif (results / FINDINGS).exists():
        render_again(results)
    else:
        raise DidascaliaError(
            f"{results} has no {FINDINGS}, so only its models' tables and plots can be rendered. "
            "Give --output DIR for those, or run `snakemake` for the whole report."
        )
    print(f"The report is in {output or results}/")
