"""A study: a data source, a grid, and each stage's settings."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from didascalia.data.corpus.existing import Existing
from didascalia.data.corpus.parts import CorpusSettings
from didascalia.data.embeddings.settings import AnyText, ReadyVectors, SkipGramSettings, Wikipedia
from didascalia.data.sources import AnySource, Coco
from didascalia.data.sources.added import Added
from didascalia.data.sources.borrowed import Borrowed
from didascalia.data.text.letters import base_language
from didascalia.data.translation.translators import AnyTranslator, Azure, Translator
from didascalia.errors import DidascaliaError
from didascalia.evaluation.metrics import DEFAULT, Metrics
from didascalia.evaluation.outside import OutsideSystem
from didascalia.models.compute import Compute
from didascalia.models.kinds import PRESETS, AnyRecipe, recipe_from, with_preset
from didascalia.models.spec import Recipe
from didascalia.net.chat import checked_name
from didascalia.pipeline.migrations import upgraded_study
from didascalia.pipeline.params import PARAMS, read_study
from didascalia.pipeline.sweeps import Variant, check_sweep, on_presets, variants
from didascalia.settings.schema import ByKind, LanguageCode, Name, Settings, suggest, validate

# `shards: 2` means `shards: [2]`.
Several = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Sweep = dict[str, Annotated[list[Any], Field(min_length=1), Several]]


class Cell(NamedTuple):
    """One point of the grid, and so one trained model."""

    language: str
    shards: int
    embedding: str
    recipe: str  # in a sweep, the name of its `Variant`
    seed: int

    @property
    def name(self) -> str:
        """Its name in folders and tables."""
        return f"{self.language}-{self.shards}-{self.embedding}-{self.recipe}-seed{self.seed}"


class Block(Settings):
    """Every combination of these is a cell."""

    languages: Annotated[list[LanguageCode], Field(min_length=1), Several]
    shards: Annotated[list[PositiveInt | Literal["all"]], Field(min_length=1), Several]
    embeddings: Annotated[list[Literal["random", "skipgram"]], Field(min_length=1), Several] = [
        "random"
    ]
    recipes: Annotated[list[Name], Field(min_length=1), Several] = ["frugal"]
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1), Several] = [1]
    sweep: Annotated[Sweep, BeforeValidator(check_sweep)] = {}

    def variants(self) -> Iterator[Variant]:
        """Each recipe with each combination of the swept values."""
        for recipe in self.recipes:
            yield from variants(recipe, self.sweep)


class Language(Settings):
    """Where one language's captions, references and unpaired text come from."""

    translator: AnyTranslator | None = None  # by default Opus-MT, or else NLLB
    from_english: AnyTranslator | None = None  # from English, for borrowed pairs and drafts
    existing: Existing | None = None  # translations to use instead of a translator's
    references: Existing | None = None  # by default the dev and test translations
    validated_only: bool | None = None  # by default once 100 images have a validated caption
    human_translations: Existing | None = None  # to rate the translator against
    simulated_reviews: NonNegativeInt = 0  # of those, so many stand in for validated training pairs
    adapt: bool = True  # its translator learns from people's sentences, if it can
    pivot_baseline: bool | None = None  # by default wherever a free translator is at hand
    added: Added | None = None  # captions in this language, to train on as well
    text: AnyText = Wikipedia()
    vectors: ReadyVectors | None = None  # instead of skip-gram on `text`

    @model_validator(mode="after")
    def _has_stand_ins(self) -> "Language":
        if self.simulated_reviews and (self.existing or not self.human_translations):
            raise ValueError("`simulated_reviews` needs `human_translations`, and no `existing`")
        return self


class ScoreSettings(Settings):
    """What is scored, and how."""

    split: Literal["dev", "test"] = "test"  # with dev, no test image is captioned
    metrics: Annotated[Metrics, Several] = DEFAULT  # besides BLEU, ROUGE-L and CIDEr
    meteor: bool = True
    common_images: bool = False  # score again on the images that every language has references for
    quote_paper: bool = False  # print the paper's figures beside ours
    # A vision-language model or a server's address, whose captions get a row.
    draft_baseline: Annotated[str, AfterValidator(checked_name)] | None = None
    similarity: str | None = None  # a SigLIP, for the score that needs no references


def _check_test_set(name: str, source: Any) -> None:
    if name in ("dev", "test"):
        raise ValueError(f"`{name}` is a split of the source. Give the set another name")
    if isinstance(source, str) and (name in ("captions", "images") or Path(source).is_file()):
        raise ValueError("give a set's files as `NAME: {captions: FILE, images: DIR}`")
    if isinstance(source, dict) and source.get("kind", "own") == "own":
        for key in sorted(source.keys() & {"dev", "test"}):
            raise ValueError(f"`{name}` is scored whole, and has no use for `{key}`. Remove it")


class Study(Settings):
    """One named block of params.yaml."""

    source: AnySource
    grid: Annotated[list[Block], Field(min_length=1), Several]
    borrow: Annotated[Borrowed | None, ByKind] = None  # public pairs to train on as well
    corpus: CorpusSettings = CorpusSettings()
    languages: dict[LanguageCode, Language] = Field(default_factory=dict)
    recipes: dict[Name, AnyRecipe] = Field(default_factory=dict)
    skipgram: SkipGramSettings = SkipGramSettings()
    score: ScoreSettings = ScoreSettings()
    compute: Compute = Compute()
    systems: dict[Name, OutsideSystem] = Field(default_factory=dict)  # others', to compare with
    test_sets: dict[Name, Annotated[AnySource, ByKind]] = {}

    @field_validator("recipes", mode="before")
    @classmethod
    def _on_presets(cls, recipes: Any) -> Any:
        return on_presets(recipes) if isinstance(recipes, dict) else recipes

    @field_validator("test_sets", mode="before")
    @classmethod
    def _files_by_default(cls, sets: Any, info: ValidationInfo) -> Any:
        if not (isinstance(sets, dict) and "source" in info.data):
            return sets
        for name, source in sets.items():
            _check_test_set(name, source)
        files = {"kind": "own", "language": info.data["source"].language}
        return {
            name: files | source if isinstance(source, dict) and "kind" not in source else source
            for name, source in sets.items()
        }

    @model_validator(mode="after")
    def _fits_together(self) -> "Study":
        known = [*{**PRESETS, **self.recipes}]
        for name in (name for block in self.grid for name in block.recipes):
            if name not in known:
                raise ValueError(f"unknown recipe `{name}`. {suggest(name, known)}")
        try:
            recipes = self.grid_recipes
        except DidascaliaError as error:
            raise ValueError(str(error)) from None
        for cell in self.cells():
            recipe = recipes[cell.recipe]
            if not recipe.words() and cell.embedding != "random":
                raise ValueError(
                    f"`{cell.recipe}` has its own word vectors. Give it a block without `skipgram`"
                )
            lent = self.borrow.dataset.language if self.borrow else "en"
            if lent not in ("en", base_language(cell.language)):
                raise ValueError(
                    f"the borrowed pairs are in `{lent}`, and only English ones are translated. "
                    f"Take `{cell.language}` out of the grid, or borrow coco or flickr8k"
                )
        for name, system in self.systems.items():
            if all(system.language not in block.languages for block in self.grid):
                raise ValueError(
                    f"the system `{name}` is in `{system.language}`. Add that language to the grid"
                )
        original = self.language(self.source.language)
        if original.translator or original.existing or original.human_translations:
            raise ValueError(
                f"`{self.source.language}` is the source's language and needs no translation. "
                "Remove its `translator`, `existing` and `human_translations`"
            )
        return self

    @model_validator(mode="after")
    def _keeps_scored_photographs_apart(self) -> "Study":
        added = (language.added for language in self.languages.values())
        for source in [self.borrow, *added, *self.test_sets.values()]:
            if source and "duplicates" in source.model_fields_set:
                raise ValueError("`duplicates` holds for the whole study. Move it under `source`")
        for name, other in self.test_sets.items():
            is_coco = isinstance(self.source, Coco) and isinstance(other, Coco)
            if is_coco and (split := dict(self.source)["split"]) != dict(other)["split"]:
                raise ValueError(
                    f"COCO's splits overlap, so `{split}` trains on photographs of the test set "
                    f"`{name}`. Give both the same `split`"
                )
        return self

    def credit(self) -> str:
        """What the models learn from, for every table."""
        added = [
            f"added {code} captions" for code, settings in self.languages.items() if settings.added
        ]
        borrowed = [self.borrow.credit()] if self.borrow else []
        return ", and ".join([self.source.credit(), *added, *borrowed])

    @cached_property
    def training_pairs(self) -> int:
        """How many training pairs the source has."""
        return self.source.training_pairs()

    def unused_pairs(self, language: str) -> int:
        """How many training pairs no cell of `language` uses."""
        most = max(cell.shards for cell in self.cells() if cell.language == language)
        return max(0, self.training_pairs - most * self.corpus.shard_size)

    def cells(self) -> list[Cell]:
        """The grid's distinct cells, by language and recipe. `all` shards become their number."""

        def counted(shards: int | str) -> int:
            return self.corpus.all_shards(self.training_pairs) if shards == "all" else int(shards)

        cells: dict[Cell, None] = {}
        for block in self.grid:
            shards, names = map(counted, block.shards), [each.name for each in block.variants()]
            points = product(block.languages, shards, block.embeddings, names, block.seeds)
            cells |= {Cell(*point): None for point in points}
        cells |= {self.trained_cell(cell): None for cell in cells}
        order = list(dict.fromkeys(cell.language for cell in cells))
        recipes = sorted(self.variants, key=lambda name: self.variants[name].recipe)
        return sorted(cells, key=lambda c: (order.index(c.language), recipes.index(c.recipe), c))

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """What each cell's `recipe` stands for."""
        return {variant.name: variant for block in self.grid for variant in block.variants()}

    @cached_property
    def grid_recipes(self) -> dict[str, Recipe]:
        """The settings of each of the `variants`."""
        recipes = {}
        for name, variant in self.variants.items():
            recipe = self.recipes.get(variant.recipe) or recipe_from({"base": variant.recipe})
            if variant.values:
                place = f"the sweep of `{variant.recipe}` in the grid"
                recipe = validate(type(recipe), with_preset(variant.applied_to(recipe)), place)
            is_untaught = recipe.learns_english() and not self.english()
            recipes[name] = recipe.without_english() if is_untaught else recipe
        return recipes

    def trained_cell(self, cell: Cell) -> Cell:
        """The cell whose model writes this one's captions: itself, or its English twin."""
        english = self.english()
        return cell._replace(language=english) if english and self.is_translated(cell) else cell

    def is_translated(self, cell: Cell) -> bool:
        """Whether its model writes English, which a translator puts into the cell's language."""
        return self.recipe(cell.recipe).learns_english() and base_language(cell.language) != "en"

    def english(self) -> str | None:
        """The code of the study's English captions, if it has any or is told how to get them."""
        if base_language(self.source.language) == "en":
            return self.source.language
        in_grid = any(base_language(code) == "en" for b in self.grid for code in b.languages)
        return "en" if in_grid or "en" in self.languages else None

    def capped(self, translator: Translator) -> Translator:
        """`translator` with the lowest `max_characters` that the study gives its kind."""
        if not isinstance(translator, Azure):
            return translator
        lowest = min(t.max_characters for t in self.translators() if isinstance(t, Azure))
        return translator.model_copy(update={"max_characters": lowest})

    def translators(self) -> list[Translator]:
        """The translators that its languages name."""
        pairs = ((each.translator, each.from_english) for each in self.languages.values())
        return [translator for pair in pairs for translator in pair if translator]

    def language(self, code: str) -> Language:
        """A language's settings, or the defaults."""
        return self.languages.get(code) or Language()

    def recipe(self, name: str) -> Recipe:
        """A cell's recipe, another of this study, or a preset."""
        found = self.grid_recipes.get(name) or self.recipes.get(name)
        return found or recipe_from({"base": name})


def load_study(name: str | None = None, path: Path = PARAMS) -> tuple[str, Study]:
    """The study called `name`, or the one that `path` picks."""
    name, written = read_study(name, path)
    study = validate(Study, upgraded_study(written), path, "studies", name)
    counts = [count for block in study.grid for count in block.shards if count != "all"]
    pairs, wanted = study.training_pairs, max(counts, default=0)
    if wanted > (most := study.corpus.shard_count(pairs)):
        raise DidascaliaError(
            f"{path}: studies.{name}.grid asks for {wanted} shards, but {pairs:,} training pairs "
            f"make {most} of {study.corpus.shard_size:,}. "
            "Ask for fewer or for `all`, or lower `corpus.shard_size`."
        )
    return name, study
