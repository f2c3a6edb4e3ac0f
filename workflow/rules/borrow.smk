# Pairs for training alone, beside the source's. These rules are of the phases corpus and translate.


rule add_pairs:
    """Take a language's added captions, but for any of a dev or test photograph."""
    input:
        held_out=lambda w: held_out_from("train"),
    output:
        directory(DATA + "/corpus/add_pairs/{language}.{key}"),
    params:
        source=lambda w: source_of(f"added-{w.language}"),
        version=3,
    log:
        LOGS + "/add_pairs/{language}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    script:
        "../scripts/add_pairs.py"


rule borrow_pairs:
    """Choose the pairs, and leave out any copy of a dev or test photograph."""
    input:
        downloads=lambda w: downloads(BORROWED),
        held_out=lambda w: held_out_from("train"),
    output:
        directory(DATA + "/corpus/borrow_pairs/borrowed.{key}"),
    params:
        source=lambda w: BORROWED,
        seed=STUDY.corpus.seed,
        version=3,
    log:
        LOGS + "/borrow_pairs/borrowed.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=3000,
        runtime=120,
    script:
        "../scripts/borrow_pairs.py"


rule translate_borrowed:
    """Machine-translate them."""
    input:
        captions=lambda w: made("borrow_pairs"),
    output:
        directory(DATA + "/translate/translate_borrowed/{language}.{key}"),
    params:
        translator=lambda w: english_translator(w.language),
        source="en",
        target=lambda w: w.language,
        version=lambda w: english_translator(w.language).version,
    log:
        LOGS + "/translate_borrowed/{language}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=english_translator_memory,
        runtime=600,
    script:
        "../scripts/translate_folder.py"
