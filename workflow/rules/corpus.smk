rule download:
    """Fetch one file into the cache, and check it."""
    output:
        directory(DATA + "/corpus/download/{file}.{key}"),
    params:
        stage="net.fetch:download",
        resource=lambda w: vars(PLAN.downloads[w.file][1]),
        source=lambda w: Unkeyed(PLAN.downloads[w.file][0]),  # to be held against the lock
        version=1,
    log:
        LOGS + "/download/{file}.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule cut_corpus:
    """Split the captions and cut them into shards."""
    input:
        downloads=lambda w: FOLDERS.downloads(PLAN.source),
    output:
        directory(DATA + "/corpus/cut_corpus/corpus.{key}"),
    params:
        stage="data.corpus.parts:build_corpus",
        source=lambda w: PLAN.source,
        settings=lambda w: STUDY.corpus,
        instructions=PLAN.compute.instructions,  # every later key inherits it from here
        version=2,
    log:
        LOGS + "/cut_corpus/corpus.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule copy_part:
    """Give a part its own folder: dev, test, one shard, or the whole training split."""
    input:
        corpus=lambda w: made("cut_corpus"),
    output:
        directory(DATA + "/corpus/copy_part/{part}.{key}"),
    params:
        stage="data.corpus.parts:copy_part",
        part=lambda w: w.part,
        version=1,
    log:
        LOGS + "/copy_part/{part}.{key}.log",
    priority: 2000  # a priority does not reach back to the jobs that a long one waits for
    localrule: True
    script:
        "../scripts/job.py"


rule check_photographs:
    """Get a part's photographs, and leave out the damaged ones and copies of scored ones."""
    input:
        captions=lambda w: made("copy_part", part=w.part),
        held_out=lambda w: FOLDERS.held_out_from(w.part),
    output:
        directory(DATA + "/corpus/check_photographs/{part}.{key}"),
    params:
        stage="data.corpus.photographs:check_photographs",
        source=lambda w: PLAN.source,
        settings=lambda w: STUDY.corpus,
        thumbnails=lambda w: w.part in ("dev", "test"),
        version=2,
    log:
        LOGS + "/check_photographs/{part}.{key}.log",
    priority: 2000
    localrule: True
    script:
        "../scripts/job.py"


rule collect_existing:
    """Read the captions in another language that one of its settings names."""
    input:
        corpus=lambda w: made("cut_corpus"),
    output:
        directory(DATA + "/corpus/collect_existing/{language}-{setting}.{key}"),
    params:
        stage="data.corpus.existing:collect",
        existing=lambda w: PLAN.existing(w),
        language=lambda w: w.language,
        checksums=lambda w: PLAN.source.checksums,
        local_copies=lambda w: PLAN.published_copy(w),
        version=1,
    log:
        LOGS + "/collect_existing/{language}-{setting}.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule add_pairs:
    """Take a language's added captions, but for any of a dev or test photograph."""
    input:
        held_out=lambda w: FOLDERS.held_out_from("train"),
    output:
        directory(DATA + "/corpus/add_pairs/{language}.{key}"),
    params:
        stage="data.corpus.borrowing:add_pairs",
        source=lambda w: PLAN.source_of(f"added-{w.language}"),
        version=3,
    log:
        LOGS + "/add_pairs/{language}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule borrow_pairs:
    """Choose public pairs to train on, and leave out any copy of a dev or test photograph."""
    input:
        downloads=lambda w: FOLDERS.downloads(PLAN.borrowed),
        held_out=lambda w: FOLDERS.held_out_from("train"),
    output:
        directory(DATA + "/corpus/borrow_pairs/borrowed.{key}"),
    params:
        stage="data.corpus.borrowing:borrow_pairs",
        source=lambda w: PLAN.borrowed,
        seed=STUDY.corpus.seed,
        version=3,
    log:
        LOGS + "/borrow_pairs/borrowed.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule read_test_set:
    """Take another test set's captions, get its photographs, and list the damaged ones."""
    input:
        downloads=lambda w: FOLDERS.downloads(PLAN.test_sets[w.test_set]),
    output:
        directory(DATA + "/corpus/read_test_set/set{test_set}.{key}"),
    params:
        stage="data.corpus.test_sets:read_test_set",
        name=lambda w: Unkeyed(w.test_set[1:]),
        source=lambda w: PLAN.test_sets[w.test_set],
        settings=lambda w: STUDY.corpus,
        instructions=PLAN.compute.instructions,
        version=2,
    log:
        LOGS + "/read_test_set/set{test_set}.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule screen_test_set:
    """Leave out the test set's copies of training and dev photographs."""
    input:
        images=lambda w: FOLDERS.photographs(w.test_set),
        seen=lambda w: [*map(FOLDERS.photographs, PLAN.parts_seen_in(*PLAN.languages))],
    output:
        directory(DATA + "/corpus/screen_test_set/set{test_set}.{key}"),
    params:
        stage="data.corpus.test_sets:screen_test_set",
        name=lambda w: Unkeyed(w.test_set[1:]),
        duplicates=PLAN.source.duplicates,
        version=1,
    log:
        LOGS + "/screen_test_set/set{test_set}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"
