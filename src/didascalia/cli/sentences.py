"""`didascalia sentences`: export the sentences that a language's cells need translated."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from didascalia.errors import DidascaliaError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the language and the file."""
    add = parser.add_argument
    add("--language", required=True, metavar="L", help="a language of the study's grid")
    add("--output", required=True, type=Path, metavar="FILE", help="a new .csv or .xlsx file")
    add("--study", metavar="NAME", help="default: the one that params.yaml picks")


def run(arguments: Namespace) -> None:
    """Write dev, test and the shards in use, each with its translation if `existing` has one."""
    from didascalia.collection.sheets import write_sheet
    from didascalia.data.corpus.existing import CaptionFile
    from didascalia.data.corpus.parts import cut, shard_name
    from didascalia.pipeline.study import load_study

    study, language, output = load_study(arguments.study)[1], arguments.language, arguments.output
    shards = max((cell.shards for cell in study.cells() if cell.language == language), default=0)
    if not shards or language == study.source.language:
        raise DidascaliaError(
            f"No model of this study learns from translations into `{language}`. "
            "Name another --language, or add this one to the grid in params.yaml."
        )
    parts = cut(study.source.load(), study.corpus, study.training_pairs)
    translations = {}
    if isinstance(existing := study.language(language).existing, CaptionFile):
        originals = [*parts["train"], *parts["dev"], *parts["test"]]
        translations = {caption.id: caption.text for caption in existing.load(language, originals)}
    names = ["dev", "test", *map(shard_name, range(1, shards + 1))]
    rows = [
        {"image": c.image, "caption_id": c.number or c.id.removeprefix(c.image)}
        | {"source": c.text, "caption": translations.get(c.id, "")}
        for name in names
        for c in parts[name]
    ]
    write_sheet(output, {"image": 30, "caption_id": 10, "source": 60, "caption": 60}, rows)
    blank = sum(not row["caption"] for row in rows)
    print(
        f"Wrote {len(rows):,} sentences to {output}; {blank:,} have no translation. "
        f"Fill in `caption`, and name the file as `languages.{language}.existing`."
    )
