"""`didascalia caption`: caption photographs with trained models."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from didascalia.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.collection.captioning import Captioning

MODEL_HELP = (
    "a captioner or a vision-language model, by folder or Hugging Face name, "
    "or a server's address#model; default: an untrained SmolVLM"
)
TRANSLATOR_HELP = (
    "a Hugging Face model, a server's address#model, or `azure`; default: Opus-MT, or else NLLB"
)
PLUGINS_HELP = "import the plug-ins that a model's folder names"
SIDECAR: dict[str, Any] = {
    "choices": ("txt", "xmp"),
    "action": "append",
    "default": [],
    "help": "write a file beside each photograph; may be given twice",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the photographs, the models, and where the captions go."""
    add = parser.add_argument
    add("images", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    add("--model", action="append", default=[], help=f"{MODEL_HELP}; may be repeated")
    add("--language", metavar="L", help="translate English captions into L")
    add("--translator", metavar="MODEL", help=TRANSLATOR_HELP)
    add("--allow-plugins", action="store_true", help=PLUGINS_HELP)
    add("--output", type=Path, metavar="FILE", help="a .csv, .xlsx or .jsonl table to add to")
    add("--redo", action="store_true", help="caption the table's untouched rows again")
    add("--sidecar", **SIDECAR)
    add("--min-confidence", type=_share, default=0, metavar="X", help="leave less sure ones blank")
    add("--format", choices=("tsv", "json", "coco"), help="to print in; default: path<TAB>caption")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--device", help="auto, cpu, cuda or cuda:N")


def run(arguments: Namespace) -> int:
    """Caption each photograph. A bad one is named, and the rest go on."""
    from didascalia.collection.captioning import Captioning, find_photographs
    from didascalia.collection.keeper import SidecarKeeper
    from didascalia.models.captioner import load_models

    if arguments.format and (arguments.output or arguments.sidecar):
        raise DidascaliaError("--format is for printing. Leave it out with --output or --sidecar.")
    if len(arguments.model) > 1 and (arguments.format == "coco" or "txt" in arguments.sidecar):
        raise DidascaliaError("That format holds one language. Give one --model, or use --output.")
    if arguments.redo and not arguments.output:
        raise DidascaliaError("--redo needs --output, whose record knows what a model wrote.")
    paths = find_photographs(arguments.images)
    models = load_models(
        arguments.model,
        arguments.device,
        arguments.language,
        arguments.translator,
        arguments.allow_plugins,
    )
    captioning = Captioning(models, arguments.min_confidence)
    if arguments.output:
        with captioning.open_table(arguments.output) as table:
            located = captioning.fill(table, paths, arguments.redo)
            SidecarKeeper(table, arguments.sidecar, captioning.fail).update(located)
    elif arguments.sidecar:
        captioning.fill_sidecars(paths, arguments.sidecar)
    else:
        _print(captioning, paths, arguments.format or "tsv")
    if arguments.output or arguments.sidecar:
        redone, place = captioning.counts["redone"], arguments.output or "their sidecars"
        new = captioning.counts["captioned"] - redone
        again = f", and {redone:,} again" if redone else ""
        print(f"Captioned {new:,} new photographs of {len(paths):,}{again}, in {place}.")
    captioning.warn()
    return int(captioning.counts["failed"] > 0)


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+|0|1(\.0*)?", text):
        raise ArgumentTypeError("give a number from 0 to 1, such as 0.3")
    return float(text)


def _print(captioning: "Captioning", paths: list[Path], form: str) -> None:
    rows: list[dict[str, object]] = []
    ids, languages = _coco_ids(paths), captioning.languages
    for batch in captioning.batches(paths):
        for path, entries in batch:
            if form == "tsv":
                name = re.sub(r"[\t\r\n]", " ", str(path))
                print(name, *(entry.text for entry in entries), sep="\t", flush=True)
            elif form == "coco":
                rows.append({"image_id": ids[path], "caption": entries[0].text})
            else:
                for language, entry in zip(languages, entries, strict=True):
                    row = {"path": str(path), "caption": entry.text, "confidence": entry.confidence}
                    rows.append(row | ({"language": language} if len(languages) > 1 else {}))
    if form != "tsv":
        print(json.dumps(rows, indent=2, ensure_ascii=False))


def _coco_ids(paths: list[Path]) -> dict[Path, int | str]:
    """COCO's number where a name holds one, or else the name; and the path where those clash."""
    ids: dict[Path, int | str] = {}
    for path in paths:
        numbered = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", path.stem)
        ids[path] = int(numbered[1]) if numbered else path.name
    uses = Counter(ids.values())
    return {path: key if uses[key] == 1 else path.as_posix() for path, key in ids.items()}
