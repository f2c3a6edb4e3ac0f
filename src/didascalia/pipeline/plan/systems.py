"""The systems that a study scores, and what the findings are told of each."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, NamedTuple

from didascalia.data.corpus.existing import CaptionFile
from didascalia.data.ratings import Rating, Ratings
from didascalia.data.text.letters import base_language
from didascalia.data.translation.translators.base import Translator
from didascalia.models.spec import Recipe
from didascalia.pipeline.plan.folders import Folders
from didascalia.pipeline.study import Cell
from didascalia.settings.schema import Settings

Entry = dict[str, Any]  # as the classes of `report.findings.entries` take it
FOLDER_FIELDS = """scores similarity ratings model features decoded captions common vectors
references statistics rating adaptation""".split()


class System(NamedTuple):
    """A model, a baseline with the cell whose data it uses, or an outside system."""

    kind: str  # as `Entry.system` in the findings
    name: str
    cell: Cell
    test_set: str = ""
    outside: str = ""  # its name in params.yaml


class Systems:
    """Every system `by_name`: on the study's own split, and then on each other test set."""

    def __init__(self, folders: Folders) -> None:
        self.folders, self.made = folders, folders.made
        self.plan, self.study = folders.plan, folders.study
        self.java = True  # whether the scores are those that take Java
        self.model = cache(self._model)  # four of the rules' functions ask for each

    def do_without_java(self) -> None:
        """From now on, name the scores that take no Java."""
        self.java = False
        self.model.cache_clear()

    @cached_property
    def by_name(self) -> dict[str, System]:
        """Worked out when first needed, since that resolves the translators."""
        systems = [System("model", cell.name, cell) for cell in self.plan.cells]
        for code in self.plan.languages:
            systems += [System(k, f"{code}-{k}-{c.recipe}", c) for k, c in self._baselines(code)]
        elsewhere = [
            system._replace(name=system.name + test_set, test_set=test_set)
            for test_set in self.plan.test_sets
            for system in systems
            if system.cell.language in self.plan.test_set_languages(test_set)
        ]
        for name, settings in self.study.systems.items():
            cell = self.plan.cells_in(settings.language)[0]
            systems.append(System("outside", f"outside-{name}", cell, outside=name))
        return {system.name: system for system in systems + elsewhere}

    def _baselines(self, language: str) -> list[tuple[str, Cell]]:
        """Each baseline's kind and cell. They get as much data as the language's largest cell."""
        plan = self.plan
        by_size = sorted(plan.cells_in(language), key=lambda cell: -cell.shards)
        # Which image is nearest depends on the encoder, so each has its own, at its largest cell.
        by_encoder: dict[str, Cell] = {}
        for cell in by_size:
            encoder = plan.recipes[cell.recipe].encoder.model_copy(update={"regions": 0})
            by_encoder.setdefault(plan.encoder_label(encoder), cell)
        nearest = [("nearest", cell) for cell in by_encoder.values()]
        chosen = [("fixed", by_size[0]), *nearest, ("human", by_size[0])]
        chosen += [("draft", by_size[0])] if plan.drafter else []
        asked, route = self.study.language(language).pivot_baseline, plan.route(language)
        if route and (asked or (asked is None and not route.translator.paid)):
            paired = [c for c in by_size if c._replace(language=plan.source.language) in plan.cells]
            # A recipe that learns English is a pivot already.
            largest = {
                c.recipe: c for c in paired[::-1] if not plan.recipes[c.recipe].learns_english()
            }
            chosen += [("pivot", cell) for cell in largest.values()]
        return chosen

    @cached_property
    def ratings(self) -> dict[str, list[Rating]]:
        """By language."""
        return {code: Ratings.of_study(self.plan.name, code).lines for code in self.plan.languages}

    def captions(self, system: System) -> str | list[str]:
        """The folder of its captions. A person's are among the references, and have none."""
        kind, cell, test_set = system.kind, system.cell, system.test_set
        if kind == "model":
            return self.folders.cell_captions(cell, test_set)
        if kind == "outside":
            return self.made("read_outside", outside=system.outside)
        if kind == "draft" and base_language(cell.language) == "en":
            return self.made("draft_captions", test_set=test_set)
        if kind == "draft":
            return self.made("translate_drafts", language=cell.language, test_set=test_set)
        if kind == "pivot":
            return self.made("translate_cell", **cell._asdict(), test_set=test_set)
        if kind == "human":
            return []
        data = {"language": cell.language, "shards": cell.shards, "recipe": cell.recipe}
        return self.made("caption_baseline", **data, system=kind, test_set=test_set)

    def scores(self, system: System) -> str:
        """The folder of its scores."""
        if system.kind == "outside":
            return self.made("score_outside", outside=system.outside)
        wildcards = system.cell._asdict() | {"test_set": system.test_set}
        if system.kind == "model":
            return self.made("score_system", **wildcards)
        return self.made("score_baseline", **wildcards, system=system.kind)

    def all_scores(self) -> dict[str, str]:
        """The language of every folder of scores."""
        scores = {self.scores(system): system.cell.language for system in self.by_name.values()}
        cells = self.plan.cells if self.study.score.common_images else []
        return scores | {self.made("score_common", **c._asdict()): c.language for c in cells}

    def models(self) -> list[Entry]:
        """Each cell on each test set."""
        return [self.model(each) for each in self.by_name.values() if each.kind == "model"]

    def candidates(self, language: str) -> list[Entry]:
        """The models to choose the kept one from, without the scores that the choice ignores."""
        entries = (self.model(self.by_name[cell.name]) for cell in self.plan.cells_in(language))
        return [{k: v for k, v in e.items() if k not in ("similarity", "common")} for e in entries]

    def baselines(self) -> list[Entry]:
        """An entry for each system that is not a model."""
        return [self._entry(each) for each in self.by_name.values() if each.kind != "model"]

    def languages(self) -> list[Entry]:
        """An entry for each language, which names its data."""
        return [*map(self._language, self.plan.languages)]

    def test_sets(self) -> list[Entry]:
        """An entry for each other test set: its credit, and the translators of its references."""
        plan, entries = self.plan, []
        for test_set, source in plan.test_sets.items():
            others = (code for code in plan.languages if not plan.is_written_in(test_set, code))
            routes = {code: plan.test_set_route(test_set, code) for code in others}
            origins = {code: route.origin() for code, route in routes.items() if route}
            entries.append({"name": test_set[1:], "data": source.credit(), "translators": origins})
        return entries

    def english_translator(self, language: str) -> Translator | None:
        """What a kept model of this language may translate its captions with."""
        is_used = any(map(self.study.is_translated, self.plan.cells_in(language)))
        return self.plan.english_route(language).translator if is_used else None

    def settings(self) -> dict[str, Any]:
        """The wishes, with every default. The lock says what they stood for."""
        recipes = {name: self.study.recipe(name) for name in self.plan.recipes}
        return self.study.model_copy(update={"recipes": recipes}).model_dump(mode="json")

    def _entry(self, system: System) -> Entry:
        cell, recipe = system.cell, self.plan.recipes[system.cell.recipe]
        names = {
            "model": recipe.networks(),
            "draft": [self.study.score.draft_baseline],
            "outside": [system.outside],
        }
        entry: Entry = {"system": system.kind, "name": system.name, "cell": cell._asdict()}
        entry["networks"] = names.get(system.kind, [recipe.encoder.label()])
        entry |= {"scores": self.scores(system), "test_set": system.test_set[1:]}
        if system.kind in ("model", "pivot"):
            entry["swept"] = self.study.variants[cell.recipe].texts()
        if self.ratings[cell.language]:
            entry["ratings"] = self.made(
                "match_ratings", language=cell.language, test_set=system.test_set
            )
            if system.kind == "human":
                part = system.test_set or self.plan.split
                entry["references"] = self.folders.references(cell.language, part)
        if self.plan.judge and system.kind != "human":
            entry["similarity"] = self.made("score_similarity", scored=system.name)
        return entry

    def _model(self, system: System) -> Entry:
        cell, folders, recipe = system.cell, self.folders, self.plan.recipes[system.cell.recipe]
        entry = self._entry(system) | {
            "recipe": _portable(recipe, self.study.recipe(cell.recipe)),
            "model": folders.model(cell),
            "features": folders.features(recipe.encoder, "dev")[0],
            "decoded": folders.decoded(cell, system.test_set),
            "captions": folders.cell_captions(cell, system.test_set),
        }
        if self.study.is_translated(cell):
            adapted = _adapted(folders.cell_adaptation(cell))
            entry |= adapted | {
                "translator": self.plan.english_route(cell.language).origin() | adapted
            }
        if cell.embedding == "skipgram":
            entry["vectors"] = folders.words(recipe, cell)["skipgram"]
        if self.study.score.common_images and not system.test_set:
            entry["common"] = self.made("score_common", **cell._asdict())
        return entry

    def _language(self, code: str) -> Entry:
        settings, route = self.study.language(code), self.plan.route(code)
        adapted = _adapted(self.folders.adaptation(code))
        entry: Entry = adapted | {"code": code, "origin": route.origin() | adapted if route else {}}
        if existing := settings.existing:
            name = existing.file.name if isinstance(existing, CaptionFile) else existing
            entry["origin"] = {"name": f"existing: {name}"}
        if self.folders.translates_borrowed(code):
            entry["from_english"] = self.plan.english_route(code).origin()
        if settings.human_translations and route:
            entry["rating"] = self.made("rate_translator", language=code)
        entry["statistics"] = self.made("corpus_statistics", language=code)
        return entry | {"references": self.folders.references(code, self.plan.split)}


def folders_of(entries: Iterable[Entry]) -> list[str]:
    """Every folder that the entries name."""
    return list({entry[name]: None for entry in entries for name in FOLDER_FIELDS if name in entry})


def _adapted(folder: str | list[str]) -> Entry:
    return {"adaptation": folder} if folder else {}


def _portable(resolved: Recipe, wish: Recipe) -> Recipe:
    """The recipe to save: its models' commits are locked, and its precision is left open."""
    sections = {}
    for name, section in wish:
        if isinstance(section, Settings):
            precision = {key: value for key, value in section if key in ("bfloat16", "int8")}
            sections[name] = getattr(resolved, name).model_copy(update=precision)
    return resolved.model_copy(update=sections)
