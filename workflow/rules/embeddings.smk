VOCABULARY = "{language}-{scope}-min{min_count}"


def counted_words(w):
    return made("count_words", language=w.language, scope=w.scope, min_count=w.min_count)


def skipgram_vectors(w):
    is_ready_made = STUDY.language(w.language).vectors
    return [] if is_ready_made else made("train_skipgram", language=w.language, width=w.width)


rule gather_text:
    """Stream unpaired text up to its budget of words."""
    output:
        directory(DATA + "/embeddings/gather_text/{language}.{key}"),
    params:
        stage="data.embeddings.text:gather_text",
        text=lambda w: PLAN.unpaired_text(w.language),
        language=lambda w: w.language,
        words=STUDY.skipgram.words,
        version=1,
    log:
        LOGS + "/gather_text/{language}.{key}.log",
    localrule: True
    script:
        "../scripts/job.py"


rule train_skipgram:
    """Learn word vectors from that text, on one thread so that runs agree."""
    input:
        text=lambda w: made("gather_text", language=w.language),
    output:
        directory(DATA + "/embeddings/train_skipgram/{language}-{width}.{key}"),
    params:
        stage="data.embeddings.skipgram:train_skipgram",
        language=lambda w: w.language,
        width=lambda w: int(w.width),
        settings=lambda w: STUDY.skipgram,
        instructions=PLAN.compute.instructions,
        version=3,
    log:
        LOGS + "/train_skipgram/{language}-{width}.{key}.log",
    priority: 1000  # long, and many cells wait for it
    resources:
        mem_mb=3000,
        runtime=600,
    script:
        "../scripts/job.py"


rule align_vectors:
    """Pick out a vocabulary's vectors."""
    input:
        vocabulary=counted_words,
        skipgram=skipgram_vectors,
    output:
        directory(DATA + "/embeddings/align_vectors/" + VOCABULARY + "-{width}.{key}"),
    params:
        stage="data.embeddings.align:align",
        ready=lambda w: STUDY.language(w.language).vectors,
        width=lambda w: int(w.width),
        version=2,
    log:
        LOGS + "/align_vectors/" + VOCABULARY + "-{width}.{key}.log",
    localrule: True
    resources:
        mem_mb=8000,
        runtime=30,
    script:
        "../scripts/job.py"


rule encode_words:
    """Put a vocabulary's words through the encoder's text tower."""
    input:
        vocabulary=counted_words,
    output:
        directory(DATA + "/embeddings/encode_words/" + VOCABULARY + "-{encoder}.{key}"),
    params:
        stage="models.encoders.words:encode_words",
        encoder=lambda w: PLAN.encoders[w.encoder],
        compute=PLAN.compute,
        version=WORD_VECTORS_VERSION,
    log:
        LOGS + "/encode_words/" + VOCABULARY + "-{encoder}.{key}.log",
    priority: 1000
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=120,
        gpu=GPU,
    script:
        "../scripts/job.py"
