"""`didascalia review`: accept or correct machine translations."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the study, the language, and the page's port or a sheet."""
    parser.add_argument("--study", metavar="NAME", help="default: the one that params.yaml picks")
    parser.add_argument(
        "--language", metavar="L", help="needed if the study translates into several"
    )
    parser.add_argument("--encoding", help="of a CSV sheet to import, such as cp1251")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--port", type=int, default=8731, help="of the page, on 127.0.0.1 (default: %(default)s)")
    add("--export", type=Path, metavar="FILE", help="write an .xlsx or .csv sheet instead")
    add("--import", dest="sheet", type=Path, metavar="FILE", help="take such a sheet back")


def run(arguments: Namespace) -> None:
    """Serve the review page, or export or import a sheet."""
    from didascalia.cli.review_page.server import Server
    from didascalia.cli.review_page.session import ReviewSession
    from didascalia.cli.review_page.sheets import export_sheet, import_sheet

    session = ReviewSession(arguments.study, arguments.language)
    if arguments.export:
        print(export_sheet(session, arguments.export))
    elif arguments.sheet:
        print(import_sheet(session, arguments.sheet, arguments.encoding))
    elif not session.items:
        print(f"People wrote or validated all of the {session.language} captions already.")
    else:
        with Server(session, arguments.port) as server, suppress(KeyboardInterrupt):
            print(f"Open http://127.0.0.1:{server.server_port}/", flush=True)
            print(f"Each decision is saved in {session.decisions.path}. Ctrl-C stops.", flush=True)
            server.serve_forever()
