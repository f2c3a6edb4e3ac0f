"""Every job of a study: its cells, the rows that give them scale, and the report."""

from collections.abc import Iterator
from typing import Any

from didascalia.corpus.existing import CaptionFile
from didascalia.pipeline.jobs import PHASE_OF, Job
from didascalia.pipeline.materials import Captions, Materials, shards
from didascalia.scoring.java import has_java
from didascalia.study.settings import Cell, Study
from didascalia.translation.translators import Azure

Entry = dict[str, Any]  # the fields of `report.entries.Entry`


class Plan(Materials):
    def __init__(self, name: str, study: Study, java: bool) -> None:
        super().__init__(name, study)
        self.java = java
        self.split: str = study.score.split
        self.splits: list[str] = list(dict.fromkeys(["dev", self.split]))
        self.languages = list(dict.fromkeys(cell.language for cell in self.cells))
        cells = {cell: self._cell(cell) for cell in self.cells}
        for language in self.languages:
            self._best(language, cells)
        baselines = [entry for language in self.languages for entry in self._baselines(language)]
        self.report = self._report([*cells.values(), *baselines])
        self.jobs = list(self.known.values())  # each after those that it needs

    @classmethod
    def of(cls, name: str, study: Study) -> "Plan":
        """The plan for this machine. Scores made with Java are kept where there is none."""
        plan = cls(name, study, java=True)
        scored = all(job.folder.exists() for job in plan.phase("score"))
        return plan if has_java() or scored else cls(name, study, java=False)

    def phase(self, name: str) -> list[Job]:
        return [job for job in self.jobs if PHASE_OF[job.rule] == name]

    def _training_data(self, cell: Cell) -> dict[str, Any]:
        encoder, parts = self.study.recipe(cell.recipe).encoder, shards(cell.shards)
        return {
            "captions": self.training_captions(cell.language, parts),
            "features": [self.features(encoder, part) for part in parts],
        }

    def _held_out_features(self, cell: Cell, splits: list[str]) -> list[Job]:
        return [self.features(self.study.recipe(cell.recipe).encoder, split) for split in splits]

    def _trained(self, cell: Cell) -> Job:
        recipe, pretrained = self.study.recipe(cell.recipe), cell.embedding == "skipgram"
        return self.job(
            "train_cell",
            cell._replace(recipe=recipe.base).name,  # recipes that differ in search share a model
            "training.train.train",
            vocabulary=self.vocabulary(cell),
            **self._training_data(cell),
            dev_captions=self.captions(cell.language, "dev"),
            dev_features=self.features(recipe.encoder, "dev"),
            vectors=self.vectors(cell) / "aligned.safetensors" if pretrained else None,
            decoder=recipe.decoder,
            training=recipe.training,
            seed=cell.seed,
        )

    def _decoded(self, cell: Cell) -> Job:
        return self.job(
            "decode_cell",
            cell.name,
            "search.decode.decode",
            model=self._trained(cell),
            images=self._held_out_features(cell, self.splits),
            search=self.study.recipe(cell.recipe).search,
            **self._training_data(cell),
        )

    def _cell(self, cell: Cell) -> Entry:
        return self._entry("model", cell, self._decoded(cell)) | {
            "model": self._trained(cell),
            "vectors": self.vectors(cell) if cell.embedding == "skipgram" else None,
        }

    def _entry(self, system: str, cell: Cell, captions: Captions | None) -> Entry:
        language = cell.language
        name = cell.name if system == "model" else f"{language}-{system}-{cell.recipe}"

        def scored(name: str, references: dict[str, Job]) -> Job:
            return self.job(
                "score_system",
                name,
                "scoring.systems.score_system",
                captions=captions,
                references=references,
                training=self.training_captions(language, shards(cell.shards)),
                language=language,
                java=self.java,
            )

        splits = self.splits if system == "model" else [self.split]
        scores = scored(name, {split: self.references(language, split) for split in splits})
        entry = {"system": system, "name": name, "cell": cell._asdict(), "captions": captions}
        entry |= {"encoder": self.study.recipe(cell.recipe).encoder.label(), "scores": scores}
        if self.study.score.common_images and system == "model":
            entry["common"] = scored(f"{name}-common", {self.split: self._common(language)})
        return entry

    def _common(self, language: str) -> Job:
        return self.job(
            "choose_references",
            f"{language}-common",
            "translation.overlay.share_references",
            references=self.references(language, self.split),
            others=[self.references(each, self.split) for each in self.languages],
        )

    def _baselines(self, language: str) -> Iterator[Entry]:
        """Rows for scale, with as much data as the language's largest cell."""
        own = sorted((c for c in self.cells if c.language == language), key=lambda c: -c.shards)
        data, images = self._training_data(own[0]), self._held_out_features(own[0], [self.split])
        guessed = self.job(
            "caption_baseline", language, "search.baselines.guess", images=images, **data
        )
        for system in ("fixed", "nearest"):
            yield self._entry(system, own[0], guessed / system)
        yield self._entry("human", own[0], None)
        translator, wanted = self.translator(language), self.study.language(language).rival
        if not translator or wanted is False or (isinstance(translator, Azure) and not wanted):
            return
        twins = {c: c._replace(language=self.source.language) for c in reversed(own)}
        for cell in {c.recipe: c for c, twin in twins.items() if twin in self.cells}.values():
            translated = self.job(
                "caption_baseline",
                f"{language}-rival-{cell.recipe}",
                "translation.translate.translate",
                captions=self._decoded(twins[cell]),
                **self.route(language),
            )
            yield self._entry("rival", cell, translated)

    def _origin(self, language: str) -> str:
        """Where a language's training captions come from, for the tables."""
        if existing := self.study.language(language).existing:
            name = existing.file.name if isinstance(existing, CaptionFile) else existing
            return f"existing: {name}"
        translator = self.translator(language)
        return translator.name(self.source.language, language) if translator else "none"

    def _best(self, language: str, cells: dict[Cell, Entry]) -> Job:
        own = {cell: entry for cell, entry in cells.items() if cell.language == language}
        return self.job(
            "keep_model",
            language,
            "report.keeping.keep_best",
            entries=list(own.values()),
            recipes={cell.recipe: self.study.recipe(cell.recipe) for cell in own},
            features={cell.recipe: self._held_out_features(cell, ["dev"])[0] for cell in own},
            data=self.source.credit(),
            translator=self._origin(language),
        )

    def _report(self, entries: list[Entry]) -> Job:
        meteor = None
        if self.java and self.study.score.meteor:
            scored = {
                f"{entry['name']}/{kind}": [entry["cell"]["language"], entry[kind] / self.split]
                for entry in entries
                for kind in ("scores", "common")
                if kind in entry
            }
            meteor = self.job("score_meteor", "all", "scoring.systems.score_meteor", scored=scored)
        languages = [
            {"code": each, "translator": self._origin(each), "census": self.census(each)}
            | {"references": self.references(each, self.split), "rating": self.rating(each)}
            for each in self.languages
        ]
        parts = [self.split, "dev", *shards(max(cell.shards for cell in self.cells))]
        recipes = {c.recipe: self.study.recipe(c.recipe) for c in self.cells}
        settings = self.study.model_copy(update={"recipes": recipes}).model_dump(mode="json")
        return self.job(
            "write_report",
            "report",
            "report.build.write_report",
            findings={
                "study": self.name,
                "data": self.source.credit(),
                "settings": settings,
                "entries": entries,
                "languages": languages,
                "photographs": {part: self.photographs(part) for part in parts},
                "meteor": meteor,
            },
        )
