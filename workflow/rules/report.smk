from didascalia.data.corpus.existing import CaptionFile
from didascalia.pipeline.publish import is_published, is_recorded

PUBLISHED = "scores.csv captions.csv curves.csv metrics.json report.html provenance.json".split()
PUBLISHED += ["digests.json"]
MODEL_FOLDERS = ("model", "decoded", "captions", "ratings")


def origin(language):
    """Where a language's training captions come from, for the tables."""
    if existing := STUDY.language(language).existing:
        return f"existing: {existing.file.name if isinstance(existing, CaptionFile) else existing}"
    return translator(language).name(SOURCE.language, language) if translator(language) else "none"


def system_entry(system):
    """What the report knows of a system: `evaluation.report.entries.Entry`."""
    cell, recipe = system.cell, RECIPES[system.cell.recipe]
    entry = {"system": system.kind, "name": system.name, "cell": cell._asdict()}
    names = {"draft": STUDY.score.draft_baseline, "outside": system.outside}
    entry["encoder"] = names.get(system.kind) or recipe.encoder.label()
    entry["scores"] = system_scores(system)
    if system.kind in ("model", "pivot") and (swept := STUDY.variants[cell.recipe].texts()):
        entry["swept"] = swept
    if system.test_set:
        entry["test_set"] = system.test_set[1:]
    if verdicts(cell.language):
        entry["ratings"] = made("match_ratings", language=cell.language, test_set=system.test_set)
    if SIMILARITY_ENCODER and system.kind != "human":
        entry["similarity"] = made("score_similarity", scored=system.name)
    return entry | model_entry(cell, system.test_set) if system.kind == "model" else entry


def model_entry(cell, test_set):
    recipe = RECIPES[cell.recipe]
    entry = {"model": model(cell), "captions": cell_captions(cell, test_set)}
    if recipe.vlm:
        entry["vlm"] = recipe.vlm.name
        entry["is_source_english"] = base_language(SOURCE.language) == "en"
    if STUDY.trained_cell(cell) != cell:
        entry["decoded"] = decoded(cell, test_set)
        entry["translator"] = english_translator(cell.language).name("en", cell.language)
    if cell.embedding == "skipgram":
        entry["vectors"] = vectors(cell.language, cell.shards, recipe)
    if STUDY.score.common_images and not test_set:
        entry["common"] = made("score_common", **cell._asdict())
    return entry


def language_entry(language):
    """What the report knows of a language: `evaluation.report.entries.Language`."""
    entry = {"code": language, "translator": origin(language)}
    entry["statistics"] = made("corpus_statistics", language=language)
    entry["references"] = references(language, SPLIT)
    if STUDY.language(language).human_translations and translator(language):
        entry["rating"] = made("rate_translator", language=language)
    return entry


def system_entries(*languages, test_set=""):
    return [
        system_entry(system)
        for system in scored_systems().values()
        if system.cell.language in languages and system.test_set == test_set
    ]


def all_entries():
    return [system_entry(system) for system in scored_systems().values()]


def test_set_entry(test_set):
    """What the report knows of another test set: `evaluation.report.entries.OtherTestSet`."""
    source = TEST_SETS[test_set]
    translators = {
        language: test_set_translator(test_set, language).name(source.language, language)
        for language in test_set_languages(test_set)
        if not is_written_in(test_set, language)
    }
    entry = {"name": test_set[1:], "data": source.credit(), "translators": translators}
    return entry | {"entries": system_entries(*LANGUAGES, test_set=test_set)}


def language_entries():
    return [language_entry(language) for language in LANGUAGES]


def folders_of(entries, *fields):
    return list({entry[field]: None for entry in entries for field in fields if field in entry})


def recipes_in(language):
    return {cell.recipe: RECIPES[cell.recipe] for cell in cells_in(language)}


def packed_recipe(name):
    """A captioner names its encoder's commit, but its precision follows the machine it is on."""
    precision = {
        key: wish for key, wish in STUDY.recipe(name).encoder if key in ("bfloat16", "int8")
    }
    encoder = RECIPES[name].encoder
    resolved = {"encoder": type(encoder)(**dict(encoder) | precision), "vlm": RECIPES[name].vlm}
    return STUDY.recipe(name).model_copy(update=resolved)


def packed_translator(language):
    """What a tuned model of this language translates its English with, if there is one."""
    is_translated = any(STUDY.trained_cell(cell) != cell for cell in cells_in(language))
    return english_translator(language) if is_translated else None


def translators_terms(language):
    """Of each translator whose sentences a model of this language may have learnt, or write."""
    used = {(SOURCE.language, language): translator(language)}
    if packed_translator(language) or "translate_borrowed" in str(borrowed_captions(language)):
        used["en", language] = english_translator(language)
    return [t.introduction(*pair) for pair, t in used.items() if t and t.terms(*pair)]


def study_settings():
    """The wishes, with every default. The lock says what they stood for."""
    recipes = {name: STUDY.recipe(name) for name in RECIPES}
    return STUDY.model_copy(update={"recipes": recipes}).model_dump(mode="json")


def shown_parts():
    return list(dict.fromkeys([SPLIT, *parts_seen_in(*LANGUAGES), *TEST_SETS]))


def report_to_publish(w):
    """Going back to an earlier value makes nothing new, so results/ is judged by its content."""
    settle_keys()
    copies = {made("keep_model", language=code): f"{RESULTS}/models/{code}" for code in LANGUAGES}
    copies[made("write_report")] = RESULTS
    for folder, copy in copies.items():
        if not (is_published(Path(folder), Path(copy)) and is_recorded(folder, Path(RESULTS))):
            force(rules.publish.output)
    force_what_follows()
    return made("write_report")


def models_to_publish(w):
    settle_keys()
    return [made("keep_model", language=language) for language in LANGUAGES]


def closing_notes():
    """What the user gave and no model has learnt from."""
    notes = [note for decisions in DECISIONS.values() for note in decisions.notes()]
    if SOURCE.kind == "own":
        notes += SOURCE.duplicate_notes(SOURCE.read())
    for language in LANGUAGES:
        if SOURCE.kind == "own" and (unused := STUDY.unused_pairs(language)):
            notes.append(
                f"No {language} model trains on {unused:,} of your {STUDY.training_pairs:,} pairs. "
                "To use them, write `shards: all` in the grid."
            )
    if STUDY.test_sets and not TEST_SETS:
        notes.append("The study's `test_sets` wait until its `score.split` is `test`.")
    return notes


rule keep_model:
    """Pack a language's best model on dev."""
    input:
        systems=lambda w: folders_of(system_entries(w.language), *MODEL_FOLDERS, "scores"),
        features=lambda w: [features(recipe, "dev") for recipe in recipes_in(w.language).values()],
        photographs=lambda w: [*map(photographs, parts_seen_in(w.language))],
    output:
        directory(DATA + "/report/keep_model/{language}.{key}"),
    params:
        entries=lambda w: system_entries(w.language),
        recipes=lambda w: {name: packed_recipe(name) for name in recipes_in(w.language)},
        data=STUDY.credit(),
        translator=lambda w: origin(w.language),
        split=SPLIT,
        from_english=lambda w: packed_translator(w.language),
        terms=lambda w: translators_terms(w.language),
        version=5,
    log:
        LOGS + "/keep_model/{language}.{key}.log",
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    script:
        "../scripts/keep_model.py"


rule write_report:
    """Tables, plots and the gallery."""
    input:
        models=lambda w: folders_of(all_entries(), *MODEL_FOLDERS, "vectors"),
        scores=lambda w: folders_of(all_entries(), "scores", "common", "similarity"),
        meteor=lambda w: made("score_meteor") if JAVA and STUDY.score.meteor else [],
        corpora=lambda w: folders_of(language_entries(), "statistics", "references", "rating"),
        photographs=lambda w: [screened(part) for part in shown_parts()],
    output:
        report(
            directory(DATA + "/report/write_report/report.{key}"),
            patterns=["{name}.html", "{name}.csv", "plots/{name}.png"],
            category="Results",
        ),
    params:
        study=NAME,
        data=STUDY.credit(),
        settings=lambda w: study_settings(),
        entries=lambda w: system_entries(*LANGUAGES),
        test_sets=lambda w: [test_set_entry(test_set) for test_set in TEST_SETS],
        languages=lambda w: language_entries(),
        version=6,
    log:
        LOGS + "/write_report/report.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/write_report.py"


rule publish:
    """Copy the report and the best models to results/, where rules of your own can read them."""
    input:
        report=report_to_publish,
        models=models_to_publish,
    output:
        # With `update`, Snakemake does not first delete what is there.
        [update(f"{RESULTS}/{name}") for name in PUBLISHED],
        [update(directory(f"{RESULTS}/models/{language}")) for language in LANGUAGES],
    params:
        results=RESULTS,
        lock=lambda w: LOCK.used,
    localrule: True
    script:
        "../scripts/publish.py"


rule report:
    """Print the main tables."""
    input:
        rules.publish.output,
    params:
        results=RESULTS,
        languages=LANGUAGES,
        notes=lambda w: closing_notes(),
        lacks_meteor=lambda w: STUDY.score.meteor and not JAVA,
    localrule: True
    script:
        "../scripts/summarize.py"
