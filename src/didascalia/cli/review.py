"""`didascalia review`: accept or correct machine translations, or a model's captions."""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.cli.caption import MODEL_HELP, TRANSLATOR_HELP
from didascalia.utils.errors import DidascaliaError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare what is reviewed, and the page's port or a sheet."""
    parser.add_argument(
        "--language",
        metavar="L",
        help="which of a study's translations; or, with PHOTOS, translate English captions into L",
    )
    add = parser.add_argument_group("a study's translations").add_argument
    add("--study", metavar="NAME", help="default: the one that params.yaml picks")
    add("--encoding", help="of a CSV sheet to import, such as cp1251")
    add = parser.add_argument_group("a model's captions").add_argument
    add("images", nargs="*", type=Path, metavar="PHOTOS", help="images or folders")
    add("--model", help=MODEL_HELP)
    add("--translator", metavar="MODEL", help=TRANSLATOR_HELP)
    add("--output", type=Path, metavar="FILE", help="the .csv, .xlsx or .jsonl table of captions")
    add("--device", help="auto, cpu, cuda or cuda:N")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--port", type=int, default=8731, help="of the page, on 127.0.0.1 (default: %(default)s)")
    add("--export", type=Path, metavar="FILE", help="write translations to an .xlsx or .csv sheet")
    add("--import", dest="sheet", type=Path, metavar="FILE", help="take such a sheet back")


def run(arguments: Namespace) -> None:
    """Serve the review page, or export or import a sheet."""
    of_model = [arguments.images, arguments.output, arguments.model, arguments.translator]
    of_study = [arguments.study, arguments.export, arguments.sheet]
    if not any(of_model):
        _review_translations(arguments)
    elif arguments.images and arguments.output and not any(of_study):
        _review_captions(arguments)
    else:
        raise DidascaliaError(
            "For a model's captions, give PHOTOS and --output FILE, and no study or sheet. "
            "For a study's translations, give no PHOTOS, --output, --model or --translator."
        )


def _review_translations(arguments: Namespace) -> None:
    from didascalia.cli.workflow import list_outputs
    from didascalia.collection.loopback import serve
    from didascalia.collection.review.exchange import export_sheet, import_sheet
    from didascalia.collection.review.server import create_app
    from didascalia.collection.review.translations import TranslationReview

    outputs = list_outputs(arguments.study)
    session = TranslationReview(
        arguments.study, arguments.language, outputs.translations, outputs.translators
    )
    if arguments.export:
        print(export_sheet(session, arguments.export))
    elif arguments.sheet:
        print(import_sheet(session, arguments.sheet, arguments.encoding))
    elif not session.items:
        print(f"People wrote or validated all of the {session.language} captions already.")
    else:
        serve(create_app(session), arguments.port, session.path)
    for note in session.decisions.notes():
        print(f"warning: {note}")


def _review_captions(arguments: Namespace) -> None:
    from didascalia.collection.captioning import Captioning, find_photographs
    from didascalia.collection.loopback import serve
    from didascalia.collection.review.captions import CaptionReview
    from didascalia.collection.review.server import create_app
    from didascalia.collection.table import CaptionTable
    from didascalia.models.batches import load_models

    paths = find_photographs(arguments.images)
    places = [arguments.model] if arguments.model else []
    models = load_models(places, arguments.device, arguments.language, arguments.translator)
    captioning = Captioning(models)
    (language,) = captioning.languages
    with CaptionTable(arguments.output) as table:
        session = CaptionReview(table, language, captioning.fill(table, paths))
        captioning.warn()
        if not session.items:
            raise DidascaliaError("None of those photographs could be captioned.")
        serve(create_app(session), arguments.port, session.path)
    folder = os.path.commonpath([path.absolute().parent for path in paths])
    added = {"captions": str(arguments.output.absolute()), "images": folder}
    print(
        f"\n{session.progress()['train'][0]:,} captions are checked. To train on them, put this "
        "in the study in params.yaml, and run `snakemake`:\n"
        f"    languages:\n      {language}:\n        added: {json.dumps(added, ensure_ascii=False)}"
    )
