# The rules of a recipe's `model`, of the phases train and decode. Other plug-ins need no rules of
# their own. As in train.smk, the `recipe` of a training job is a `training_label`.


rule train_model:
    """Have a plug-in model fit itself to one cell's pairs."""
    input:
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(TRAININGS[w.recipe], w.language, w.shards),
        dev_captions=lambda w: captions(w.language, "dev"),
        dev_features=lambda w: features(TRAININGS[w.recipe], "dev"),
    output:
        directory(DATA + "/train/train_model/" + CELL + ".{key}"),
    params:
        sources=lambda w: [source_of(part) for part in training_parts(w)],
        model=lambda w: TRAININGS[w.recipe].model,
        language=lambda w: w.language,
        seed=lambda w: int(w.seed),
        compute=COMPUTE,
        version=1,
    log:
        LOGS + "/train_model/" + CELL + ".{key}.log",
    priority: lambda w: int(w.shards)
    threads: THREADS
    resources:
        mem_mb=8000,
        runtime=720,
        gpu=GPU,
    script:
        "../scripts/train_model.py"


rule decode_model:
    """Caption the scored images with it."""
    input:
        trained=lambda w: model(cell_of(w)),
        images=lambda w: [features(RECIPES[w.recipe], split) for split in splits_of(w)],
    output:
        directory(DATA + "/decode/decode_model/" + CELL_ON_SET + ".{key}"),
    params:
        sources=lambda w: [source_of(split) for split in splits_of(w)],
        model=lambda w: RECIPES[w.recipe].model,
        language=lambda w: w.language,
        seed=lambda w: int(w.seed),
        compute=COMPUTE,
        version=1,
    log:
        LOGS + "/decode_model/" + CELL_ON_SET + ".{key}.log",
    threads: THREADS
    resources:
        mem_mb=8000,
        runtime=240,
        gpu=GPU,
    script:
        "../scripts/decode_model.py"
