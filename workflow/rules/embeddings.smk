from didascalia.data.embeddings.settings import Wikipedia
from didascalia.data.translation.languages import wikipedia_name
from didascalia.models.settings import WORD_VECTORS_VERSION

VOCABULARY = "{language}-{scope}-min{min_count}"


wildcard_constraints:
    width=r"\d+",


@cache
def unpaired_text(language):
    text = STUDY.language(language).text
    if not isinstance(text, Wikipedia):
        return text
    named = text.model_copy(update={"name": text.name or wikipedia_name(language)})
    return named.resolved_for(LOCK, STUDY.skipgram.words)


def counted_words(w):
    return made("count_words", language=w.language, scope=w.scope, min_count=w.min_count)


def skipgram_vectors(w):
    """There are none to train where the language has ready-made vectors."""
    if STUDY.language(w.language).vectors:
        return []
    return made("train_skipgram", language=w.language, width=w.width)


rule gather_text:
    """Stream unpaired text up to its budget of words."""
    output:
        directory(DATA + "/embeddings/gather_text/{language}.{key}"),
    params:
        text=lambda w: unpaired_text(w.language),
        language=lambda w: w.language,
        words=STUDY.skipgram.words,
        version=1,
    log:
        LOGS + "/gather_text/{language}.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
        runtime=240,
    script:
        "../scripts/gather_text.py"


rule train_skipgram:
    """Learn word vectors from it, on one thread so that runs agree."""
    input:
        text=lambda w: made("gather_text", language=w.language),
    output:
        directory(DATA + "/embeddings/train_skipgram/{language}-{width}.{key}"),
    params:
        language=lambda w: w.language,
        width=lambda w: int(w.width),
        settings=lambda w: STUDY.skipgram,
        instructions=COMPUTE.instructions,
        version=2,
    log:
        LOGS + "/train_skipgram/{language}-{width}.{key}.log",
    priority: 1000  # long, and many cells wait for it
    threads: 1
    resources:
        mem_mb=3000,
        runtime=600,
    script:
        "../scripts/train_skipgram.py"


rule align_vectors:
    """Pick out a vocabulary's vectors."""
    input:
        vocabulary=counted_words,
        skipgram=skipgram_vectors,
    output:
        directory(DATA + "/embeddings/align_vectors/" + VOCABULARY + "-{width}.{key}"),
    params:
        vectors=lambda w: STUDY.language(w.language).vectors,
        width=lambda w: int(w.width),
        version=1,
    log:
        LOGS + "/align_vectors/" + VOCABULARY + "-{width}.{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=8000,
        runtime=30,
    script:
        "../scripts/align_vectors.py"


rule encode_words:
    """Put a vocabulary's words through the encoder's text tower, for the aligned decoder."""
    input:
        vocabulary=counted_words,
    output:
        directory(DATA + "/embeddings/encode_words/" + VOCABULARY + "-{encoder}.{key}"),
    params:
        encoder=lambda w: ENCODERS[w.encoder],
        compute=COMPUTE,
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
        "../scripts/encode_words.py"


rule embeddings:
    input:
        phase("embeddings"),
    localrule: True
