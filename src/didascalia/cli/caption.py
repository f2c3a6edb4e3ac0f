"""`didascalia caption`: caption photographs with a trained model."""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from didascalia.utils.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.models.captioner import Captioner, RatedCaption
    from didascalia.models.drafts import Drafter

DRAFTER = "HuggingFaceTB/SmolVLM-256M-Instruct"
# Of photographs like the training ones, one in twenty counts as unfamiliar.
MANY_UNFAMILIAR, FEWEST_UNFAMILIAR = 0.2, 3


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the photographs, the model and the output's format."""
    add = parser.add_argument
    add("images", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    add(
        "--model",
        type=Path,
        required=True,
        metavar="DIR",
        help=f"results/STUDY/models/LANGUAGE, or for English drafts {DRAFTER}",
    )
    add(
        "--format", choices=("tsv", "json", "coco"), default="tsv", help="default: path<TAB>caption"
    )
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--device", help="auto, cpu, cuda or cuda:N")


def run(arguments: Namespace) -> int:
    """Print a caption for each photograph. A bad one is named, and the rest go on."""
    from didascalia.utils.images import BadImageError

    paths = list(_expanded(arguments.images))
    model, rated = _open(arguments.model, arguments.device), []
    for path in paths:
        try:
            (result,) = model.caption_with_confidence([path])
        except BadImageError as error:
            print(f"error: {error}", file=sys.stderr)
            continue
        rated.append((path, result))
        if arguments.format == "tsv":
            print(re.sub(r"[\t\r\n]", " ", str(path)), result.caption, sep="\t", flush=True)
    if arguments.format == "json":
        rows = [
            {"path": str(path), "caption": each.caption, "confidence": each.confidence}
            for path, each in rated
        ]
        print(json.dumps(rows, indent=2, ensure_ascii=False))
    elif arguments.format == "coco":
        ids = _coco_ids(paths)
        rows = [{"image_id": ids[path], "caption": each.caption} for path, each in rated]
        print(json.dumps(rows, indent=2, ensure_ascii=False))
    for warning in _warnings([each for _, each in rated]):
        print(f"warning: {warning}", file=sys.stderr)
    return int(len(rated) < len(paths))


def _open(model: Path, device: str | None) -> "Captioner | Drafter":
    from didascalia.models.captioner import Captioner
    from didascalia.models.drafts import Drafter

    is_hub_name = len(model.parts) == 2 and not model.parent.exists()
    if is_hub_name or (model / "config.json").exists():
        return Drafter(str(model), device)
    return Captioner.load(model, device)


def _warnings(rated: "list[RatedCaption]") -> Iterator[str]:
    unfamiliar = sum(each.is_unfamiliar for each in rated)
    if unfamiliar >= max(FEWEST_UNFAMILIAR, MANY_UNFAMILIAR * len(rated)):
        yield (
            f"{unfamiliar:,} of the {len(rated):,} photographs are unlike those that this model "
            "learnt from, so expect wrong captions. Train on photographs like these."
        )
    if cut := sum(each.is_cut for each in rated):
        yield f"{cut:,} captions were cut short. Raise the recipe's `search.max_length`."


def _expanded(given: list[Path]) -> Iterator[Path]:
    from didascalia.utils.images import scan_images

    for path in given:
        if not path.is_dir():
            yield path
            continue
        names, notes = scan_images(path)
        for note in notes:
            print(f"note: {note}", file=sys.stderr)
        if not names:
            raise DidascaliaError(f"{path} holds no images. Name a folder of photographs.")
        yield from (path / name for name in names)


def _coco_ids(paths: list[Path]) -> dict[Path, int | str]:
    """COCO's number where a name holds one, or else the name; and the path where those clash."""
    ids: dict[Path, int | str] = {}
    for path in paths:
        numbered = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", path.stem)
        ids[path] = int(numbered[1]) if numbered else path.name
    uses = Counter(ids.values())
    return {path: each if uses[each] == 1 else path.as_posix() for path, each in ids.items()}
