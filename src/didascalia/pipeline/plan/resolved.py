"""A study as its lock resolves it: the cells, their recipes, their parts and their translators."""

import re
from functools import cached_property
from typing import Any, NamedTuple

from didascalia.cache.identity import Memo, identity
from didascalia.data.corpus.existing import CaptionFile, Existing, PublishedCopy
from didascalia.data.corpus.parts import shard_name
from didascalia.data.embeddings.settings import Wikipedia
from didascalia.data.reviews import Reviews
from didascalia.data.sources.base import Source
from didascalia.data.sources.own import Own
from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import wikipedia_name
from didascalia.data.translation.translators.base import Translator
from didascalia.data.translation.translators.huggingface import HuggingFace
from didascalia.errors import DidascaliaError
from didascalia.models.encoders.settings import FeatureSettings, similarity_encoder
from didascalia.models.kinds import ready_model
from didascalia.models.spec import ModelSpec, Recipe, Words
from didascalia.pipeline.keys import KEY_LENGTH
from didascalia.pipeline.params import PARAMS
from didascalia.pipeline.study import Cell, Study
from didascalia.settings.lock import Lock
from didascalia.settings.schema import Settings
from didascalia.storage.files import digest

# A job's wildcards, or a `Cell`. Snakemake gives each value as a string.
Wildcards = Any
MOST_DESCRIBED = 400  # photographs, whose English captions are paired with people's


class Route(NamedTuple):
    """A translator, and the languages that it is used for."""

    translator: Translator
    source: str
    target: str

    def memory_mb(self) -> int:
        """What a job must ask for."""
        return self.translator.memory_mb(self.source, self.target)

    def origin(self) -> dict[str, Any]:
        """What the findings say of it, as an `Origin`."""
        translator, *pair = self
        return {
            "name": translator.name(*pair),
            "model": translator.model_name(*pair),
            "terms": translator.terms(*pair),
            "plugin": translator.kind if translator.is_plugin else "",
            "service": translator.destination(),
        }


class Plan:
    """A study's settings, with the lock's values in place of wishes such as `auto`."""

    def __init__(self, name: str, study: Study, lock: Lock) -> None:
        self.name, self.study, self.lock = name, study, lock
        self.memo: Memo = {}  # each setting's digest, so that the user's files are looked at once
        self.compute = study.compute.resolved(lock)
        self.source, self.cells = study.source.resolved(lock), study.cells()
        self.borrowed = study.borrow.resolved(lock) if study.borrow else None
        if self.source.kind == "own":
            lock.record("data own", identity(self.source, self.memo)[:16])
        self.languages = list(dict.fromkeys(cell.language for cell in self.cells))
        self.recipes = {
            cell.recipe: study.recipe(cell.recipe).resolved(lock) for cell in self.cells
        }
        self.trainings = {self.training_label(recipe): recipe for recipe in self.recipes.values()}
        name_of_judge = study.score.similarity
        self.judge = similarity_encoder(name_of_judge).resolved(lock) if name_of_judge else None
        encoders = [encoder for recipe in self.recipes.values() for encoder in recipe.encoders()]
        self.encoders = {self.encoder_label(e): e for e in [*encoders, self.judge] if e}
        self.split = study.score.split  # the one that the tables show
        self.splits: list[str] = list(dict.fromkeys(["dev", self.split]))
        # By `@NAME`, which ends their jobs' names. While dev is scored, no test set is looked at.
        sets = study.test_sets if self.split == "test" else {}
        self.test_sets = {f"@{name}": source.resolved(lock) for name, source in sets.items()}
        sources = filter(None, [*self.test_sets.values(), self.source, self.borrowed])
        self.downloads = {file.name: (each, file) for each in sources for file in each.downloads()}
        self.reviews = {code: Reviews(name, code, self.source) for code in self.languages}
        self.drafter = self._drafter()
        self.news: list[str] = []  # what the lock has just chosen, to tell the user
        self._routes: dict[tuple[str, str, int], Route] = {}

    # Labels are wildcard values that stand for settings, so that recipes share the jobs they can.

    def encoder_label(self, encoder: FeatureSettings) -> str:
        """Such as `dinov2-small_3fa2c1`."""
        return self._label(encoder.short_name(), encoder)

    def training_label(self, recipe: Recipe) -> str:
        """Recipes that differ only in their search have the same one."""
        return self._label(recipe.short_name(), recipe.without("search"))

    def _label(self, name: str, settings: Settings) -> str:
        return f"{re.sub('[^A-Za-z0-9_.-]', '_', name)}_{identity(settings, self.memo)[:6]}"

    def _drafter(self) -> ModelSpec | None:
        if not (name := self.study.score.draft_baseline):
            return None
        if spec := ready_model(name):
            return spec.resolved(self.lock)
        raise DidascaliaError(
            f"{PARAMS}: studies.{self.name}.score.draft_baseline: {name} is no model. Name one as "
            "OWNER/MODEL on the hub, by its folder, or by a server's address."
        )

    # The parts of the data.

    def cells_in(self, language: str) -> list[Cell]:
        """Those of one language."""
        return [cell for cell in self.cells if cell.language == language]

    def shards_in_use(self, language: str) -> list[str]:
        """The shards of a language's largest cell."""
        return first_shards(max(cell.shards for cell in self.cells_in(language)))

    def extra_parts(self, language: str) -> list[str]:
        """What it trains on besides the source's shards."""
        added = [f"added-{language}"] if self.study.language(language).added else []
        return added + (["borrowed"] if self.borrowed else [])

    def training_parts(self, w: Wildcards) -> list[str]:
        """The parts that a cell trains on."""
        return first_shards(w.shards) + self.extra_parts(w.language)

    def parts_seen_in(self, *languages: str) -> list[str]:
        """The parts that these languages' models learn from, or are chosen on."""
        parts = (p for code in languages for p in self.shards_in_use(code) + self.extra_parts(code))
        return ["dev", *dict.fromkeys(parts)]

    def captioned_parts(self, w: Wildcards) -> list[str]:
        """The parts that a model captions in one job."""
        return [w.test_set] if w.test_set else self.splits

    def source_of(self, part: str) -> Source:
        """Where a part's photographs are."""
        code = part.removeprefix("added-")
        if code != part and (added := self.study.language(code).added):
            return added.model_copy(update={"language": code, "duplicates": self.source.duplicates})
        if self.borrowed and part == "borrowed":
            return self.borrowed
        return self.test_sets.get(part, self.source)

    def sources_of(self, parts: list[str], are_needed: bool) -> list[Source]:
        """Each part's source, or none for a model that needs no photographs."""
        return [*map(self.source_of, parts)] if are_needed else []

    def encoder_of(self, w: Wildcards) -> FeatureSettings:
        """The one that encodes a part."""
        encoder = self.encoders[w.encoder]
        return encoder.for_test_set(w.part[1:]) if w.part in self.test_sets else encoder

    def vocabulary_of(self, language: str, shards: int | str, words: Words) -> dict[str, Any]:
        """The wildcards of a model's vocabulary. Its `scope` is `split`, or a shard count."""
        route = None if self.study.language(language).existing else self.route(language)
        is_free = not route or route.translator.cheap
        is_whole = words.scope == "split" or (words.scope == "auto" and is_free)
        scope = "split" if is_whole else str(shards)
        return {"language": language, "scope": scope, "min_count": words.min_count}

    def unpaired_text(self, language: str) -> Settings:
        """What its skip-gram vectors are learnt from."""
        if not isinstance(text := self.study.language(language).text, Wikipedia):
            return text
        named = text.model_copy(update={"name": text.name or wikipedia_name(language)})
        return named.resolved_for(self.lock, self.study.skipgram.words)

    def existing(self, w: Wildcards) -> Existing:
        """The captions that a language's `setting` names."""
        return getattr(self.study.language(w.language), w.setting)

    def published_copy(self, w: Wildcards) -> Settings | None:
        """The pinned copy of the `existing` captions, if they are published without checksums."""
        existing = self.existing(w)
        if isinstance(existing, CaptionFile) or existing in ("shapes", "mscoco-it"):
            return None
        copy = PublishedCopy(existing=existing, language=base_language(w.language))
        return copy.pinned(self.lock, f"data {existing} in {copy.language}")

    # Translation.

    def route(self, language: str) -> Route | None:
        """The machine translator at hand from the source, whether or not training uses it."""
        settings = self.study.language(language)
        if not settings.translator and (settings.existing or language == self.source.language):
            return None
        return self._route(settings.translator, self.source.language, language)

    def english_route(self, language: str) -> Route:
        """The route from English, for borrowed pairs, drafts and an English model's captions."""
        settings = self.study.language(language)
        usual = settings.translator if self.source.language == "en" else None
        return self._route(settings.from_english or usual, "en", language)

    def test_set_route(self, test_set: str, language: str) -> Route | None:
        """What puts a set's references into another language, if anything in the study can."""
        written = self.test_sets[test_set].language
        if base_language(written) == "en":
            return self.english_route(language)._replace(source=written)
        return self.route(language) if written == self.source.language else None

    def twin(self, cell: Cell) -> tuple[Cell, Route | None]:
        """The cell whose captions are translated for this one: its English model, or its pivot."""
        if self.study.is_translated(cell):
            return self.study.trained_cell(cell), self.english_route(cell.language)
        return cell._replace(language=self.source.language), self.route(cell.language)

    def _route(self, chosen: Translator | None, source: str, target: str) -> Route:
        if (key := (source, target, id(chosen))) not in self._routes:
            wish = self.study.capped(chosen or HuggingFace(kind="huggingface"))
            translator = wish.resolved_for(self.lock, source, target)
            new_entries = self.lock.used.keys() - self.lock.stored.keys()
            is_new = f"translator {source} to {target}" in new_entries
            if is_new and translator.terms(source, target):
                self.news.append(translator.introduction(source, target))
            self._routes[key] = Route(translator, source, target)
        return self._routes[key]

    @cached_property
    def to_translate(self) -> list[tuple[Translator, str, list[str]]]:
        """Each translator's language and parts, so that a paid one's whole cost is known first."""
        found = []
        for language in self.languages:
            if (route := self.route(language)) and not self.study.language(language).existing:
                parts = ["dev", "test", *self.shards_in_use(language)]
                for cell in self.cells_in(language):
                    if words := self.recipes[cell.recipe].words():
                        parts += parts_in(self.vocabulary_of(language, cell.shards, words)["scope"])
                found.append((route.translator, language, list(dict.fromkeys(parts))))
        return found

    def translator_digest(self, language: str) -> str:
        """A digest that changes whenever the language's translations may."""
        route = None if self.study.language(language).existing else self.route(language)
        maker = route.translator if route else self.study.language(language).existing
        return digest(identity([maker, getattr(maker, "version", 1)], self.memo))[:KEY_LENGTH]

    @cached_property
    def corrections(self) -> dict[str, list[tuple[str, str, str]]]:
        """By language, the decisions that change a training caption, or teach its translator."""
        return {
            code: reviews.training_corrections(
                None if self.learns(code, self.route(code)) else self.translator_digest(code)
            )
            for code, reviews in self.reviews.items()
        }

    def is_reviewed(self, language: str) -> bool:
        """Whether people, or their stand-ins, have a say in its training translations."""
        return bool(self.corrections[language] or self.study.language(language).simulated_reviews)

    def stand_ins(self, w: Wildcards) -> int:
        """How many of a shard's pairs are among the language's `simulated_reviews`."""
        earlier_shards = int(w.part.removeprefix("shard-")) - 1 if "-" in w.part else 0
        before = earlier_shards * self.study.corpus.shard_size
        return max(0, self.study.language(w.language).simulated_reviews - before)

    def learns(self, language: str, route: Route | None) -> bool:
        """Whether that translator would learn from people's sentences in the language."""
        return bool(
            route and route.translator.adaptation_file and self.study.language(language).adapt
        )

    def taught_parts(self, language: str) -> list[str]:
        """The training parts whose captions can teach a translator from English."""
        has_pairs = self.is_reviewed(language) or self.study.language(language).existing
        is_english = base_language(self.source.language) == "en"
        return self.native_parts(language) + (
            self.shards_in_use(language) if has_pairs and is_english else []
        )

    def native_parts(self, language: str) -> list[str]:
        """The training parts whose captions people wrote or corrected, and translate nothing."""
        added = [f"added-{language}"] if self.study.language(language).added else []
        return added + (self.shards_in_use(language) if language == self.source.language else [])

    @cached_property
    def validated(self) -> dict[str, list[tuple[str, str, str]]]:
        """By language, all the reviewers' decisions."""
        return {code: reviews.validated() for code, reviews in self.reviews.items()}

    def is_written_in(self, test_set: str, language: str) -> bool:
        """Whether a set's references need no translation."""
        return self.test_sets[test_set].in_language(language) is not None

    def test_set_languages(self, test_set: str) -> list[str]:
        """The languages in which a test set has references."""
        if found := [
            c
            for c in self.languages
            if self.is_written_in(test_set, c) or self.test_set_route(test_set, c)
        ]:
            return found
        raise DidascaliaError(
            f"{PARAMS}: studies.{self.name}.test_sets.{test_set[1:]} is in "
            f"`{self.test_sets[test_set].language}`, and no model is. Add it to the grid."
        )

    def closing_notes(self) -> list[str]:
        """Notes on the user's data that no model has learnt from."""
        notes = [note for reviews in self.reviews.values() for note in reviews.notes()]
        for code in self.languages:
            routes = [self.route(code)] if self.reviews[code].training_corrections(None) else []
            if self.taught_parts(code) and any(map(self.study.is_translated, self.cells_in(code))):
                routes.append(self.english_route(code))
            kinds = {r.translator.kind for r in routes if r and not r.translator.adaptation_file}
            notes += [
                f"The translator {kind} cannot learn from your {code} sentences. "
                "A Hugging Face model or a server can."
                for kind in kinds
            ]
        if isinstance(self.source, Own):
            notes += self.source.duplicate_notes(self.source.read())
            notes += [
                f"No {code} model trains on {unused:,} of your {self.study.training_pairs:,} "
                "pairs. To use them, write `shards: all` in the grid."
                for code in self.languages
                if (unused := self.study.unused_pairs(code))
            ]
        if self.study.test_sets and not self.test_sets:
            notes.append("The study's `test_sets` wait until its `score.split` is `test`.")
        return notes


def cell_of(w: Wildcards) -> Cell:
    """The cell that a job's wildcards name."""
    return Cell(w.language, int(w.shards), w.embedding, w.recipe, int(w.seed))


def first_shards(count: int | str) -> list[str]:
    """The part names of the first `count` shards."""
    return [shard_name(number) for number in range(1, int(count) + 1)]


def parts_in(scope: str) -> list[str]:
    """The parts whose words a vocabulary counts."""
    return ["train"] if scope == "split" else first_shards(scope)
