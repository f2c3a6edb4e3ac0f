wildcard_constraints:
    scope=r"split|\d+",
    min_count=r"\d+",


def parts_to_translate(language):
    """Every part that the grid needs, so that a paid translator's whole cost is known first."""
    parts = ["dev", "test", *shards_in_use(language)]
    for cell in cells_in(language):
        parts += parts_in(vocabulary_of(language, cell.shards, RECIPES[cell.recipe])["scope"])
    return list(dict.fromkeys(parts))


@cache
def grid_to_translate():
    translated = (c for c in LANGUAGES if translator(c) and not STUDY.language(c).existing)
    return Unkeyed([(translator(code), code, parts_to_translate(code)) for code in translated])


def reference_captions(w):
    if STUDY.language(w.language).references:
        return made("look_up_part", language=w.language, setting="references", part=w.split)
    return captions(w.language, w.split)


def reference_decisions(w):
    """Reviews are of translations, and so leave other references alone."""
    return [] if STUDY.language(w.language).references else validated(w.language)


def human_translations(w):
    return made("look_up_part", language=w.language, setting="human_translations", part=SPLIT)


def counted_training_captions(w):
    is_whole = w.language == SOURCE.language or STUDY.language(w.language).existing
    parts = ["train"] if is_whole else shards_in_use(w.language)
    return [captions(w.language, part) for part in parts]


rule translate_part:
    """Machine-translate a part's captions."""
    input:
        corpus=lambda w: made("cut_corpus"),
    output:
        directory(DATA + "/translate/translate_part/{language}-{part}.{key}"),
    params:
        part=lambda w: w.part,
        translator=lambda w: translator(w.language),
        source=SOURCE.language,
        target=lambda w: w.language,
        grid=lambda w: grid_to_translate(),
        version=lambda w: translator(w.language).version,
    log:
        LOGS + "/translate_part/{language}-{part}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=translator_memory,
        runtime=600,
    script:
        "../scripts/translate_part.py"


rule look_up_part:
    """Take a part's captions from those that exist in another language."""
    input:
        captions=lambda w: made("copy_part", part=w.part),
        existing=lambda w: made("collect_existing", language=w.language, setting=w.setting),
    output:
        directory(DATA + "/translate/look_up_part/{language}-{setting}-{part}.{key}"),
    params:
        language=lambda w: w.language,
        part=lambda w: w.part,
        translated=lambda w: w.setting != "references",
        version=1,
    log:
        LOGS + "/look_up_part/{language}-{setting}-{part}.{key}.log",
    threads: 1
    resources:
        mem_mb=3000,
        runtime=20,
    script:
        "../scripts/look_up_part.py"


rule apply_reviews:
    """Put a reviewer's corrections into a part's training captions."""
    input:
        captions=lambda w: captions(w.language, w.part),
    output:
        directory(DATA + "/translate/apply_reviews/{language}-{part}.{key}"),
    params:
        decisions=lambda w: corrections(w.language),
        version=1,
    log:
        LOGS + "/apply_reviews/{language}-{part}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/apply_reviews.py"


rule choose_references:
    """Lay reviewed translations over dev or test."""
    input:
        captions=reference_captions,
        images=lambda w: made("check_photographs", part=w.split),
    output:
        directory(DATA + "/translate/choose_references/{language}-{split}.{key}"),
    params:
        decisions=reference_decisions,
        validated_only=lambda w: STUDY.language(w.language).validated_only,
        version=1,
    log:
        LOGS + "/choose_references/{language}-{split}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/choose_references.py"


rule share_references:
    """Keep the references of the images that every language has some for."""
    input:
        references=lambda w: references(w.language, SPLIT),
        others=lambda w: [references(each, SPLIT) for each in LANGUAGES],
    output:
        directory(DATA + "/translate/share_references/{language}.{key}"),
    params:
        version=1,
    log:
        LOGS + "/share_references/{language}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/share_references.py"


rule count_words:
    """Make a vocabulary from the whole training split, or from the first shards."""
    input:
        captions=lambda w: training_captions(w.language, parts_in(w.scope)),
    output:
        directory(DATA + "/translate/count_words/{language}-{scope}-min{min_count}.{key}"),
    params:
        language=lambda w: w.language,
        min_count=lambda w: int(w.min_count),
        version=2,
    log:
        LOGS + "/count_words/{language}-{scope}-min{min_count}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/count_words.py"


rule corpus_statistics:
    """Count a language's images, sentences and words, as in the paper's Table 1."""
    input:
        train=counted_training_captions,
        dev=lambda w: captions(w.language, "dev"),
        test=lambda w: captions(w.language, "test"),
    output:
        directory(DATA + "/translate/corpus_statistics/{language}.{key}"),
    params:
        decisions=lambda w: validated(w.language),
        language=lambda w: w.language,
        version=1,
    log:
        LOGS + "/corpus_statistics/{language}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/corpus_statistics.py"


rule rate_translator:
    """Score a machine translator against people's translations."""
    input:
        human=human_translations,
    output:
        directory(DATA + "/translate/rate_translator/{language}.{key}"),
    params:
        translator=lambda w: translator(w.language),
        source=SOURCE.language,
        target=lambda w: w.language,
        version=lambda w: translator(w.language).version,
    log:
        LOGS + "/rate_translator/{language}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=translator_memory,
        runtime=60,
    script:
        "../scripts/rate_translator.py"


rule translate:
    input:
        phase("translate"),
    localrule: True
