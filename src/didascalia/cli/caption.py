"""`didascalia caption`: caption photographs with a trained model."""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from didascalia.utils.errors import DidascaliaError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the photographs, the model and the output's format."""
    add = parser.add_argument
    add("images", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    add("--model", type=Path, required=True, metavar="DIR", help="results/STUDY/models/LANGUAGE")
    add(
        "--format", choices=("tsv", "json", "coco"), default="tsv", help="default: path<TAB>caption"
    )
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--device", help="auto, cpu, cuda or cuda:N")


def run(arguments: Namespace) -> int:
    """Print a caption for each photograph. A bad one is named, and the rest go on."""
    from didascalia.models.captioner import Captioner
    from didascalia.utils.images import BadImageError

    paths = list(_expanded(arguments.images))
    captioner, rows, failed = Captioner.load(arguments.model, arguments.device), [], False
    for path in paths:
        try:
            (caption,) = captioner.caption([path])
        except BadImageError as error:
            print(f"error: {error}", file=sys.stderr)
            failed = True
            continue
        if arguments.format == "tsv":
            print(re.sub(r"[\t\r\n]", " ", str(path)), caption, sep="\t", flush=True)
        name = {"image_id": _coco_id(path)} if arguments.format == "coco" else {"path": str(path)}
        rows.append(name | {"caption": caption})
    if arguments.format != "tsv":
        print(json.dumps(rows, indent=2, ensure_ascii=False))
    return int(failed)


def _expanded(given: list[Path]) -> Iterator[Path]:
    from didascalia.utils.images import find_images

    for path in given:
        if not (found := find_images(path) if path.is_dir() else [path]):
            raise DidascaliaError(f"{path} holds no images. Name a folder of photographs.")
        yield from found


def _coco_id(path: Path) -> int | str:
    """COCO's number where the name holds one, and otherwise the name, which `score` takes too."""
    numbered = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", path.stem)
    return int(numbered[1]) if numbered else path.name
