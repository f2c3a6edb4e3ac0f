from didascalia.data.corpus.existing import CaptionFile, PublishedCopy

with plain_errors():
    SOURCES = [*TEST_SETS.values(), SOURCE, *([BORROWED] if BORROWED else [])]
    DOWNLOADS = {file.name: (source, file) for source in SOURCES for file in source.downloads()}


wildcard_constraints:
    setting="existing|references|human_translations",


def downloads(source):
    """The lock decides, and not this machine's mirrors, so that every clone has the same jobs."""
    files = [] if source.is_mirrored() else source.downloads()
    return [made("download", file=file.name) for file in files]


def existing_set(w):
    return getattr(STUDY.language(w.language), w.setting)


def published_copy(w):
    if isinstance(existing := existing_set(w), CaptionFile) or existing in ("shapes", "mscoco-it"):
        return None
    copy = PublishedCopy(existing=existing, language=base_language(w.language))
    return copy.pinned(LOCK, f"data {existing} in {copy.language}")


rule download:
    """Fetch one file into the cache, and check it."""
    output:
        directory(DATA + "/corpus/download/{file}.{key}"),
    params:
        resource=lambda w: vars(DOWNLOADS[w.file][1]),
        source=lambda w: Unkeyed(DOWNLOADS[w.file][0]),
        version=1,
    log:
        LOGS + "/download/{file}.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
        runtime=240,
    script:
        "../scripts/download.py"


rule cut_corpus:
    """Split the captions and cut them into shards."""
    input:
        downloads=lambda w: downloads(SOURCE),
    output:
        directory(DATA + "/corpus/cut_corpus/corpus.{key}"),
    params:
        source=lambda w: SOURCE,
        settings=lambda w: STUDY.corpus,
        instructions=COMPUTE.instructions,  # every later key inherits it from here
        version=2,
    log:
        LOGS + "/cut_corpus/corpus.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=3000,
        runtime=30,
    script:
        "../scripts/cut_corpus.py"


rule copy_part:
    """Give a part its own folder: dev, test, one shard, or the whole training split."""
    input:
        corpus=lambda w: made("cut_corpus"),
    output:
        directory(DATA + "/corpus/copy_part/{part}.{key}"),
    params:
        part=lambda w: w.part,
        version=1,
    log:
        LOGS + "/copy_part/{part}.{key}.log",
    priority: 1002  # a priority does not reach back to the jobs that a long one waits for
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    script:
        "../scripts/copy_part.py"


rule check_photographs:
    """Get a part's photographs, and leave out the damaged ones and copies of scored ones."""
    input:
        captions=lambda w: made("copy_part", part=w.part),
        held_out=lambda w: held_out_from(w.part),
    output:
        directory(DATA + "/corpus/check_photographs/{part}.{key}"),
    params:
        source=lambda w: SOURCE,
        settings=lambda w: STUDY.corpus,
        thumbnails=lambda w: w.part in ("dev", "test"),
        version=2,
    log:
        LOGS + "/check_photographs/{part}.{key}.log",
    priority: 1002
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
        runtime=120,
    script:
        "../scripts/check_photographs.py"


rule collect_existing:
    """Read the captions in another language that one of its settings names."""
    input:
        corpus=lambda w: made("cut_corpus"),
    output:
        directory(DATA + "/corpus/collect_existing/{language}-{setting}.{key}"),
    params:
        existing=existing_set,
        language=lambda w: w.language,
        checksums=lambda w: SOURCE.checksums,
        local_copies=published_copy,
        version=1,
    log:
        LOGS + "/collect_existing/{language}-{setting}.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=3000,
        runtime=30,
    script:
        "../scripts/collect_existing.py"


rule corpus:
    input:
        phase("corpus"),
    localrule: True
