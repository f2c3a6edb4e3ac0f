"""Which job's folder holds a thing, where that depends on the study's settings."""

from collections.abc import Callable

from didascalia.data.sources.base import Source
from didascalia.data.text.letters import base_language
from didascalia.models.encoders.settings import FeatureSettings
from didascalia.models.spec import Recipe
from didascalia.pipeline.plan.resolved import Plan, Wildcards, first_shards
from didascalia.pipeline.study import Cell

Made = Callable[..., str]  # the workflow's `made(RULE, **wildcards)`


class Folders:
    """The rules' input functions call these. An absent input is an empty list."""

    def __init__(self, plan: Plan, made: Made) -> None:
        self.plan, self.study, self.made = plan, plan.study, made

    def downloads(self, source: Source) -> list[str]:
        """A source's downloads. The lock says if it is mirrored, so all clones have the same."""
        files = [] if source.is_mirrored() else source.downloads()
        return [self.made("download", file=file.name) for file in files]

    def photographs(self, part: str) -> str:
        """The list of a part's usable photographs."""
        if part in self.plan.test_sets:
            return self.made("read_test_set", test_set=part)
        if part.startswith("added-"):
            return self.made("add_pairs", language=part.removeprefix("added-"))
        if part == "borrowed":
            return self.made("borrow_pairs")
        return self.made("check_photographs", part=part)

    def screened(self, part: str) -> str:
        """As `photographs`, but a test set is without those that a model has seen."""
        is_other = part in self.plan.test_sets
        return self.made("screen_test_set", test_set=part) if is_other else self.photographs(part)

    def held_out_from(self, part: str) -> list[str]:
        """The scored parts whose photographs must not be in `part`."""
        return [*map(self.photographs, {"test": [], "dev": ["test"]}.get(part, ["dev", "test"]))]

    def features(self, encoder: FeatureSettings, *parts: str) -> list[str]:
        """The features of each part."""
        label = self.plan.encoder_label(encoder)
        return [self.made("encode_part", encoder=label, part=part) for part in parts]

    def training_features(self, recipe: Recipe, w: Wildcards) -> list[str]:
        """The features of all that a cell trains on."""
        return self.features(recipe.encoder, *self.plan.training_parts(w))

    def scored_features(self, w: Wildcards) -> list[str]:
        """The features of the photographs that a cell captions, encoder by encoder."""
        encoders, parts = self.plan.recipes[w.recipe].encoders(), self.plan.captioned_parts(w)
        return [folder for encoder in encoders for folder in self.features(encoder, *parts)]

    def captions(self, language: str, part: str) -> str:
        """A part's captions in `language`, before any review."""
        if language == self.plan.source.language:
            return self.made("copy_part", part=part)
        if self.study.language(language).existing:
            return self.made("look_up_part", language=language, setting="existing", part=part)
        return self.made("translate_part", language=language, part=part)

    def reviewed(self, language: str, part: str) -> str:
        """A training part's captions with their corrections."""
        if part.startswith("added-"):
            return self.photographs(part)
        if self.plan.is_reviewed(language):
            return self.made("apply_reviews", language=language, part=part)
        return self.captions(language, part)

    def stand_ins(self, w: Wildcards) -> str | list[str]:
        """The people's translations that `simulated_reviews` takes from a part."""
        if not self.plan.stand_ins(w):
            return []
        return self.made(
            "look_up_part", language=w.language, setting="human_translations", part=w.part
        )

    def adaptation(self, language: str) -> str | list[str]:
        """What the translator of the training captions has learnt from their reviews."""
        if self.study.language(language).existing or not self.plan.is_reviewed(language):
            return []
        learns = self.plan.learns(language, self.plan.route(language))
        return self.made("adapt_translator", language=language) if learns else []

    def english_adaptation(self, language: str) -> str | list[str]:
        """The same, if that translator is also the one from English."""
        is_same = self.plan.english_route(language) == self.plan.route(language)
        return self.adaptation(language) if is_same else []

    def cell_adaptation(self, cell: Cell) -> str | list[str]:
        """What the translator of its twin's captions has learnt."""
        plan, language = self.plan, cell.language
        if not self.study.is_translated(cell):
            return self.adaptation(language)
        if not (plan.taught_parts(language) and plan.learns(language, plan.twin(cell)[1])):
            return []
        shared = not plan.native_parts(language) and self.english_adaptation(language)
        return shared or self.made("adapt_for_cell", **cell._asdict())

    def described(self, cell: Cell) -> str | list[str]:
        """Its model's captions of the photographs that have native ones."""
        is_needed = self.plan.native_parts(cell.language)
        return self.made("describe_photographs", **cell._asdict()) if is_needed else []

    def scored_captions(self) -> list[str]:
        """The source's dev and test captions, from which no translator may learn."""
        return [self.made("copy_part", part=part) for part in ("dev", "test")]

    def learnt_captions(self, language: str, parts: list[str]) -> list[str]:
        """These parts' captions with their corrections, and any added or borrowed ones."""
        if self.adaptation(language):
            folders = [self.made("translate_again", language=language, part=part) for part in parts]
        else:
            folders = [self.reviewed(language, part) for part in parts]
        if self.study.language(language).added:
            folders.append(self.made("add_pairs", language=language))
        if self.translates_borrowed(language):
            return [*folders, self.made("translate_borrowed", language=language)]
        return [*folders, self.made("borrow_pairs")] if self.plan.borrowed else folders

    def translates_borrowed(self, language: str) -> bool:
        """Whether pairs are borrowed in another language."""
        borrowed = self.plan.borrowed
        return borrowed is not None and base_language(language) != borrowed.dataset.language

    def training_captions(self, w: Wildcards) -> list[str]:
        """All the captions that a cell learns from."""
        return self.learnt_captions(w.language, first_shards(w.shards))

    def counted_captions(self, w: Wildcards) -> list[str]:
        """For Table 1: the whole training split, unless that would have to be translated."""
        is_original = w.language == self.plan.source.language
        is_whole = is_original or self.study.language(w.language).existing
        parts = ["train"] if is_whole else self.plan.shards_in_use(w.language)
        is_simulated = self.study.language(w.language).simulated_reviews
        return [
            (self.reviewed if is_simulated else self.captions)(w.language, part) for part in parts
        ]

    def reference_captions(self, w: Wildcards) -> str:
        """The captions from which a split's references are chosen."""
        if self.study.language(w.language).references:
            return self.made(
                "look_up_part", language=w.language, setting="references", part=w.split
            )
        return self.captions(w.language, w.split)

    def test_set_captions(self, w: Wildcards) -> str:
        """The captions from which another test set's references are chosen."""
        source = self.plan.test_sets[w.test_set]
        if (written := source.in_language(w.language)) is source:
            return self.photographs(w.test_set)
        if written:
            return self.made("look_up_test_set", language=w.language, test_set=w.test_set)
        return self.made("translate_test_set", language=w.language, test_set=w.test_set)

    def references(self, language: str, part: str) -> str:
        """What a part's captions are scored against."""
        if part in self.plan.test_sets:
            return self.made("choose_test_references", language=language, test_set=part)
        return self.made("choose_references", language=language, split=part)

    def words(self, recipe: Recipe, w: Wildcards) -> dict[str, str]:
        """A cell's vocabulary and word vectors, as far as its recipe has any."""
        if not (words := recipe.words()):
            return {}
        counted = self.plan.vocabulary_of(w.language, w.shards, words)
        folders = {"vocabulary": self.made("count_words", **counted)}
        if w.embedding == "skipgram":
            folders["skipgram"] = self.made("align_vectors", **counted, width=words.width)
        if words.needs_text_tower:
            encoder = self.plan.encoder_label(recipe.encoder)
            folders["text_tower"] = self.made("encode_words", **counted, encoder=encoder)
        return folders

    def model(self, cell: Cell) -> str:
        """The trained model that writes a cell's captions."""
        label = self.plan.training_label(self.plan.recipes[cell.recipe])
        trained = self.study.trained_cell(cell)._replace(recipe=label)
        return self.made("train_cell", **trained._asdict())

    def decoded(self, cell: Cell, test_set: str = "") -> str:
        """What that model wrote, before any translation."""
        trained = self.study.trained_cell(cell)
        return self.made("decode_cell", **trained._asdict(), test_set=test_set)

    def cell_captions(self, cell: Cell, test_set: str = "") -> str:
        """A cell's captions in the cell's language, translated if its model writes English."""
        if not self.study.is_translated(cell):
            return self.decoded(cell, test_set)
        return self.made("translate_cell", **cell._asdict(), test_set=test_set)
