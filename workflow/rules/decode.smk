wildcard_constraints:
    system="fixed|nearest|human|pivot",


def source_language_captions(w):
    return made("decode_cell", **cell_of(w)._replace(language=SOURCE.language)._asdict())


rule decode_cell:
    """Caption the dev and test images with one cell's model."""
    input:
        model=lambda w: model(cell_of(w)),
        images=lambda w: [features(RECIPES[w.recipe], split) for split in SPLITS],
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(RECIPES[w.recipe], w.shards),
    output:
        directory(DATA + "/decode/decode_cell/" + CELL + ".{key}"),
    params:
        search=lambda w: RECIPES[w.recipe].search,
        version=1,
    log:
        LOGS + "/decode_cell/" + CELL + ".{key}.log",
    threads: THREADS
    resources: mem_mb=4000, runtime=60, gpu=GPU
    script: "../scripts/decode_cell.py"


rule caption_baseline:
    """Caption them without a model: all alike, or each as its nearest training image."""
    input:
        images=lambda w: features(RECIPES[w.recipe], SPLIT),
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(RECIPES[w.recipe], w.shards),
    output:
        directory(DATA + "/decode/caption_baseline/{language}-{shards}-{recipe}-{system}.{key}"),
    params:
        system=lambda w: w.system,
        version=1,
    log:
        LOGS + "/caption_baseline/{language}-{shards}-{recipe}-{system}.{key}.log",
    threads: THREADS
    resources: mem_mb=4000, runtime=60
    script: "../scripts/caption_baseline.py"


rule pivot_baseline:
    """Translate what the same cell wrote in the source language."""
    input:
        captions=source_language_captions,
    output:
        directory(DATA + "/decode/pivot_baseline/" + CELL + ".{key}"),
    params:
        translator=lambda w: translator(w.language),
        source=SOURCE.language,
        target=lambda w: w.language,
        version=lambda w: translator(w.language).version,
    log:
        LOGS + "/pivot_baseline/" + CELL + ".{key}.log",
    threads: THREADS
    resources: mem_mb=4000, runtime=60
    script: "../scripts/pivot_baseline.py"


rule decode:
    input: phase("decode")
    localrule: True
