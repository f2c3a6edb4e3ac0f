"""`didascalia rate`: mark captions right or wrong, without knowing which system wrote them."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from didascalia.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.collection.rating.session import Systems
    from didascalia.data.ratings import Ratings


def add_arguments(parser: ArgumentParser) -> None:
    """Declare whose captions are rated, by whom, and on a page or in a sheet."""
    add = parser.add_argument
    add("--language", metavar="L", help="needed where there are several")
    add("--count", type=_count, default=100, metavar="N", help="of photographs (default: 100)")
    add("--by", choices=("person", "model"), default="person", help="who rates (default: person)")
    add("--encoding", help="of a CSV sheet to import, such as cp1251")
    add = parser.add_argument_group("a study's systems").add_argument
    add("--study", metavar="NAME", help="default: the one that params.yaml picks")
    add("--split", help="dev, test or one of the `test_sets`; default: the tables' split")
    add("--system", action="append", default=[], metavar="NAME", help="default: each recipe's best")
    add = parser.add_argument_group("or files of captions").add_argument
    add("--captions", type=Path, action="append", metavar="FILE", help="one for each system")
    add("--images", type=Path, metavar="DIR", help="their photographs; default: beside each file")
    add("--ratings", type=Path, metavar="FILE", help="where the ratings go, such as ratings.jsonl")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--port", type=int, default=8731, help="of the page, on 127.0.0.1 (default: %(default)s)")
    add("--export", type=Path, metavar="FILE", help="write the captions to an .xlsx or .csv sheet")
    add("--import", dest="sheet", type=Path, metavar="FILE", help="take such a sheet back")


def run(arguments: Namespace) -> None:
    """Serve the page, or export or import a sheet. Then say how many captions are right."""
    from didascalia.collection.page.loopback import serve
    from didascalia.collection.page.server import create_app
    from didascalia.collection.rating.session import RatingSession
    from didascalia.collection.rating.sheet import export_sheet, import_sheet

    has_files = arguments.captions or arguments.images or arguments.ratings
    systems, ratings = _from_files(arguments) if has_files else _from_study(arguments)
    session = RatingSession(systems, ratings, arguments.by, arguments.count)
    if arguments.export:
        print(export_sheet(session, arguments.export))
        return
    if arguments.sheet:
        print(import_sheet(session, arguments.sheet, arguments.encoding))
    elif session.items:
        serve(create_app(session), arguments.port, ratings.path)
    print(f"\n{session.summary()}")
    if not has_files:
        print("Run `snakemake` to bring the ratings into the tables.")


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise ArgumentTypeError("give a whole number, such as 100")
    return int(text)


def _from_files(arguments: Namespace) -> "tuple[Systems, Ratings]":
    from didascalia.collection.rating.systems import of_files
    from didascalia.data.ratings import Ratings

    of_study = arguments.study or arguments.split or arguments.system
    if of_study or not (arguments.captions and arguments.ratings):
        raise DidascaliaError(
            "For files of captions, give --captions and --ratings, and no study, split or system."
        )
    systems = of_files(arguments.captions, arguments.images, arguments.language)
    return systems, Ratings(arguments.ratings)


def _from_study(arguments: Namespace) -> "tuple[Systems, Ratings]":
    from didascalia.collection.rating.systems import of_study
    from didascalia.data.ratings import Ratings
    from didascalia.pipeline.listing import list_outputs
    from didascalia.pipeline.study import load_study

    name, study = load_study(arguments.study)
    languages = list(dict.fromkeys(cell.language for cell in study.cells()))
    if (arguments.language not in languages) if arguments.language else len(languages) > 1:
        raise DidascaliaError(f"Give --language, as one of {', '.join(languages)}.")
    language, split = arguments.language or languages[0], arguments.split or study.score.split
    if split not in (splits := ["dev", "test", *study.test_sets]):
        raise DidascaliaError(f"Give --split as one of {', '.join(splits)}.")
    systems = of_study(study, list_outputs(name).folders, language, split, arguments.system)
    return systems, Ratings.of_study(name, language)
