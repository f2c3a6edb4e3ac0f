"""The work in each job, roughly in seconds of one core of an AMD EPYC.

`init` adds it up before a run. A run's display scales it by the rates that it measures.
"""

import math
import re
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from didascalia.data.captions import read_captions
from didascalia.data.corpus.parts import NEW_IMAGES
from didascalia.models.spec import Size
from didascalia.pipeline.plan.folders import Folders
from didascalia.pipeline.plan.resolved import MOST_DESCRIBED, Plan, Wildcards, parts_in
from didascalia.storage.files import read_json

START = 0.5  # of any job
SMALL_JOBS = 100  # of a usual study


class Estimate:
    """A method named after a rule gives its work, or None where a plug-in does it."""

    def __init__(self, plan: Plan, part_size: Callable[[str], Size]) -> None:
        self.plan, self.part_size = plan, cache(part_size)

    def of_job(self, rule: str, w: Wildcards) -> float | None:
        """Most rules have next to none."""
        work = getattr(self, rule, lambda w: 0)(w)
        return None if work is None else START + work

    def of_study(self) -> float:
        """The sum over its long jobs, and an allowance for the rest."""
        plan, jobs = self.plan, dict[tuple[Any, ...], tuple[str, dict[str, Any]]]()

        def add(rule: str, **wildcards: Any) -> None:
            jobs[rule, *wildcards.values()] = rule, wildcards | {"test_set": ""}

        for cell in map(plan.study.trained_cell, plan.cells):
            recipe = plan.recipes[cell.recipe]
            add("train_cell", **cell._replace(recipe=plan.training_label(recipe))._asdict())
            add("decode_cell", **cell._asdict())
            scored = product(recipe.encoders(), plan.splits)
            for encoder, part in [*product([recipe.encoder], plan.training_parts(cell)), *scored]:
                add("encode_part", encoder=plan.encoder_label(encoder), part=part)
            if (words := recipe.words()) and words.needs_text_tower:
                vocabulary = plan.vocabulary_of(cell.language, cell.shards, words)
                add("encode_words", **vocabulary, encoder=plan.encoder_label(recipe.encoder))
            if words and cell.embedding == "skipgram":
                add("gather_text", language=cell.language)
                add("train_skipgram", language=cell.language, width=words.width)
        for cell in filter(plan.study.is_translated, plan.cells):
            if plan.native_parts(cell.language) and plan.learns(cell.language, plan.twin(cell)[1]):
                add("describe_photographs", **cell._asdict())
                add("adapt_for_cell", **cell._asdict())
        for _, language, parts in plan.to_translate:
            for part in parts:
                add("translate_part", language=language, part=part)
        long = (self.of_job(rule, SimpleNamespace(**w)) or 0 for rule, w in jobs.values())
        return sum(long) + START * SMALL_JOBS

    def size(self, *parts: str) -> Size:
        """Their pairs, and their photographs."""
        return Size(*map(sum, zip(*map(self.part_size, parts), strict=True)))

    def check_photographs(self, w: Wildcards) -> float:
        return 0.003 * self.size(w.part).photographs

    def translate_part(self, w: Wildcards) -> float:
        route = self.plan.route(w.language)
        return 0 if route and route.translator.cheap else 0.05 * self.size(w.part).pairs

    def translate_borrowed(self, w: Wildcards) -> float:
        return 0.05 * self.size("borrowed").pairs

    def translate_test_set(self, w: Wildcards) -> float:
        return 0.05 * self.size(w.test_set).pairs

    def adapt_translator(self, w: Wildcards) -> float:
        settings = self.plan.study.language(w.language)
        return 10 + 0.25 * min(
            2000, len(self.plan.corrections[w.language]) + settings.simulated_reviews
        )

    def adapt_for_cell(self, w: Wildcards) -> float:
        return self.adapt_translator(w) + 0.25 * self._described(w)

    def translate_again(self, w: Wildcards) -> float:
        return self.translate_part(w)

    def describe_photographs(self, w: Wildcards) -> float:
        recipe = self.plan.recipes[w.recipe]
        each = sum(e.seconds() for e in recipe.encoders()) + (recipe.caption_seconds() or 0)
        return each * self._described(w)

    def _described(self, w: Wildcards) -> float:
        parts = self.plan.native_parts(w.language)
        return min(MOST_DESCRIBED, self.size(*parts).photographs) if parts else 0

    def encode_part(self, w: Wildcards) -> float:
        return self.plan.encoders[w.encoder].seconds() * self.size(w.part).photographs

    def encode_words(self, w: Wildcards) -> float:
        # Words grow as the root of the text.
        pairs = self.size(*parts_in(w.scope), *self.plan.extra_parts(w.language)).pairs
        return 6 * self.plan.encoders[w.encoder].seconds() * math.sqrt(pairs)

    def gather_text(self, w: Wildcards) -> float:
        return 1e-5 * self.plan.study.skipgram.words

    def train_skipgram(self, w: Wildcards) -> float:
        return 1e-7 * self.plan.study.skipgram.words * int(w.width)

    def train_cell(self, w: Wildcards) -> float | None:
        return self.plan.trainings[w.recipe].training_seconds(
            self.size(*self.plan.training_parts(w))
        )

    def decode_cell(self, w: Wildcards) -> float | None:
        each = self.plan.recipes[w.recipe].caption_seconds()
        return each and each * self.size(*self.plan.captioned_parts(w)).photographs

    def draft_captions(self, w: Wildcards) -> float | None:
        each = self.plan.drafter.caption_seconds() if self.plan.drafter else None
        return each and each * self.size(w.test_set or self.plan.split).photographs

    def score_meteor(self, w: Wildcards) -> float:
        return 14


def measured_size(folders: Folders, part: str) -> Size:
    """A part's pairs, and the photographs that no earlier part has. It raises until it is made."""
    if not re.fullmatch(r"train|dev|test|shard-\d+", part):
        images = [caption.image for caption in read_captions(Path(folders.photographs(part)))]
        return Size(len(images), len(set(images)))
    folder = Path(folders.made("cut_corpus"), part)
    return Size(
        len(read_captions(folder)), 0 if part == "train" else len(read_json(folder / NEW_IMAGES))
    )
