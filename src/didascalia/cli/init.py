"""`didascalia init`: make a project."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.cli.layout import add_layout_arguments, read_layout


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the project's folder, its data and its languages."""
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="where the project goes")
    add("--captions", type=Path, metavar="FILE", help="your captions; by default Flickr8k is used")
    add("--images", type=Path, metavar="DIR", help="your photographs; default: beside the captions")
    add("--languages", metavar="en,it", help="to caption in; default: that of the captions")
    add("--source-language", default="en", metavar="L", help="that of your captions (default: en)")
    add("--study", choices=("coco", "flickr8k", "demo"), help="the built-in data to start from")
    add("--borrow", choices=("flickr8k", "coco"), help="public pairs to train on, beside your own")
    add_layout_arguments(parser)


def run(arguments: Namespace) -> None:
    """Write the project, and say what to run next."""
    from didascalia.cli import project
    from didascalia.utils.errors import DidascaliaError

    folder, captions = arguments.folder, arguments.captions
    if (arguments.images and not captions) or (arguments.study and captions):
        raise DidascaliaError("Give --captions with --images for your own data, or else --study.")
    project.refuse_to_overwrite(folder)
    if captions:
        images = arguments.images or (captions if captions.is_dir() else captions.parent)
        start = project.own_data(
            folder, captions, images, read_layout(arguments), arguments.source_language
        )
    else:
        start = project.built_in(arguments.study or ("flickr8k" if arguments.languages else "demo"))
    languages = (arguments.languages or start.language).replace(",", " ").split()
    for line in project.create(folder, start, list(dict.fromkeys(languages)), arguments.borrow):
        print(line)
    print(
        f"\nThe settings are in params.yaml. Now run:\n  cd {shlex.quote(str(folder))}\n  snakemake"
    )
