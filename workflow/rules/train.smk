# Here the wildcard `recipe` is a `training_label`, such as paper_3fa2c1.
def trained(w):
    return PLAN.trainings[w.recipe]


rule train_cell:
    """Train one cell's model, of whatever kind. A killed job goes on from its checkpoint."""
    input:
        captions=lambda w: FOLDERS.training_captions(w),
        features=lambda w: FOLDERS.training_features(trained(w), w),
        dev_captions=lambda w: FOLDERS.captions(w.language, "dev"),
        dev_features=lambda w: FOLDERS.features(trained(w).encoder, "dev")[0],
        vocabulary=lambda w: FOLDERS.words(trained(w), w).get("vocabulary", []),
        skipgram_vectors=lambda w: FOLDERS.words(trained(w), w).get("skipgram", []),
        text_tower_vectors=lambda w: FOLDERS.words(trained(w), w).get("text_tower", []),
    output:
        directory(DATA + "/train/train_cell/" + CELL + ".{key}"),
    params:
        stage="models.cells:train_cell",
        recipe=lambda w: trained(w).without("encoder", "search"),
        sources=lambda w: PLAN.sources_of(PLAN.training_parts(w), trained(w).learns_from_pictures),
        language=lambda w: w.language,
        seed=lambda w: int(w.seed),
        compute=PLAN.compute,
        version=3,
    log:
        LOGS + "/train_cell/" + CELL + ".{key}.log",
    priority: lambda w: trained(w).priority + int(w.shards)  # or the largest may end the run alone
    threads: THREADS
    resources:
        mem_mb=lambda w: trained(w).memory_mb,
        runtime=720,
        gpu=GPU,
    script:
        "../scripts/job.py"
