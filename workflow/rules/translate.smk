rule translate_part:
    """Machine-translate a part's captions."""
    input:
        corpus=lambda w: made("cut_corpus"),
    output:
        directory(DATA + "/translate/translate_part/{language}-{part}.{key}"),
    params:
        **translation(lambda w: PLAN.route(w.language)),
        stage="data.translation.translate:translate_part",
        part=lambda w: w.part,
        grid=lambda w: Unkeyed(PLAN.to_translate),
    log:
        LOGS + "/translate_part/{language}-{part}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=lambda w: PLAN.route(w.language).memory_mb(),
        runtime=600,
    script:
        "../scripts/job.py"


rule adapt_translator:
    """Teach the translator the training translations that people have validated."""
    input:
        captions=lambda w: [FOLDERS.reviewed(w.language, p) for p in PLAN.shards_in_use(w.language)],
        images=lambda w: [*map(FOLDERS.photographs, PLAN.shards_in_use(w.language))],
        scored=lambda w: FOLDERS.scored_captions(),
    output:
        directory(DATA + "/translate/adapt_translator/{language}.{key}"),
    params:
        **translation(lambda w: PLAN.route(w.language)),
        stage="pipeline.adaptation:adapt_translator",
        compute=PLAN.compute,
    log:
        LOGS + "/adapt_translator/{language}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=8000,
        runtime=600,
    script:
        "../scripts/job.py"


rule translate_borrowed:
    """Machine-translate the borrowed pairs."""
    input:
        captions=lambda w: made("borrow_pairs"),
        adaptation=lambda w: FOLDERS.english_adaptation(w.language),
    output:
        directory(DATA + "/translate/translate_borrowed/{language}.{key}"),
    params:
        **translation(lambda w: PLAN.english_route(w.language)),
        stage="data.translation.translate:translate",
    log:
        LOGS + "/translate_borrowed/{language}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=lambda w: PLAN.english_route(w.language).memory_mb(),
        runtime=600,
    script:
        "../scripts/job.py"


# Machine-translate another test set's references.
use rule translate_borrowed as translate_test_set with:
    input:
        captions=lambda w: FOLDERS.photographs(w.test_set),
    output:
        directory(DATA + "/translate/translate_test_set/{language}{test_set}.{key}"),
    params:
        **translation(lambda w: PLAN.test_set_route(w.test_set, w.language)),
    log:
        LOGS + "/translate_test_set/{language}{test_set}.{key}.log",
    resources:
        mem_mb=lambda w: PLAN.test_set_route(w.test_set, w.language).memory_mb(),
        runtime=600,


# Have the adapted translator redo a part's translations, but for the validated ones.
use rule translate_part as translate_again with:
    input:
        captions=lambda w: FOLDERS.reviewed(w.language, w.part),
        adaptation=lambda w: FOLDERS.adaptation(w.language),
    output:
        directory(DATA + "/translate/translate_again/{language}-{part}.{key}"),
    params:
        stage="data.translation.translate:translate_again",
    log:
        LOGS + "/translate_again/{language}-{part}.{key}.log",


rule look_up_test_set:
    """Take the references that another test set has in a language."""
    input:
        images=lambda w: FOLDERS.photographs(w.test_set),
    output:
        directory(DATA + "/translate/look_up_test_set/{language}{test_set}.{key}"),
    params:
        stage="data.corpus.test_sets:look_up_test_set",
        source=lambda w: PLAN.test_sets[w.test_set].in_language(w.language),
        version=1,
    log:
        LOGS + "/look_up_test_set/{language}{test_set}.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule look_up_part:
    """Take a part's captions from those that exist in another language."""
    input:
        captions=lambda w: made("copy_part", part=w.part),
        existing=lambda w: made("collect_existing", language=w.language, setting=w.setting),
    output:
        directory(DATA + "/translate/look_up_part/{language}-{setting}-{part}.{key}"),
    params:
        stage="data.translation.translate:look_up",
        language=lambda w: w.language,
        part=lambda w: w.part,
        translated=lambda w: w.setting != "references",
        version=1,
    log:
        LOGS + "/look_up_part/{language}-{setting}-{part}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule apply_reviews:
    """Put a reviewer's corrections into a part's training captions."""
    input:
        captions=lambda w: FOLDERS.captions(w.language, w.part),
        human=lambda w: FOLDERS.stand_ins(w),
    output:
        directory(DATA + "/translate/apply_reviews/{language}-{part}.{key}"),
    params:
        stage="data.translation.overlay:apply_reviews",
        decisions=lambda w: PLAN.corrections[w.language],
        most=lambda w: PLAN.stand_ins(w),
        version=1,
    log:
        LOGS + "/apply_reviews/{language}-{part}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule choose_references:
    """Lay reviewed translations over dev or test. Reviews leave other references alone."""
    input:
        captions=lambda w: FOLDERS.reference_captions(w),
        images=lambda w: FOLDERS.photographs(w.split),
    output:
        directory(DATA + "/translate/choose_references/{language}-{split}.{key}"),
    params:
        stage="data.translation.overlay:choose_references",
        decisions=lambda w: (
            [] if STUDY.language(w.language).references else PLAN.validated[w.language]
        ),
        validated_only=lambda w: STUDY.language(w.language).validated_only,
        version=1,
    log:
        LOGS + "/choose_references/{language}-{split}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


# Keep another test set's references of the photographs that are scored.
use rule choose_references as choose_test_references with:
    input:
        captions=lambda w: FOLDERS.test_set_captions(w),
        images=lambda w: FOLDERS.screened(w.test_set),
    output:
        directory(DATA + "/translate/choose_test_references/{language}{test_set}.{key}"),
    params:
        decisions=[],
        validated_only=False,
    log:
        LOGS + "/choose_test_references/{language}{test_set}.{key}.log",


rule share_references:
    """Keep the references of the images that every language has some for."""
    input:
        references=lambda w: FOLDERS.references(w.language, PLAN.split),
        others=lambda w: [FOLDERS.references(each, PLAN.split) for each in PLAN.languages],
    output:
        directory(DATA + "/translate/share_references/{language}.{key}"),
    params:
        stage="data.translation.overlay:share_references",
        version=1,
    log:
        LOGS + "/share_references/{language}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule count_words:
    """Make a vocabulary from the whole training split, or from the first shards."""
    input:
        captions=lambda w: FOLDERS.learnt_captions(w.language, parts_in(w.scope)),
    output:
        directory(DATA + "/translate/count_words/{language}-{scope}-min{min_count}.{key}"),
    params:
        stage="data.text.vocabulary:build_vocabulary",
        language=lambda w: w.language,
        min_count=lambda w: int(w.min_count),
        is_whole_split=lambda w: w.scope == "split",
        version=3,
    log:
        LOGS + "/count_words/{language}-{scope}-min{min_count}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule corpus_statistics:
    """Count a language's images, sentences and words, as in the paper's Table 1."""
    input:
        train=lambda w: FOLDERS.counted_captions(w),
        dev=lambda w: FOLDERS.captions(w.language, "dev"),
        test=lambda w: FOLDERS.captions(w.language, "test"),
    output:
        directory(DATA + "/translate/corpus_statistics/{language}.{key}"),
    params:
        stage="data.translation.overlay:corpus_statistics",
        decisions=lambda w: PLAN.validated[w.language],
        language=lambda w: w.language,
        version=1,
    log:
        LOGS + "/corpus_statistics/{language}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule rate_translator:
    """Score a machine translator against people's translations."""
    input:
        human=lambda w: made(
            "look_up_part", language=w.language, setting="human_translations", part=PLAN.split
        ),
        adaptation=lambda w: FOLDERS.adaptation(w.language),
    output:
        directory(DATA + "/translate/rate_translator/{language}.{key}"),
    params:
        **translation(lambda w: PLAN.route(w.language)),
        stage="evaluation.translation_quality:rate_translator",
    log:
        LOGS + "/rate_translator/{language}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=lambda w: PLAN.route(w.language).memory_mb(),
        runtime=600,
    script:
        "../scripts/job.py"
