"""`didascalia score`: score any systems' captions."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from didascalia.cli.layout import add_layout_arguments, read_layout
from didascalia.errors import DidascaliaError, some

if TYPE_CHECKING:
    from didascalia.evaluation.inputs import CaptionSet

METEOR_LABELS = {"meteor": "METEOR (English mode)", "meteor_own": "METEOR ({language})"}
Result = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the files and their language."""
    add = parser.add_argument
    add("--references", type=Path, metavar="FILE", help="any captions file")
    add(
        "--candidates",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        metavar="FILE",
        help="any captions file, or COCO results; several are compared with the first",
    )
    add("--images", type=Path, metavar="DIR", help="add the similarity, which needs no references")
    add("--similarity-model", metavar="NAME", help="another SigLIP to take it with")
    add("--language", default="en", metavar="L", help="the captions' language (default: en)")
    add("--no-meteor", action="store_true", help="save the ten seconds that METEOR takes to start")
    add("--json", action="store_true", help="print JSON")
    add_layout_arguments(parser)


def run(arguments: Namespace) -> None:
    """Print each metric, with its interval where it has one."""
    from didascalia.evaluation.api import read_with_shared_layout, score_systems
    from didascalia.evaluation.inputs import read_references

    if not (arguments.references or arguments.images):
        raise DidascaliaError("Give --references, or --images for the score that needs none.")
    layout, language = read_layout(arguments), arguments.language
    references = arguments.references and read_references(arguments.references, language, layout)
    systems = [read_with_shared_layout(file, layout, language) for file in arguments.candidates]
    results: list[Result] = [{} for _ in systems]
    warnings = [note for system in systems for note in system.notes]
    if references:
        results, warnings = score_systems(references, systems, language, not arguments.no_meteor)
    if arguments.images:
        _add_similarity(results, systems, arguments, warnings)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    names = [*map(str, arguments.candidates)]
    if arguments.json:
        named = [{"candidates": name} | each for name, each in zip(names, results, strict=True)]
        print(json.dumps(named if len(results) > 1 else results[0], indent=2))
        return
    print(_side_by_side(names, results, language) if names[1:] else _alone(results[0], language))
    print(f"{results[0]['images']:,} images\n{results[0].get('signature', '')}".strip())


def _add_similarity(
    results: list[Result], systems: "list[CaptionSet]", arguments: Namespace, warnings: list[str]
) -> None:
    from didascalia.evaluation.inputs import one_each
    from didascalia.evaluation.similarity import photograph_similarities
    from didascalia.images.finding import scan_images
    from didascalia.models.encoders.settings import SIGLIP, similarity_encoder

    files, each = scan_images(arguments.images)[0], []
    for system in systems:
        captions, unknown = one_each(system, files)
        if unknown:
            problem = f"{system.origin} names {some(unknown)}, which {arguments.images} lacks"
            raise DidascaliaError(f"{problem}. Give the folder of those photographs to --images.")
        each.append(captions)
    if not (shared := [name for name in files if all(name in captions for captions in each)]):
        raise DidascaliaError("The candidates' files have no image in common. Score them apart.")
    if len(shared) < max(map(len, each)):
        warnings.append(f"The similarity is of the {len(shared):,} images that all systems share.")
    encoder = similarity_encoder(arguments.similarity_model or SIGLIP)
    for result, captions in zip(results, each, strict=True):
        by_path = {arguments.images / name: captions[name] for name in shared}
        found = photograph_similarities(by_path, arguments.language, encoder)
        result["similarity"] = found.mean().item()
        result.setdefault("images", len(shared))


def _labels(result: Result, language: str) -> dict[str, str]:
    from didascalia.evaluation.metrics import bleu, labels

    # METEOR stands after BLEU, as in the literature's tables.
    every = bleu.LABELS | METEOR_LABELS | labels() | {"similarity": "Similarity"}
    return {
        n: text.format(language=language) for n, text in every.items() if result.get(n) is not None
    }


def _alone(result: Result, language: str) -> str:
    lines = []
    for name, label in _labels(result, language).items():
        bounds = result.get("intervals", {}).get(name)
        interval = "  95% interval {:.1f} to {:.1f}".format(*bounds) if bounds else ""
        lines.append(f"{label:<22}{result[name]:7.2f}{interval}")
    return "\n".join(lines)


def _side_by_side(names: list[str], results: list[Result], language: str) -> str:
    from tabulate import tabulate

    from didascalia.report.render.formats import p_value

    def cell(result: Result, name: str) -> str:
        bounds = result.get("intervals", {}).get(name)
        return f"{result[name]:.1f}" + (" [{:.1f}, {:.1f}]".format(*bounds) if bounds else "")

    labels = _labels(results[0], language)
    rows = [[label, *(cell(each, name) for each in results)] for name, label in labels.items()]
    form = "{value:+.1f} [{low:+.1f}, {high:+.1f}], p {0}"
    for name in results[1].get("difference", ()):
        tests = (each["difference"][name] for each in results[1:])
        gaps = [form.format(p_value(test["p"]), **test) for test in tests]
        rows.append([f"{labels[name]} minus the first", "", *gaps])
    return tabulate(rows, ["", *names], "plain", disable_numparse=True)
