"""`didascalia caption`: caption photographs with trained models."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from didascalia.utils.errors import DidascaliaError

if TYPE_CHECKING:
    from didascalia.collection.captioning import Captioning
    from didascalia.collection.table import Entry

MODEL_HELP = (
    "a captioner's folder, a vision-language model's name, or a server's address#model; "
    "default: an untrained SmolVLM"
)
TRANSLATOR_HELP = (
    "a Hugging Face model, or a server's address#model; default: Opus-MT, or else NLLB"
)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the photographs, the models, and where the captions go."""
    add = parser.add_argument
    add("images", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    add("--model", action="append", default=[], help=f"{MODEL_HELP}; may be repeated")
    add("--language", metavar="L", help="translate English captions into L")
    add("--translator", metavar="MODEL", help=TRANSLATOR_HELP)
    add("--output", type=Path, metavar="FILE", help="a .csv, .xlsx or .jsonl table to add to")
    add("--sidecar", choices=("txt", "xmp"), help="write a file beside each photograph")
    add("--min-confidence", type=_share, default=0, metavar="X", help="leave less sure ones blank")
    add("--format", choices=("tsv", "json", "coco"), help="to print in; default: path<TAB>caption")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--device", help="auto, cpu, cuda or cuda:N")


def run(arguments: Namespace) -> int:
    """Caption each photograph. A bad one is named, and the rest go on."""
    from didascalia.collection.captioning import Captioning, find_photographs
    from didascalia.collection.table import CaptionTable
    from didascalia.models.batches import load_models

    if arguments.format and (arguments.output or arguments.sidecar):
        raise DidascaliaError("--format is for printing. Leave it out with --output or --sidecar.")
    if len(arguments.model) > 1 and (arguments.format == "coco" or arguments.sidecar == "txt"):
        raise DidascaliaError("That format holds one language. Give one --model, or use --output.")
    paths = find_photographs(arguments.images)
    models = load_models(
        arguments.model, arguments.device, arguments.language, arguments.translator
    )
    captioning = Captioning(models, arguments.min_confidence)
    if arguments.output:
        with CaptionTable(arguments.output) as table:
            names = captioning.fill(table, paths)
        for path in _with_sidecars(captioning, [*names], arguments.sidecar):
            found = {code: table.get(names[path], code) for code in captioning.languages}
            _write_sidecar(captioning, path, arguments.sidecar, found)
    elif arguments.sidecar:
        _caption_into_sidecars(captioning, paths, arguments.sidecar)
    else:
        _print(captioning, paths, arguments.format or "tsv")
    if arguments.output or arguments.sidecar:
        done, place = captioning.counts["captioned"], arguments.output or "their sidecars"
        print(f"Captioned {done:,} new photographs of {len(paths):,}, in {place}.")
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
    return {path: each if uses[each] == 1 else path.as_posix() for path, each in ids.items()}


def _with_sidecars(captioning: "Captioning", paths: list[Path], kind: str | None) -> Iterator[Path]:
    """Those of `paths` that can have a sidecar of their own."""
    stems = Counter(path.with_suffix("") for path in set(paths)) if kind == "txt" else Counter()
    for path in paths if kind else ():
        if stems[path.with_suffix("")] > 1:
            problem = f"{path} would share {path.stem}.txt with another photograph. Rename one."
            captioning.fail(DidascaliaError(problem))
        else:
            yield path


def _caption_into_sidecars(captioning: "Captioning", paths: list[Path], kind: str) -> None:
    from didascalia.collection.sidecars import KINDS

    captioning.refuse_a_repeated_language()
    new = []
    for path in _with_sidecars(captioning, paths, kind):
        try:
            if not all(map(KINDS[kind](path).has, captioning.languages)):
                new.append(path)
        except (DidascaliaError, OSError) as error:
            captioning.fail(error)
    for batch in captioning.batches(new):
        for path, entries in batch:
            found = dict(zip(captioning.languages, entries, strict=True))
            _write_sidecar(captioning, path, kind, found)


def _write_sidecar(
    captioning: "Captioning", path: Path, kind: str, found: "Mapping[str, Entry | None]"
) -> None:
    from didascalia.collection.sidecars import KINDS

    try:
        if entries := {code: entry for code, entry in found.items() if entry and entry.text}:
            KINDS[kind](path).write(entries)
    except (DidascaliaError, OSError) as error:
        captioning.fail(error)
