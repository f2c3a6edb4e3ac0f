"""`didascalia check`: say what a captions file holds, and what is wrong with it."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.cli.layout import add_layout_arguments, read_layout


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the captions file and the folder of photographs."""
    add = parser.add_argument
    add("captions", type=Path, metavar="CAPTIONS", help="a file, or a folder that has them")
    add("--images", type=Path, metavar="DIR", help="check the photographs too")
    add("--list", action="store_true", help="print only the pairs, as image<TAB>caption")
    add("--language", metavar="L", help="the one to read, in a file that has several")
    add_layout_arguments(parser)


def run(arguments: Namespace) -> int:
    """Describe the file. The status is 1 if it has a problem."""
    from didascalia.data.readers import read_pairs
    from didascalia.data.readers.collection import Collection
    from didascalia.data.readers.inspection import describe, faults, remarks

    captions, layout, language = arguments.captions, read_layout(arguments), arguments.language
    folder = arguments.images or (captions if captions.is_dir() else None)
    collection = Collection.read(captions, folder, layout, language) if folder else None
    reading = collection.reading if collection else read_pairs(captions, layout, language)
    reading.check_language("Correct --language, or choose another --caption-column.")
    if arguments.list:
        for note in reading.notes:
            print(f"note: {note}", file=sys.stderr)
        for pair in (collection or reading).pairs:
            print(pair.image, pair.text, sep="\t")
        return 0
    print(describe(reading))
    problems = list(faults(reading, collection))
    for kind, lines in (("note", remarks(reading, collection)), ("problem", problems)):
        for line in lines:
            print(f"{kind}: {line}")
    if not problems:
        print(
            "No problems." if collection else "No problems. To check the photographs, add --images."
        )
    return int(bool(problems))
