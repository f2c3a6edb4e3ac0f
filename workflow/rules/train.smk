# Here `recipe` is a `training_label`, such as paper_3fa2c1.


def vocabulary(w):
    return made("count_words", **vocabulary_of(w.language, w.shards, TRAININGS[w.recipe]))


def pretrained_vectors(w):
    return vectors(w.language, w.shards, TRAININGS[w.recipe]) if w.embedding == "skipgram" else []


def text_tower_vectors(w):
    recipe = TRAININGS[w.recipe]
    if not recipe.decoder.needs_word_vectors():
        return []
    words = vocabulary_of(w.language, w.shards, recipe)
    return made("encode_words", **words, encoder=encoder_label(recipe.encoder))


rule train_cell:
    """Train one cell's model. A killed job goes on from its checkpoint."""
    input:
        vocabulary=vocabulary,
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(TRAININGS[w.recipe], w.language, w.shards),
        dev_captions=lambda w: captions(w.language, "dev"),
        dev_features=lambda w: features(TRAININGS[w.recipe], "dev"),
        vectors=pretrained_vectors,
        word_vectors=text_tower_vectors,
    output:
        directory(DATA + "/train/train_cell/" + CELL + ".{key}"),
    params:
        decoder=lambda w: TRAININGS[w.recipe].decoder,
        training=lambda w: TRAININGS[w.recipe].training,
        seed=lambda w: int(w.seed),
        fast_gpu=FAST_GPU,
        compute=TRAINING_COMPUTE,
        version=1,
    log:
        LOGS + "/train_cell/" + CELL + ".{key}.log",
    priority: lambda w: int(w.shards)  # or the largest cell may end the run alone
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=720,
        gpu=GPU,
    script:
        "../scripts/train_cell.py"


rule train:
    input:
        phase("train"),
    localrule: True
