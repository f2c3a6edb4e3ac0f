# The references of the other test sets. These rules are of the phases corpus and translate. The
# rules that caption and score serve these sets too, through their wildcard `test_set`.


def is_written_in(test_set, language):
    return base_language(TEST_SETS[test_set].language) == base_language(language)


def test_set_translator(test_set, language):
    """What puts a set's references into another language, if the study has anything that can."""
    written = TEST_SETS[test_set].language
    if base_language(written) == "en":
        return english_translator(language)
    return translator(language) if written == SOURCE.language else None


def test_set_languages(test_set):
    """Those in which a set has references."""
    languages = [
        language
        for language in LANGUAGES
        if is_written_in(test_set, language) or test_set_translator(test_set, language)
    ]
    if not languages:
        raise DidascaliaError(
            f"params.yaml: studies.{NAME}.test_sets.{test_set[1:]} is in "
            f"`{TEST_SETS[test_set].language}`, and no model is. Add that language to the grid."
        )
    return languages


def test_set_captions(w):
    if is_written_in(w.test_set, w.language):
        return photographs(w.test_set)
    return made("translate_test_set", language=w.language, test_set=w.test_set)


def test_set_translator_memory(w):
    written = TEST_SETS[w.test_set].language
    return test_set_translator(w.test_set, w.language).memory_mb(written, w.language)


rule read_test_set:
    """Take a test set's captions, get its photographs, and list the damaged ones."""
    input:
        downloads=lambda w: downloads(TEST_SETS[w.test_set]),
    output:
        directory(DATA + "/corpus/read_test_set/set{test_set}.{key}"),
    params:
        name=lambda w: Unkeyed(w.test_set[1:]),
        source=lambda w: TEST_SETS[w.test_set],
        settings=lambda w: STUDY.corpus,
        instructions=COMPUTE.instructions,
        version=2,
    log:
        LOGS + "/read_test_set/set{test_set}.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=3000,
        runtime=120,
    script:
        "../scripts/read_test_set.py"


rule screen_test_set:
    """Leave out the test set's copies of training and dev photographs."""
    input:
        images=lambda w: photographs(w.test_set),
        seen=lambda w: [*map(photographs, parts_seen_in(*LANGUAGES))],
    output:
        directory(DATA + "/corpus/screen_test_set/set{test_set}.{key}"),
    params:
        name=lambda w: Unkeyed(w.test_set[1:]),
        duplicates=SOURCE.duplicates,
        version=1,
    log:
        LOGS + "/screen_test_set/set{test_set}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/screen_test_set.py"


use rule translate_borrowed as translate_test_set with:
    input:
        captions=lambda w: photographs(w.test_set),
    output:
        directory(DATA + "/translate/translate_test_set/{language}{test_set}.{key}"),
    params:
        translator=lambda w: test_set_translator(w.test_set, w.language),
        source=lambda w: TEST_SETS[w.test_set].language,
        version=lambda w: test_set_translator(w.test_set, w.language).version,
    log:
        LOGS + "/translate_test_set/{language}{test_set}.{key}.log",
    resources:
        mem_mb=test_set_translator_memory,
        runtime=600,


use rule choose_references as choose_test_references with:
    input:
        captions=test_set_captions,
        images=lambda w: screened(w.test_set),
    output:
        directory(DATA + "/translate/choose_test_references/{language}{test_set}.{key}"),
    params:
        decisions=[],
        validated_only=False,
    log:
        LOGS + "/choose_test_references/{language}{test_set}.{key}.log",
