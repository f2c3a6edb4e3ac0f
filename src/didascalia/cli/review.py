"""`didascalia review`: accept or correct machine translations, or a model's captions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.cli.caption import MODEL_HELP, PLUGINS_HELP, SIDECAR, TRANSLATOR_HELP
from didascalia.errors import DidascaliaError

OF_A_MODEL = ("images", "output", "model", "translator", "sidecar")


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
    add("--allow-plugins", action="store_true", help=PLUGINS_HELP)
    add("--output", type=Path, metavar="FILE", help="the .csv, .xlsx or .jsonl table of captions")
    add("--sidecar", **SIDECAR)
    add("--device", help="auto, cpu, cuda or cuda:N")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--port", type=int, default=8731, help="of the page, on 127.0.0.1 (default: %(default)s)")
    add(
        "--export",
        type=Path,
        metavar="FILE",
        help="write an .xlsx or .csv sheet of translations, or an .html contact sheet",
    )
    add("--import", dest="sheet", type=Path, metavar="FILE", help="take such a sheet back")


def run(arguments: Namespace) -> None:
    """Serve the review page, or export or import a sheet."""
    of_model = (getattr(arguments, name) for name in OF_A_MODEL)
    has_sheet = arguments.sheet or (arguments.export and not _is_page(arguments.export))
    if not any(of_model):
        _review_translations(arguments)
    elif arguments.images and arguments.output and not (arguments.study or has_sheet):
        _review_captions(arguments)
    else:
        raise DidascaliaError(
            "For a model's captions, give PHOTOS and --output FILE, and no study or sheet. "
            "For a study's translations, give no PHOTOS, --output, --model or --translator."
        )


def _is_page(export: Path | None) -> bool:
    return export is not None and export.suffix.lower() == ".html"


def _review_translations(arguments: Namespace) -> None:
    from didascalia.collection.page.contact_sheet import save_contact_sheet
    from didascalia.collection.page.loopback import serve
    from didascalia.collection.page.server import create_app
    from didascalia.collection.review.sheet import export_sheet, import_sheet
    from didascalia.collection.review.translations import TranslationReview
    from didascalia.pipeline.listing import list_outputs

    outputs = list_outputs(arguments.study)
    session = TranslationReview(
        arguments.study, arguments.language, outputs.translations, outputs.translators
    )
    if _is_page(arguments.export):
        print(save_contact_sheet(session, arguments.export))
    elif arguments.export:
        print(export_sheet(session, arguments.export))
    elif arguments.sheet:
        print(import_sheet(session, arguments.sheet, arguments.encoding))
    elif not session.items:
        print(f"People wrote or validated all of the {session.language} captions already.")
    else:
        serve(create_app(session), arguments.port, session.path)
    for note in session.reviews.notes():
        print(f"warning: {note}")


def _review_captions(arguments: Namespace) -> None:
    from didascalia.collection.captioning import Captioning, find_photographs
    from didascalia.collection.keeper import SidecarKeeper
    from didascalia.collection.page.contact_sheet import save_contact_sheet
    from didascalia.collection.page.loopback import serve
    from didascalia.collection.page.server import create_app
    from didascalia.collection.review.captions import CaptionReview
    from didascalia.models.captioner import load_models

    paths = find_photographs(arguments.images)
    places = [arguments.model] if arguments.model else []
    models = load_models(
        places, arguments.device, arguments.language, arguments.translator, arguments.allow_plugins
    )
    captioning = Captioning(models)
    (language,) = captioning.languages
    with captioning.open_table(arguments.output) as table:
        located = captioning.fill(table, paths)
        sidecars = SidecarKeeper(table, arguments.sidecar, lambda error: table.warn(str(error)))
        sidecars.update(located)
        session = CaptionReview(table, language, located, sidecars, bool(models[0].confidence))
        captioning.warn()
        if not session.items:
            raise DidascaliaError("None of those photographs could be captioned.")
        if arguments.export:
            print(save_contact_sheet(session, arguments.export))
            return
        with session.saving():
            serve(create_app(session), arguments.port, session.path)
    if advice := session.how_to_train():
        print(f"\n{advice}")
