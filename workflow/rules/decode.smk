IS_DRAFTER_REMOTE = bool(PLAN.drafter and PLAN.drafter.is_remote)


def recipe_of(w):
    return PLAN.recipes[w.recipe]


rule decode_cell:
    """Caption the dev and test images, or another test set's, with one cell's model."""
    input:
        trained=lambda w: FOLDERS.model(cell_of(w)),
        images=lambda w: [*map(FOLDERS.photographs, PLAN.captioned_parts(w))],
        encoded=lambda w: FOLDERS.scored_features(w),
        captions=lambda w: FOLDERS.training_captions(w),
        features=lambda w: FOLDERS.training_features(recipe_of(w), w),
    output:
        directory(DATA + "/decode/decode_cell/" + CELL_ON_SET + ".{key}"),
    params:
        stage="models.cells:decode_cell",
        spec=lambda w: recipe_of(w).without("training"),
        sources=lambda w: PLAN.sources_of(PLAN.captioned_parts(w), recipe_of(w).sees_pictures),
        language=lambda w: w.language,
        seed=lambda w: int(w.seed),
        compute=PLAN.compute,
        version=4,
    log:
        LOGS + "/decode_cell/" + CELL_ON_SET + ".{key}.log",
    priority: lambda w: recipe_of(w).priority
    threads: lambda w: THREADS * (1 if GPU else recipe_of(w).parallel_batches)
    resources:
        mem_mb=lambda w: recipe_of(w).memory_mb,
        runtime=240,
        gpu=GPU,
    script:
        "../scripts/job.py"


rule draft_captions:
    """Caption the scored images in English, with a model that needs no training."""
    input:
        images=lambda w: [FOLDERS.photographs(w.test_set or PLAN.split)],
    output:
        directory(DATA + "/decode/draft_captions/drafts{test_set}.{key}"),
    params:
        stage="models.cells:decode_cell",
        spec=lambda w: PLAN.drafter,
        sources=lambda w: [PLAN.source_of(w.test_set)],
        compute=PLAN.compute,
        version=6,
    log:
        LOGS + "/draft_captions/drafts{test_set}.{key}.log",
    localrule: IS_DRAFTER_REMOTE
    threads: THREADS
    resources:
        mem_mb=lambda w: PLAN.drafter.memory_mb,
        runtime=240,
        gpu=0 if IS_DRAFTER_REMOTE else GPU,
    script:
        "../scripts/job.py"


rule caption_baseline:
    """Caption them without a model: all alike, or each as its nearest training image."""
    input:
        images=lambda w: FOLDERS.features(recipe_of(w).encoder, w.test_set or PLAN.split)[0],
        captions=lambda w: FOLDERS.training_captions(w),
        features=lambda w: FOLDERS.training_features(recipe_of(w), w),
    output:
        directory(
            DATA + "/decode/caption_baseline/{language}-{shards}-{recipe}-{system}{test_set}.{key}"
        ),
    params:
        stage="evaluation.baselines:write_baseline",
        system=lambda w: w.system,
        compute=PLAN.compute,
        version=1,
    log:
        LOGS + "/caption_baseline/{language}-{shards}-{recipe}-{system}{test_set}.{key}.log",
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=60,
    script:
        "../scripts/job.py"


# Caption, in English, the training photographs that people have captioned in the cell's language.
use rule decode_cell as describe_photographs with:
    input:
        trained=lambda w: FOLDERS.model(cell_of(w)),
        images=lambda w: [*map(FOLDERS.photographs, PLAN.native_parts(w.language))],
    output:
        directory(DATA + "/decode/describe_photographs/" + CELL + ".{key}"),
    params:
        stage="models.cells:describe",
        sources=lambda w: PLAN.sources_of(PLAN.native_parts(w.language), True),
        most=MOST_DESCRIBED,
    log:
        LOGS + "/describe_photographs/" + CELL + ".{key}.log",


# Teach the translator of a cell's English captions all that people have written in its language.
use rule adapt_translator as adapt_for_cell with:
    input:
        captions=lambda w: [FOLDERS.reviewed(w.language, p) for p in PLAN.taught_parts(w.language)],
        images=lambda w: [*map(FOLDERS.photographs, PLAN.taught_parts(w.language))],
        scored=lambda w: FOLDERS.scored_captions(),
        described=lambda w: FOLDERS.described(cell_of(w)),
    output:
        directory(DATA + "/decode/adapt_for_cell/" + CELL + ".{key}"),
    params:
        **translation(lambda w: PLAN.english_route(w.language)),
    log:
        LOGS + "/adapt_for_cell/" + CELL + ".{key}.log",


# Translate what a cell's twin in another language wrote: its English model, or its pivot.
use rule translate_borrowed as translate_cell with:
    input:
        captions=lambda w: FOLDERS.decoded(PLAN.twin(cell_of(w))[0], w.test_set),
        adaptation=lambda w: FOLDERS.cell_adaptation(cell_of(w)),
    output:
        directory(DATA + "/decode/translate_cell/" + CELL_ON_SET + ".{key}"),
    params:
        **translation(lambda w: PLAN.twin(cell_of(w))[1]),
        careful=True,
    log:
        LOGS + "/translate_cell/" + CELL_ON_SET + ".{key}.log",
    resources:
        mem_mb=lambda w: PLAN.twin(cell_of(w))[1].memory_mb(),
        runtime=600,


# Translate the drafts.
use rule translate_borrowed as translate_drafts with:
    input:
        captions=lambda w: made("draft_captions", test_set=w.test_set),
        adaptation=lambda w: FOLDERS.english_adaptation(w.language),
    output:
        directory(DATA + "/decode/translate_drafts/{language}{test_set}.{key}"),
    params:
        careful=True,
    log:
        LOGS + "/translate_drafts/{language}{test_set}.{key}.log",


rule read_outside:
    """Take another system's captions of the scored images from its file."""
    input:
        references=lambda w: FOLDERS.references(STUDY.systems[w.outside].language, PLAN.split),
    output:
        directory(DATA + "/decode/read_outside/{outside}.{key}"),
    params:
        stage="evaluation.outside:read_outside",
        system=lambda w: STUDY.systems[w.outside],
        version=1,
    log:
        LOGS + "/read_outside/{outside}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"
