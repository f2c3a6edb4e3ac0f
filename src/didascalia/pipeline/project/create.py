"""Make a project: a params.yaml fitted to the data, and the few files that start the workflow."""

import io
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from didascalia.data.corpus.parts import CorpusSettings
from didascalia.data.readers.collection import Collection
from didascalia.data.readers.inspection import describe, faults
from didascalia.data.readers.model import Layout
from didascalia.data.sources import Own
from didascalia.data.sources.borrowed import TERMS, may_borrow
from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import (
    NLLB,
    NLLB_TERMS,
    default_model,
    nllb_tag,
    same_language,
    wikipedia_name,
)
from didascalia.errors import DidascaliaError
from didascalia.net.chat import checked_address
from didascalia.net.resources import is_address
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.params import FORMAT, PARAMS
from didascalia.pipeline.project.experiment import describe_grid, paper_block, scaled
from didascalia.pipeline.project.recipes import (
    TUNED_HELD_OUT,
    Amounts,
    choose_recipes,
    duration,
)
from didascalia.pipeline.provenance import commit, libraries
from didascalia.pipeline.study import Study
from didascalia.settings.machine import usable_cores
from didascalia.settings.schema import validate
from didascalia.storage.files import INPUTS, write_bytes, write_text

COPIED = (
    *("Snakefile", "dvc.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml"),
    *(".dvcignore", ".dvc/config", ".dvc/.gitignore", ".dvc/plots/curves.json"),
)
IGNORED = (
    *("/data", "/logs/", "/local.yaml", "/dvc_plots/", ".snakemake/", "/reviews/*/.*.lock"),
    *("/results/*/models", "/results/*/report.html", "/results/*/captions.csv"),
    "__pycache__/",  # of plug-ins
)
MERGED = "/reviews/**/*.jsonl merge=union"  # git keeps both people's decisions, with no conflict
HEADER = "# Every setting that changes a result. didascalia's docs/settings.md lists the others.\n"
CONSTRAINTS = "constraints.txt"
FEWEST_IMAGES = 40
HELD_OUT_IMAGES = 1000  # in dev and again in test; more would cost time and tell little
FEW_PAIRS = 2000


@dataclass
class Start:
    """The data that a new project starts from, and what to tell the user about it."""

    name: str
    language: str
    source: dict[str, Any]
    size: Amounts
    corpus: dict[str, Any]
    messages: list[str]
    shards: int | str = "all"
    may_borrow: bool = False


def refuse_to_overwrite(folder: Path) -> None:
    """Raise if `folder` holds a project already."""
    for name in (PARAMS, "Snakefile", "dvc.yaml"):
        if (folder / name).exists():
            raise DidascaliaError(
                f"{folder / name} exists already. Edit it, or choose a new folder."
            )


def built_in(name: str) -> Start:
    """Start from the drawn shapes or from a public data set."""
    if name == "demo":
        messages = [
            "Data: drawn shapes, to try the pipeline. For photographs, give --captions or --study."
        ]
        return Start(
            name, "en", {"kind": "shapes"}, Amounts(300, 300, 200), {"shard_size": 150}, messages
        )
    if name == "coco":
        source = {"kind": name, "split": "im2txt", "only_translated": False, "train_images": 1200}
        corpus = {"shard_size": 2000, "dev_images": 150, "test_images": 150}
        messages = [f"Data: 1,500 photographs of everyday scenes from COCO, {TERMS[name]}."]
        return Start(name, "en", source, Amounts(6000, 1200, 300), corpus, messages)
    messages = ["Data: Flickr8k, a download of 1.1 GB. The grid uses 2 of its 13 shards."]
    size = Amounts(4600, 3400, 2000)
    return Start(name, "en", {"kind": name}, size, {"shard_size": 2300}, messages, shards=2)


def whole_set(name: str) -> Start:
    """Start from all of a public data set, as the paper's experiment does."""
    start = built_in(name)
    if name == "coco":
        del start.source["train_images"]
        start.size, start.corpus = Amounts(586_368, 39_200, 6076), {}
        start.messages = [
            f"Data: COCO 2014, a download of about 8 GB;{TERMS[name].partition(';')[2]}."
        ]
    elif name == "flickr8k":
        start.size = Amounts(30_000, 6000, 2000)
        start.messages = ["Data: Flickr8k, a download of 1.1 GB."]
    return start


def own_data(
    folder: Path, captions: Path, images: Path, layout: Layout, language: str, duplicates: str
) -> Start:
    """Start from the user's captions, with splits that fit their number."""
    if folder.resolve().is_relative_to(images.resolve()):
        raise DidascaliaError(
            f"{folder} lies in {images}, where its plots would pass for photographs. "
            "Put the project elsewhere, or name the photographs' own folder with --images."
        )
    collection = Collection.read(captions, images, layout, language)
    collection.reading.check_language("Give their language as --source-language.")
    if (count := len(collection.present())) < FEWEST_IMAGES:
        raise DidascaliaError(
            f"{captions} has captions for {count} of the images in {images}, and a project needs "
            f"{FEWEST_IMAGES}. `didascalia check` lists those that are missing."
        )
    share = round(min(0.1 if count >= 200 else 0.2, HELD_OUT_IMAGES / count), 4)
    source = {"kind": "own", "captions": captions, "images": images, "language": language}
    source |= {"dev": share, "test": share, "duplicates": duplicates}
    if given := layout.model_dump(exclude_none=True):
        source["layout"] = given
    settings = validate(Own, source, Path("the command line"))
    splits = settings.split(collection)
    corpus: dict[str, Any] = {"shard_size": CorpusSettings().shard_size}
    counts = {split: len({c.image for c in captions}) for split, captions in splits.items()}
    sizes = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    messages = [
        describe(collection.reading),
        f"Images: {sizes}.",
        *settings.duplicate_notes(collection),
    ]
    if problems := [f"problem: {line}" for line in faults(collection.reading, collection)]:
        corpus["max_dropped"] = 0.2
        messages += [*problems[:10], "Images that cannot be used will be left out, and listed."]
    places = {"captions": _place(captions, folder), "images": _place(images, folder)}
    files = [captions, *(images / name for name in collection.present())]
    messages.append(
        f"After `dvc repro`, `dvc push` uploads your captions and their photographs too "
        f"({sum(file.stat().st_size for file in files) / 1e6:,.1f} MB). To leave those files out, "
        f"delete the line `{INPUTS}` in dvc.yaml."
    )
    size = Amounts(len(splits["train"]), counts["train"], counts["dev"] + counts["test"])
    is_everyday = may_borrow([caption.text for caption in splits["train"]])
    return Start("own", language, source | places, size, corpus, messages, may_borrow=is_everyday)


def _place(path: Path, project: Path) -> str:
    """The path for params.yaml: relative if it is in or beside the project, so both can move."""
    path, project = path.resolve(), project.resolve()
    return os.path.relpath(path, project) if path.is_relative_to(project.parent) else str(path)


def create(
    folder: Path,
    start: Start,
    languages: list[str],
    borrow: str | None,
    translator: str | None = None,
    recipe: str | None = None,
    is_experiment: bool = False,
) -> list[str]:
    """Write the project, and return what the user should know about it."""
    block: dict[str, Any] = {"languages": languages, "shards": [start.shards]}
    if is_experiment:
        size, shards = scaled(start.size.pairs)
        languages, recipe = [*dict.fromkeys([start.language, *languages])], recipe or "paper"
        block = {"languages": languages} | paper_block(shards)
        start.corpus["shard_size"], start.may_borrow = size, False
        start.size = start.size._replace(pairs=size * shards[-1])
        start.messages += describe_grid(languages, shards, size)
    # Checked first, so that a mistyped code is named as such.
    validate(Study, {"source": {"kind": "shapes"}, "grid": [block]}, Path("--languages"))
    routes: dict[str, dict[str, Any]] = {}
    notes: list[str] = []
    for language in languages:
        if language != start.language:
            routes[language] = {
                "translator": _translator(start.language, language, translator, notes),
                "text": {"kind": "wikipedia", "name": wikipedia_name(language)},
            }
    reaches = True
    if base_language(start.language) != "en" and (borrow or recipe in (None, "tuned")):
        # A model that was named for another pair of languages may not know English.
        given = translator if borrow or not routes or is_address(translator or "") else None
        others = [code for code in languages if base_language(code) != "en"]
        try:
            back = {code: _translator("en", code, given, notes) for code in others}
        except DidascaliaError:
            if borrow or recipe or given:
                raise
            back, reaches = {}, False
        for language, settings in back.items():
            routes.setdefault(language, {})["from_english"] = settings
    plan = choose_recipes(recipe, start.name != "demo", reaches)
    messages = [*start.messages, *[plan.reason] * (not is_experiment), plan.downloads(), *notes]
    if borrow:
        messages.append(f"Borrowed for training: 2,300 pairs of {borrow}, {TERMS[borrow]}.")
    elif start.may_borrow and start.size.pairs < FEW_PAIRS and not plan.is_tuned:
        messages.append(
            f"{start.size.pairs:,} training captions are few to learn a language from. As they "
            f"are of everyday scenes, we recommend --borrow coco ({TERMS['coco']}) or "
            f"--borrow flickr8k ({TERMS['flickr8k']}). To add it now, fill in `borrow:` in "
            "params.yaml."
        )
    study: dict[str, Any] = {"source": start.source, "borrow": borrow, "corpus": start.corpus}
    if plan.is_tuned and plan.device == "cpu":
        # The tuned model's jobs come one after another, and all the others fit beside them.
        study["compute"] = {"threads": min(8, max(1, usable_cores() // 2))}
        if start.size.held_out > 2 * TUNED_HELD_OUT:
            start.corpus |= {"dev_images": TUNED_HELD_OUT, "test_images": TUNED_HELD_OUT}
            start.size = start.size._replace(held_out=2 * TUNED_HELD_OUT)
            messages.append(
                f"To save time, dev and test are scored on {TUNED_HELD_OUT} images each."
            )
    study |= {"languages": routes, "recipes": plan.recipes, "skipgram": {}, "score": {}}
    study["grid"] = [block | {"recipes": [*plan.recipes]}]
    messages += duration(plan, study, start.language, start.size)
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 1000
    yaml.dump({"format": FORMAT, "study": start.name, "studies": {start.name: study}}, text)
    return messages + _write(folder, HEADER + text.getvalue())


def create_published(folder: Path) -> list[str]:
    """Write a project that has every published study, and runs the paper's."""
    params = re.sub(r"(?m)^study: \w+", "study: paper", shipped(PARAMS.name).read_text("utf-8"))
    messages = [
        "Study: the paper's 20 models on COCO, a download of about 8 GB.",
        "The other published studies run with `snakemake --config study=NAME`.",
    ]
    return messages + _write(folder, params)


def _write(folder: Path, params: str) -> list[str]:
    messages = []
    for name in COPIED:
        if not (folder / name).exists():
            write_bytes(folder / name, shipped(name).read_bytes())
    _add_lines(folder / ".gitignore", IGNORED)
    _add_lines(folder / ".gitattributes", [MERGED])
    if not (folder / CONSTRAINTS).exists():
        write_text(folder / CONSTRAINTS, _pins())
    if not shutil.which("git"):
        messages.append("git is not installed. `snakemake` works without it; `dvc repro` needs it.")
    elif not (folder / ".git").exists():
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    write_text(folder / PARAMS, params)  # last, so `init` can be run again
    return messages


def _pins() -> str:
    """The text of constraints.txt. As a constraint, a CUDA library does no harm on a Mac."""
    header = (
        f"# The versions that this project was made with, on Python {platform.python_version()}.\n"
        f"# To install them: pip install -c {CONSTRAINTS} git+URL@{commit() or 'COMMIT'}\n"
    )
    # Without a build's label, as in 2.13.0+cpu, which PyPI does not have.
    pins = (f"{name}=={version.split('+')[0]}\n" for name, version in libraries().items())
    return header.replace("+changes", "") + "".join(pins)


def _translator(source: str, target: str, given: str | None, messages: list[str]) -> dict[str, Any]:
    if given and is_address(given):
        messages.append(
            f"{target}: translated from {source} by the server at {checked_address(given)}."
        )
        return {"kind": "server", "address": given}
    if given == "azure":
        messages.append(f"{target}: translated from {source} by Azure, a paid service.")
        return {"kind": given}
    model = given or default_model(source, target)
    if given and Path(given).is_dir():  # its path must still hold from inside the project
        model = str(Path(given).resolve())
    pair = re.fullmatch(r"Helsinki-NLP/opus-mt-(?:tc-big-)?([a-z]{2})-([a-z]{2})", model)
    if pair and not all(map(same_language, (source, target), pair.groups())):
        raise DidascaliaError(
            f"{model} translates {pair[1]} to {pair[2]}, not {source} to {target}. "
            "Leave out --translator, and each language gets a model of its own."
        )
    tag = {"tag": nllb_tag(target)} if model == NLLB else {}
    terms = f" as {tag['tag']} ({NLLB_TERMS})" if tag else ""
    messages.append(f"{target}: translated from {source} by {model}{terms}.")
    return {"kind": "huggingface", "model": model} | tag


def _add_lines(file: Path, new: Sequence[str]) -> None:
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    write_text(file, "\n".join([*lines, *(each for each in new if each not in lines), ""]))
