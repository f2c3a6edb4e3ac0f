"""`didascalia review`: accept or correct machine translations, or a model's captions."""

import json
import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from didascalia.utils.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.cli.review_page.session import ReviewSession


def add_arguments(parser: ArgumentParser) -> None:
    """Declare what is reviewed, and the page's port or a sheet."""
    add = parser.add_argument_group("a study's translations").add_argument
    add("--study", metavar="NAME", help="default: the one that params.yaml picks")
    add("--language", metavar="L", help="needed if the study translates into several")
    add("--encoding", help="of a CSV sheet to import, such as cp1251")
    add = parser.add_argument_group("a model's captions").add_argument
    add("images", nargs="*", type=Path, metavar="PHOTOS", help="images or folders")
    add("--model", type=Path, metavar="DIR", help="results/STUDY/models/LANGUAGE")
    add("--output", type=Path, metavar="FILE", help="the .csv, .xlsx or .jsonl table of captions")
    add("--device", help="auto, cpu, cuda or cuda:N")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--port", type=int, default=8731, help="of the page, on 127.0.0.1 (default: %(default)s)")
    add("--export", type=Path, metavar="FILE", help="write translations to an .xlsx or .csv sheet")
    add("--import", dest="sheet", type=Path, metavar="FILE", help="take such a sheet back")


def run(arguments: Namespace) -> None:
    """Serve the review page, or export or import a sheet."""
    of_model = [arguments.model, arguments.images, arguments.output]
    of_study = [arguments.study, arguments.language, arguments.export, arguments.sheet]
    if not any(of_model):
        _review_translations(arguments)
    elif all(of_model) and not any(of_study):
        _review_captions(arguments)
    else:
        raise DidascaliaError(
            "For a model's captions, give --model DIR, PHOTOS and --output FILE, and no study, "
            "language or sheet. For a study's translations, give none of those three."
        )


def _review_translations(arguments: Namespace) -> None:
    from didascalia.cli.review_page.sheets import export_sheet, import_sheet
    from didascalia.cli.review_page.translations import TranslationReview

    session = TranslationReview(arguments.study, arguments.language)
    if arguments.export:
        print(export_sheet(session, arguments.export))
    elif arguments.sheet:
        print(import_sheet(session, arguments.sheet, arguments.encoding))
    elif not session.items:
        print(f"People wrote or validated all of the {session.language} captions already.")
    else:
        _serve(session, arguments.port)
    for note in session.decisions.notes():
        print(f"warning: {note}")


def _review_captions(arguments: Namespace) -> None:
    from didascalia.cli.captioning import Captioning, find_photographs
    from didascalia.cli.review_page.model_captions import CaptionReview
    from didascalia.data.captioned.table import CaptionTable

    paths = find_photographs(arguments.images)
    captioning = Captioning([arguments.model], arguments.device)
    (language,) = captioning.languages
    with CaptionTable(arguments.output) as table:
        session = CaptionReview(table, language, captioning.fill(table, paths))
        captioning.warn()
        if not session.items:
            raise DidascaliaError("None of those photographs could be captioned.")
        _serve(session, arguments.port)
    folder = os.path.commonpath([path.absolute().parent for path in paths])
    added = {"captions": str(arguments.output.absolute()), "images": folder}
    print(
        f"\n{session.progress()['train'][0]:,} captions are checked. To train on them, put this "
        "in the study in params.yaml, and run `snakemake`:\n"
        f"    languages:\n      {language}:\n        added: {json.dumps(added, ensure_ascii=False)}"
    )


def _serve(session: "ReviewSession", port: int) -> None:
    from didascalia.cli.review_page.server import open_server

    server = open_server(session, port)
    with server, suppress(KeyboardInterrupt):
        print(f"Open http://127.0.0.1:{server.port}/", flush=True)
        print(f"Each decision is saved in {session.path}. Ctrl-C stops.", flush=True)
        server.serve_forever()
