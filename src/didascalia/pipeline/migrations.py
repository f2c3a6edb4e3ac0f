"""Bring a project that an earlier `init` made up to date: its settings, profile and dvc.yaml."""

import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from didascalia.data.ratings import Ratings
from didascalia.data.sources.base import Source
from didascalia.data.sources.own import Own
from didascalia.models.folder import CARD
from didascalia.models.migrations import RENAMED
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.outputs import MANIFEST
from didascalia.pipeline.params import PARAMS
from didascalia.progress import log
from didascalia.storage.files import read_json, write_bytes, write_text

PROFILE, STAGES = Path("profiles/default/config.yaml"), Path("dvc.yaml")
IMPORT = "from didascalia.pipeline.flow import profile_cores"
CORES = f"__use_yte__: true\n__definitions__:\n  - {IMPORT}\ncores: ?profile_cores()\n"
# Whole lines with their comments, since a user may choose these settings too.
PROFILE_LINES = {
    "rerun-triggers: mtime    # a change of settings or code shows in the paths\n": "",
    "ignore-incomplete: true  # outputs appear whole or not at all\n": "rerun-incomplete: true\n",
    "nolock: true             # the workflow has a lock that a killed run gives up\n": "",
    "quiet: [rules, progress, host]  # jobs report for themselves\n": "quiet: [progress, host]\n",
    "executors.\ncores: all\n": f"executors.\n{CORES}",
    "from didascalia.utils.machine import profile_cores": IMPORT,
}
CURVES_TEMPLATE = Path(".dvc/plots/curves.json")
_METRICS = (
    "      - results/${{study}}/{}.json: {{persist: true, cache: false}}\n    metrics:\n"
    "      - results/${{study}}/{}.json"
)
_CURVES = "${{study}}/curves.csv:\n          {{persist: true, cache: false, template: {}, x: epoch"
STAGE_LINES = {
    _METRICS.format("metrics", "best"): _METRICS.format("best", "metrics"),
    _CURVES.format("scatter"): _CURVES.format(CURVES_TEMPLATE),
}
SECTIONS = ("corpus", "languages", "recipes", "skipgram", "score")  # that a study may leave out


def upgraded_study(study: Any) -> Any:
    """A study as params.yaml has it, with `rate`, `steps` and `rival` under today's names."""
    if not isinstance(study, dict):
        return study
    swept = {
        f"{s}.{old}": f"{s}.{new}" for s, names in RENAMED.items() for old, new in names.items()
    }
    for language in _values(study.get("languages")):
        _rename(language, {"rival": "pivot_baseline"})
    for recipe, (section, names) in product(_values(study.get("recipes")), RENAMED.items()):
        _rename(recipe.get(section), names)
    for block in _values(grid if isinstance(grid := study.get("grid"), list) else [grid]):
        _rename(block.get("sweep"), swept)
    return study


def upgrade_profile() -> None:
    """Replace the lines that stop Snakemake from rerunning a user's rules, and keep all others."""
    if _replace_lines(PROFILE, PROFILE_LINES):
        log.warning(f"{PROFILE} was brought up to date, for the next run. Commit it.")


def upgrade_stages() -> None:
    """Have DVC compare each cell with itself, and draw its curve. The user's lines stay."""
    if _replace_lines(STAGES, STAGE_LINES):
        if not CURVES_TEMPLATE.exists():
            write_bytes(CURVES_TEMPLATE, shipped(str(CURVES_TEMPLATE)).read_bytes())
        log.warning(f"{STAGES} was brought up to date. Run `dvc repro` once more.")


def upgrade_ratings(study: str, languages: Iterable[str], sources: Iterable[Source]) -> None:
    """Tie old ratings to the user's pictures, before a new keyword changes the files' bytes."""
    own = [source for source in sources if isinstance(source, Own)]
    for language in languages:
        paths = (path for source in own for path in source.photographs(source.read().present()))
        Ratings.of_study(study, language).upgrade(paths)


def add_named_sections(name: str) -> None:
    """Version 0.2's dvc.yaml names every section of a study, and DVC refuses a missing one."""
    named = STAGES.read_text("utf-8") if STAGES.exists() else ""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    content = yaml.load(PARAMS.read_bytes())
    study = content["studies"][name]
    if missing := [s for s in SECTIONS if s not in study and f"studies.${{study}}.{s}" in named]:
        study.update({section: {} for section in missing})
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.dump(content, text := io.StringIO())
        write_text(PARAMS, text.getvalue())
        print(f"Added the empty sections {', '.join(missing)} to {PARAMS}, for dvc.yaml to name.")


def cards_in_manifests(results: Path) -> Iterator[tuple[str, str]]:
    """Up to version 0.3, a model's manifest listed its card. Give each one's name and digest."""
    for manifest in results.glob(f"models/*/{MANIFEST}"):
        if card := read_json(manifest).get("files", {}).get(CARD):
            yield f"models/{manifest.parent.name}/{CARD}", card["sha256"]


def _replace_lines(file: Path, lines: Mapping[str, str]) -> bool:
    """Replace old lines with new ones, and say whether the file had any."""
    text = before = file.read_text("utf-8", "replace") if file.exists() else ""
    for old, new in lines.items():
        text = text.replace(old, new)
    if text != before:
        write_text(file.resolve(), text)
    return text != before


def _values(given: Any) -> list[dict[str, Any]]:
    """The sections in a mapping or a list. Validation names whatever else is there."""
    items = given.values() if isinstance(given, dict) else given if isinstance(given, list) else ()
    return [item for item in items if isinstance(item, dict)]


def _rename(section: Any, names: Mapping[str, str]) -> None:
    """Rename old keys. If the new name is there too, the old one stays and is refused."""
    for old, new in names.items():
        if isinstance(section, dict) and old in section and new not in section:
            section[new] = section.pop(old)
