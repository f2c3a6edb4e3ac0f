from functools import partial

from didascalia.models.compute import Precision
from didascalia.net import hub
from didascalia.net.chat import is_address, served_model

DRAFTS_ON_A_SERVER = is_address(STUDY.score.draft_baseline or "")


wildcard_constraints:
    system="fixed|nearest|human|pivot|draft",
    outside=one_of(STUDY.systems or ["-"]),


def source_language_captions(w):
    return cell_captions(cell_of(w)._replace(language=SOURCE.language), w.test_set)


def draft_revision(name):
    """A commit on the hub, or what a server says of its model."""
    return served_draft_model(name).value if is_address(name) else hub.locked(LOCK, name, None)


def served_draft_model(address):
    return LOCK.pin(f"server {address}", partial(served_model, address), needs_network=True)


def draft_precision(name):
    precision = Precision().resolved(LOCK)
    return precision.needing(served_draft_model(name)) if is_address(name) else precision


rule decode_cell:
    """Caption the dev and test images, or another test set's, with one cell's model."""
    input:
        model=lambda w: model(cell_of(w)),
        images=lambda w: [features(RECIPES[w.recipe], split) for split in splits_of(w)],
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(RECIPES[w.recipe], w.language, w.shards),
    output:
        directory(DATA + "/decode/decode_cell/" + CELL_ON_SET + ".{key}"),
    params:
        search=lambda w: RECIPES[w.recipe].search,
        encoder=lambda w: RECIPES[w.recipe].encoder,
        compute=COMPUTE,
        version=2,
    log:
        LOGS + "/decode_cell/" + CELL_ON_SET + ".{key}.log",
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=60,
        gpu=GPU,
    script:
        "../scripts/decode_cell.py"


rule caption_baseline:
    """Caption them without a model: all alike, or each as its nearest training image."""
    input:
        images=lambda w: features(RECIPES[w.recipe], scored_part(w)),
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(RECIPES[w.recipe], w.language, w.shards),
    output:
        directory(
            DATA + "/decode/caption_baseline/{language}-{shards}-{recipe}-{system}{test_set}.{key}"
        ),
    params:
        system=lambda w: w.system,
        compute=COMPUTE,
        version=1,
    log:
        LOGS + "/caption_baseline/{language}-{shards}-{recipe}-{system}{test_set}.{key}.log",
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=60,
    script:
        "../scripts/caption_baseline.py"


rule pivot_baseline:
    """Translate what the same cell wrote in the source language."""
    input:
        captions=source_language_captions,
    output:
        directory(DATA + "/decode/pivot_baseline/" + CELL_ON_SET + ".{key}"),
    params:
        translator=lambda w: translator(w.language),
        source=SOURCE.language,
        target=lambda w: w.language,
        version=lambda w: translator(w.language).version,
    log:
        LOGS + "/pivot_baseline/" + CELL_ON_SET + ".{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=translator_memory,
        runtime=60,
    script:
        "../scripts/translate_folder.py"


rule draft_captions:
    """Caption the scored images in English with a vision-language model."""
    input:
        images=lambda w: photographs(scored_part(w)),
    output:
        directory(DATA + "/decode/draft_captions/drafts{test_set}.{key}"),
    params:
        source=lambda w: source_of(scored_part(w)),
        model=lambda w: Unkeyed(STUDY.score.draft_baseline),
        identity=lambda w: hub.identity(STUDY.score.draft_baseline),
        revision=lambda w: draft_revision(STUDY.score.draft_baseline),
        precision=lambda w: draft_precision(STUDY.score.draft_baseline),
        compute=COMPUTE,
        version=3,
    log:
        LOGS + "/draft_captions/drafts{test_set}.{key}.log",
    localrule: DRAFTS_ON_A_SERVER
    threads: THREADS
    resources:
        mem_mb=6000,
        runtime=240,
        gpu=0 if DRAFTS_ON_A_SERVER else GPU,
    script:
        "../scripts/draft_captions.py"


rule translate_drafts:
    """Machine-translate those drafts."""
    input:
        captions=lambda w: made("draft_captions", test_set=w.test_set),
    output:
        directory(DATA + "/decode/translate_drafts/{language}{test_set}.{key}"),
    params:
        translator=lambda w: english_translator(w.language),
        source="en",
        target=lambda w: w.language,
        version=lambda w: english_translator(w.language).version,
    log:
        LOGS + "/translate_drafts/{language}{test_set}.{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=english_translator_memory,
        runtime=60,
    script:
        "../scripts/translate_folder.py"


rule read_outside:
    """Take another system's captions of the scored images from its file."""
    input:
        references=lambda w: references(STUDY.systems[w.outside].language, SPLIT),
    output:
        directory(DATA + "/decode/read_outside/{outside}.{key}"),
    params:
        system=lambda w: STUDY.systems[w.outside],
        version=1,
    log:
        LOGS + "/read_outside/{outside}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    script:
        "../scripts/read_outside.py"


rule decode:
    input:
        phase("decode"),
    localrule: True
