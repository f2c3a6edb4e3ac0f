from didascalia.evaluation.metrics import plugin_columns


def metric_source(w):
    """Where a plug-in metric finds the photographs. Ours look at none."""
    is_needed = plugin_columns(STUDY.score.metrics)
    return PLAN.source_of(getattr(w, "test_set", "")) if is_needed else None


def judged_part(w):
    return SYSTEMS.by_name[w.scored].test_set or PLAN.split


rule score_system:
    """Every metric but METEOR of one cell's captions."""
    input:
        captions=lambda w: FOLDERS.cell_captions(cell_of(w), w.test_set),
        references=lambda w: [
            FOLDERS.references(w.language, part) for part in PLAN.captioned_parts(w)
        ],
        training=lambda w: FOLDERS.training_captions(w),
    output:
        directory(DATA + "/score/score_system/" + CELL_ON_SET + ".{key}"),
    params:
        stage="evaluation.systems:score_system",
        splits=lambda w: [PLAN.split] if w.test_set else PLAN.splits,
        language=lambda w: w.language,
        java=lambda w: SYSTEMS.java,
        metrics=lambda w: STUDY.score.metrics,
        source=metric_source,
        version=2,
    log:
        LOGS + "/score_system/" + CELL_ON_SET + ".{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


# The same, on the images that every language has references for.
use rule score_system as score_common with:
    input:
        captions=lambda w: FOLDERS.cell_captions(cell_of(w)),
        references=lambda w: [made("share_references", language=w.language)],
        training=lambda w: FOLDERS.training_captions(w),
    output:
        directory(DATA + "/score/score_common/" + CELL + ".{key}"),
    params:
        splits=[PLAN.split],
    log:
        LOGS + "/score_common/" + CELL + ".{key}.log",


# Those of a baseline.
use rule score_system as score_baseline with:
    input:
        captions=lambda w: SYSTEMS.captions(System(w.system, "", cell_of(w), w.test_set)),
        references=lambda w: [FOLDERS.references(w.language, w.test_set or PLAN.split)],
        training=lambda w: FOLDERS.training_captions(w),
    output:
        directory(DATA + "/score/score_baseline/" + CELL + "-{system}{test_set}.{key}"),
    params:
        splits=[PLAN.split],
    log:
        LOGS + "/score_baseline/" + CELL + "-{system}{test_set}.{key}.log",


# Those of an outside system, whose training captions are unknown.
use rule score_system as score_outside with:
    input:
        captions=lambda w: made("read_outside", outside=w.outside),
        references=lambda w: [FOLDERS.references(STUDY.systems[w.outside].language, PLAN.split)],
        training=lambda w: [],
    output:
        directory(DATA + "/score/score_outside/{outside}.{key}"),
    params:
        splits=[PLAN.split],
        language=lambda w: STUDY.systems[w.outside].language,
    log:
        LOGS + "/score_outside/{outside}.{key}.log",


rule score_similarity:
    """How like its photographs a system's captions are, to SigLIP."""
    input:
        captions=lambda w: SYSTEMS.captions(SYSTEMS.by_name[w.scored]),
        images=lambda w: FOLDERS.screened(judged_part(w)),
        features=lambda w: FOLDERS.features(PLAN.judge, judged_part(w))[0],
    output:
        directory(DATA + "/score/score_similarity/{scored}.{key}"),
    params:
        stage="evaluation.similarity:score_similarity",
        language=lambda w: SYSTEMS.by_name[w.scored].cell.language,
        encoder=lambda w: PLAN.judge,
        compute=PLAN.compute,
        version=1,
    log:
        LOGS + "/score_similarity/{scored}.{key}.log",
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=60,
        gpu=GPU,
    script:
        "../scripts/job.py"


rule match_ratings:
    """Find the dev and test photographs, or another test set's, that have ratings."""
    input:
        images=lambda w: [*map(FOLDERS.photographs, PLAN.captioned_parts(w))],
    output:
        directory(DATA + "/score/match_ratings/{language}{test_set}.{key}"),
    params:
        stage="data.ratings:match_ratings",
        source=lambda w: PLAN.source_of(w.test_set),
        ratings=lambda w: SYSTEMS.ratings[w.language],
        version=3,
    log:
        LOGS + "/match_ratings/{language}{test_set}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule score_meteor:
    """METEOR of all systems, in one start of Java."""
    input:
        scores=lambda w: list(SYSTEMS.all_scores()),
    output:
        directory(DATA + "/score/score_meteor/all.{key}"),
    params:
        stage="evaluation.systems:score_meteor",
        languages=lambda w: list(SYSTEMS.all_scores().values()),
        split=PLAN.split,
        version=1,
    log:
        LOGS + "/score_meteor/all.{key}.log",
    resources:
        mem_mb=3000,
        runtime=60,
    script:
        "../scripts/job.py"
