"""`didascalia init`: make a project."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.cli.layout import add_layout_arguments, read_layout
from didascalia.errors import DidascaliaError

RECIPES = ("tuned", "aligned", "frugal", "paper")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the project's folder, its data and its languages."""
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="where the project goes")
    add("--captions", type=Path, metavar="FILE", help="your captions; by default Flickr8k is used")
    add("--images", type=Path, metavar="DIR", help="your photographs; default: beside the captions")
    add("--languages", metavar="en,it", help="to caption in; default: that of the captions")
    add("--source-language", default="en", metavar="L", help="that of your captions (default: en)")
    add("--translator", metavar="MODEL", help="a name or an address; default: Opus-MT, or NLLB")
    add(
        "--study",
        choices=("coco", "flickr8k", "demo", "paper"),
        help="the built-in data to start from; `paper` gives the published studies as they are",
    )
    add(
        "--experiment",
        action="store_true",
        help="the paper's grid: several sizes, with and without skip-gram, and three seeds",
    )
    add("--borrow", choices=("flickr8k", "coco"), help="public pairs to train on, beside your own")
    add(
        "--recipe",
        choices=RECIPES,
        help="default: those that suit the data, for dev to choose from",
    )
    add(
        "--duplicates",
        choices=("similar", "identical"),
        default="similar",
        help="which files count as one photograph; `identical` suits a fixed camera",
    )
    add_layout_arguments(parser)


def run(arguments: Namespace) -> None:
    """Write the project, and say what to run next."""
    from didascalia.pipeline.project import create as project

    folder, captions = arguments.folder, arguments.captions
    if (arguments.images and not captions) or (arguments.study and captions):
        raise DidascaliaError("Give --captions with --images for your own data, or else --study.")
    if arguments.experiment and arguments.recipe == "tuned":
        raise DidascaliaError("tuned has no use for skip-gram. Leave out --recipe or --experiment.")
    project.refuse_to_overwrite(folder)
    choices = arguments.borrow, arguments.translator, arguments.recipe, arguments.experiment
    if arguments.study == "paper":
        if arguments.languages or any(choices):
            raise DidascaliaError("Give --study paper alone, and then edit its params.yaml.")
        messages = project.create_published(folder)
    else:
        if captions:
            images = arguments.images or (captions if captions.is_dir() else captions.parent)
            reading = read_layout(arguments), arguments.source_language, arguments.duplicates
            start = project.own_data(folder, captions, images, *reading)
        else:
            usual = "flickr8k" if arguments.languages or arguments.experiment else "demo"
            public = project.whole_set if arguments.experiment else project.built_in
            start = public(arguments.study or usual)
        given = (arguments.languages or start.language).replace(",", " ").split()
        languages = list(dict.fromkeys(given))
        messages = project.create(folder, start, languages, *choices)
    print(*messages, sep="\n")
    print(
        f"\nThe settings are in params.yaml. Now run:\n  cd {shlex.quote(str(folder))}\n  snakemake"
    )
