# The tuned recipe's rules, of the phases features, train and decode. As in train.smk, the `recipe`
# of a training job is a `training_label`.
from didascalia.models.settings import IMAGE_TOKENS_VERSION


def vision_label(recipe):
    return label(Path(recipe.vlm.name).name, recipe.vlm.vision())


VISIONS = {vision_label(recipe): recipe.vlm.vision() for recipe in RECIPES.values() if recipe.vlm}


wildcard_constraints:
    vision=one_of(VISIONS or ["-"]),
    max_pairs=r"\d+|all",


def tokens(recipe, split):
    return made("encode_tokens", vision=vision_label(recipe), split=split)


def training_tokens(w):
    recipe = TRAININGS[w.recipe]
    data = {"language": w.language, "shards": w.shards, "max_pairs": recipe.vlm.max_pairs or "all"}
    return made("encode_pairs", vision=vision_label(recipe), **data)


def training_parts(w):
    return first_shards(w.shards) + extra_parts(w.language)


rule encode_tokens:
    """Run a vision-language model's frozen half over the dev or test photographs."""
    input:
        images=lambda w: photographs(w.split),
    output:
        directory(DATA + "/features/encode_tokens/{vision}-{split}.{key}"),
    params:
        source=lambda w: source_of(w.split),
        vlm=lambda w: VISIONS[w.vision],
        fast_gpu=FAST_GPU,
        compute=TRAINING_COMPUTE,
        version=IMAGE_TOKENS_VERSION,
    log:
        LOGS + "/encode_tokens/{vision}-{split}.{key}.log",
    priority: lambda w: 1000 if w.split == "dev" else 0  # tuning waits for dev
    threads: THREADS
    resources:
        mem_mb=6000,
        runtime=240,
        gpu=GPU,
    script:
        "../scripts/encode_tokens.py"


rule encode_pairs:
    """The same for the photographs to tune on. It is of the phase train, as it follows captions."""
    input:
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        images=lambda w: [photographs(part) for part in training_parts(w)],
    output:
        directory(DATA + "/train/encode_pairs/{language}-{shards}-{max_pairs}-{vision}.{key}"),
    params:
        sources=lambda w: [source_of(part) for part in training_parts(w)],
        vlm=lambda w: VISIONS[w.vision],
        max_pairs=lambda w: None if w.max_pairs == "all" else int(w.max_pairs),
        fast_gpu=FAST_GPU,
        compute=TRAINING_COMPUTE,
        version=IMAGE_TOKENS_VERSION,
    log:
        LOGS + "/encode_pairs/{language}-{shards}-{max_pairs}-{vision}.{key}.log",
    priority: 1001  # the longest chain of jobs starts here
    threads: THREADS
    resources:
        mem_mb=6000,
        runtime=720,
        gpu=GPU,
    script:
        "../scripts/encode_pairs.py"


rule tune_cell:
    """Tune one cell's adapter. A killed job goes on from its checkpoint."""
    input:
        captions=lambda w: training_captions(w.language, first_shards(w.shards)),
        features=lambda w: training_features(TRAININGS[w.recipe], w.language, w.shards),
        tokens=training_tokens,
        dev_captions=lambda w: captions(w.language, "dev"),
        dev_features=lambda w: features(TRAININGS[w.recipe], "dev"),
        dev_tokens=lambda w: tokens(TRAININGS[w.recipe], "dev"),
    output:
        directory(DATA + "/train/tune_cell/" + CELL + ".{key}"),
    params:
        vlm=lambda w: TRAININGS[w.recipe].vlm,
        training=lambda w: TRAININGS[w.recipe].training,
        language=lambda w: w.language,
        seed=lambda w: int(w.seed),
        fast_gpu=FAST_GPU,
        compute=TRAINING_COMPUTE,
        version=2,
    log:
        LOGS + "/tune_cell/" + CELL + ".{key}.log",
    priority: 1001
    threads: THREADS
    resources:
        mem_mb=8000,
        runtime=720,
        gpu=GPU,
    script:
        "../scripts/tune_cell.py"


rule decode_tuned:
    """Caption the dev and test images, or another test set's, with one cell's adapter."""
    input:
        model=lambda w: model(cell_of(w)),
        images=lambda w: [features(RECIPES[w.recipe], split) for split in splits_of(w)],
        tokens=lambda w: [tokens(RECIPES[w.recipe], split) for split in splits_of(w)],
    output:
        directory(DATA + "/decode/decode_tuned/" + CELL_ON_SET + ".{key}"),
    params:
        vlm=lambda w: RECIPES[w.recipe].vlm,
        encoder=lambda w: RECIPES[w.recipe].encoder,
        search=lambda w: RECIPES[w.recipe].search,
        language=lambda w: w.language,
        fast_gpu=FAST_GPU,
        compute=TRAINING_COMPUTE,
        version=3,
    log:
        LOGS + "/decode_tuned/" + CELL_ON_SET + ".{key}.log",
    priority: 1001
    # It ends the longest chain, when other cores are free. So a CPU takes two batches at once.
    threads: THREADS if GPU else 2 * THREADS
    resources:
        mem_mb=8000,
        runtime=240,
        gpu=GPU,
    script:
        "../scripts/decode_tuned.py"


rule translate_tuned:
    """Translate what a cell's English twin wrote."""
    input:
        captions=lambda w: decoded(cell_of(w), w.test_set),
    output:
        directory(DATA + "/decode/translate_tuned/" + CELL_ON_SET + ".{key}"),
    params:
        translator=lambda w: english_translator(w.language),
        source="en",
        target=lambda w: w.language,
        version=lambda w: english_translator(w.language).version,
    log:
        LOGS + "/translate_tuned/" + CELL_ON_SET + ".{key}.log",
    localrule: ASKS_A_SERVICE
    threads: THREADS
    resources:
        mem_mb=english_translator_memory,
        runtime=60,
    script:
        "../scripts/translate_folder.py"
