from didascalia.data.corpus.existing import CaptionFile
from didascalia.models.settings import EncoderSettings
from didascalia.pipeline.publish import is_published, is_recorded

PUBLISHED = "scores.csv captions.csv curves.csv metrics.json report.html provenance.json".split()
PUBLISHED += ["digests.json"]
MODEL_FOLDERS = ("model", "decoded", "captions", "ratings")


def origin(language):
    """Where a language's training captions come from, for the tables."""
    if existing := STUDY.language(language).existing:
        return f"existing: {existing.file.name if isinstance(existing, CaptionFile) else existing}"
    return translator(language).name(SOURCE.language, language) if translator(language) else "none"


def cell_entry(cell):
    """What the report knows of a cell: `evaluation.report.entries.Entry`."""
    recipe, wildcards = RECIPES[cell.recipe], cell._asdict()
    entry = {"system": "model", "name": cell.name, "cell": wildcards}
    entry["encoder"] = recipe.encoder.label()
    entry["model"] = model(cell)
    entry["captions"] = cell_captions(cell)
    entry["scores"] = made("score_system", **wildcards)
    if recipe.vlm:
        entry |= {
            "vlm": recipe.vlm.name,
            "is_source_english": base_language(SOURCE.language) == "en",
        }
    if STUDY.trained_cell(cell) != cell:
        entry["decoded"] = decoded(cell)
        entry["translator"] = english_translator(cell.language).name("en", cell.language)
    if cell.embedding == "skipgram":
        entry["vectors"] = vectors(cell.language, cell.shards, recipe)
    if STUDY.score.common_images:
        entry["common"] = made("score_common", **wildcards)
    return entry


def baseline_entry(system, cell):
    entry = {"system": system, "name": baseline_name(system, cell), "cell": cell._asdict()}
    encoder = RECIPES[cell.recipe].encoder.label()
    entry["encoder"] = STUDY.score.draft_baseline if system == "draft" else encoder
    entry["scores"] = made("score_baseline", **cell._asdict(), system=system)
    return entry


def outside_entry(name, system):
    entry = {"system": "outside", "name": f"outside-{name}", "encoder": name}
    entry["cell"] = cells_in(system.language)[0]._asdict()
    entry["scores"] = made("score_outside", outside=name)
    return entry


def language_entry(language):
    """What the report knows of a language: `evaluation.report.entries.Language`."""
    entry = {"code": language, "translator": origin(language)}
    entry["statistics"] = made("corpus_statistics", language=language)
    entry["references"] = references(language, SPLIT)
    if STUDY.language(language).human_translations and translator(language):
        entry["rating"] = made("rate_translator", language=language)
    return entry


def system_entries(*languages):
    """Those languages' cells, then their baselines, and then other systems."""
    entries = [cell_entry(cell) for cell in CELLS if cell.language in languages]
    for language in languages:
        entries += [baseline_entry(system, cell) for system, cell in baselines(language)]
        own = {name: each for name, each in STUDY.systems.items() if each.language == language}
        entries += [outside_entry(name, each) for name, each in own.items()]
    for entry in entries:
        if verdicts(language := entry["cell"]["language"]):
            entry["ratings"] = made("match_ratings", language=language)
        if JUDGE and entry["system"] != "human":
            entry["similarity"] = made("score_similarity", scored=entry["name"])
    return entries


def language_entries():
    return [language_entry(language) for language in LANGUAGES]


def folders_of(entries, *fields):
    return list({entry[field]: None for entry in entries for field in fields if field in entry})


def recipes_in(language):
    return {cell.recipe: RECIPES[cell.recipe] for cell in cells_in(language)}


def packed_recipe(name):
    """A captioner names its encoder's commit, but `bfloat16: auto` follows the machine it is on."""
    precision = {"bfloat16": STUDY.recipe(name).encoder.bfloat16}
    encoder = RECIPES[name].encoder.model_dump() | precision
    resolved = {"encoder": EncoderSettings(**encoder), "vlm": RECIPES[name].vlm}
    return STUDY.recipe(name).model_copy(update=resolved)


def packed_translator(language):
    """What a tuned model of this language translates its English with, if there is one."""
    is_translated = any(STUDY.trained_cell(cell) != cell for cell in cells_in(language))
    return english_translator(language) if is_translated else None


def study_settings():
    """The wishes, with every default. The lock says what they stood for."""
    recipes = {name: STUDY.recipe(name) for name in RECIPES}
    return STUDY.model_copy(update={"recipes": recipes}).model_dump(mode="json")


def shown_parts():
    parts = [SPLIT, "dev", *first_shards(max(cell.shards for cell in CELLS))]
    parts += [part for language in LANGUAGES for part in extra_parts(language)]
    return list(dict.fromkeys(parts))


def report_to_publish(w):
    """Going back to an earlier value makes nothing new, so results/ is judged by its content."""
    copies = {made("keep_model", language=each): f"{RESULTS}/models/{each}" for each in LANGUAGES}
    copies[made("write_report")] = RESULTS
    for folder, copy in copies.items():
        if not (is_published(Path(folder), Path(copy)) and is_recorded(folder, Path(RESULTS))):
            force(rules.publish.output)
    force_what_follows()
    return made("write_report")


def closing_notes():
    """What the user gave and no model has learnt from, and what flatters the scores."""
    notes = [note for decisions in DECISIONS.values() for note in decisions.notes()]
    if SOURCE.kind == "own":
        notes += SOURCE.duplicate_notes(SOURCE.read())
    for language in LANGUAGES:
        if SOURCE.kind == "own" and (unused := STUDY.unused_pairs(language)):
            notes.append(
                f"No {language} model trains on {unused:,} of your {STUDY.training_pairs:,} pairs. "
                "To use them, write `shards: all` in the grid."
            )
    return notes


rule keep_model:
    """Pack a language's best model on dev."""
    input:
        systems=lambda w: folders_of(system_entries(w.language), *MODEL_FOLDERS, "scores"),
        features=lambda w: [features(recipe, "dev") for recipe in recipes_in(w.language).values()],
    output:
        directory(DATA + "/report/keep_model/{language}.{key}"),
    params:
        entries=lambda w: system_entries(w.language),
        recipes=lambda w: {name: packed_recipe(name) for name in recipes_in(w.language)},
        data=STUDY.credit(),
        translator=lambda w: origin(w.language),
        split=SPLIT,
        from_english=lambda w: packed_translator(w.language),
        version=3,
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
        models=lambda w: folders_of(system_entries(*LANGUAGES), *MODEL_FOLDERS, "vectors"),
        scores=lambda w: folders_of(system_entries(*LANGUAGES), "scores", "common", "similarity"),
        meteor=lambda w: made("score_meteor") if JAVA and STUDY.score.meteor else [],
        corpora=lambda w: folders_of(language_entries(), "statistics", "references", "rating"),
        photographs=lambda w: [photographs(part) for part in shown_parts()],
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
        languages=lambda w: language_entries(),
        version=1,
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
        models=lambda w: [made("keep_model", language=language) for language in LANGUAGES],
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
