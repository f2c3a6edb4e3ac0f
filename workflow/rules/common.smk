# The study's settings, and the input functions that several rules share.
import re

from didascalia.data.corpus.parts import shard_name
from didascalia.data.reviews import Decisions
from didascalia.data.text.letters import base_language
from didascalia.data.translation.translators import HuggingFace
from didascalia.evaluation.java import has_java
from didascalia.models.compute import device_kind, with_fast_gpu
from didascalia.models.recipes import similarity_encoder
from didascalia.pipeline.study import Cell, load_study
from didascalia.storage.files import digest
from didascalia.pipeline.lock_file import load_lock, save_lock
from didascalia.settings.machine import cap_instructions


def label(name, *settings):
    """A wildcard value that stands for these settings, so that recipes share the jobs they can."""
    return f"{re.sub('[^A-Za-z0-9_.-]', '_', name)}_{digest(identity([*settings], MEMO))[:6]}"


def encoder_label(encoder):
    return label(encoder.short_name(), encoder)


def training_label(recipe):
    """Recipes that differ only in their search have the same label, and so share their models."""
    # A plug-in goes by its class.
    name = (recipe.model or recipe.decoder).kind.partition(":")[2] or recipe.base
    if recipe.model:
        return label(name, recipe.encoder, recipe.model)
    networks = [recipe.vlm] if recipe.vlm else [recipe.vocabulary, recipe.decoder]
    return label(name, recipe.encoder, *networks, recipe.training)


def one_of(values):
    return "|".join(map(re.escape, values))


with plain_errors():
    NAME, STUDY = load_study(str(config.get("study", "")))
    # STUDY holds wishes. What a rule takes from it goes through `resolved`, and so the lock.
    LOCK = load_lock(NAME, online=not is_dry_run(), update=config.get("update_lock", ()))
    COMPUTE = STUDY.compute.resolved(LOCK)
    CAN_CAP = cap_instructions(COMPUTE.instructions)
    TRAINING_COMPUTE, FAST_GPU = with_fast_gpu(LOCK)
    SOURCE, CELLS = STUDY.source.resolved(LOCK), STUDY.cells()
    BORROWED = STUDY.borrow and STUDY.borrow.resolved(LOCK)
    if SOURCE.kind == "own":
        LOCK.record("data own", identity(SOURCE, MEMO)[:16])
    LANGUAGES = list(dict.fromkeys(cell.language for cell in CELLS))
    RECIPES = {cell.recipe: STUDY.recipe(cell.recipe).resolved(LOCK) for cell in CELLS}
    TRAININGS = {training_label(recipe): recipe for recipe in RECIPES.values()}
    ENCODERS = {encoder_label(recipe.encoder): recipe.encoder for recipe in RECIPES.values()}
    SIMILARITY_ENCODER = None
    if STUDY.score.similarity:
        SIMILARITY_ENCODER = similarity_encoder(STUDY.score.similarity).resolved(LOCK)
        ENCODERS[encoder_label(SIMILARITY_ENCODER)] = SIMILARITY_ENCODER
    # By `@NAME`, which ends the names of their jobs. While dev is scored, no test set is looked at.
    TEST_SETS = {
        f"@{name}": source.resolved(LOCK)
        for name, source in STUDY.test_sets.items()
        if STUDY.score.split == "test"
    }
    DECISIONS = {language: Decisions(NAME, language, SOURCE) for language in LANGUAGES}

DATA, LOGS, RESULTS = f"data/{NAME}", f"logs/{NAME}", f"results/{NAME}"
CELL = "{language}-{shards}-{embedding}-{recipe}-seed{seed}"
CELL_ON_SET = CELL + "{test_set}"  # which is empty for the study's own dev and test
SPLIT = STUDY.score.split  # the one that the tables show
SPLITS = list(dict.fromkeys(["dev", SPLIT]))
JAVA = True
THREADS, GPU = COMPUTE.threads, int(COMPUTE.device == "cuda")
NEWS = []  # of the lock's choices
# A cluster's compute nodes often have no network, so a job that needs one stays on the login node.
ASKS_A_SERVICE = any(translator.destination() for translator in STUDY.translators())
TORCH_PHASES = ("features", "train", "decode")


wildcard_constraints:
    language=one_of(LANGUAGES),
    recipe=one_of([*RECIPES, *TRAININGS]),
    encoder=one_of(ENCODERS),
    embedding="random|skipgram",
    part=r"dev|test|train|shard-\d+|borrowed|added-[\w-]+|@[\w-]+",
    split=r"dev|test|@[\w-]+",
    test_set=r"(@[\w-]+)?",
    shards=r"\d+",
    seed=r"\d+",


def lock_warnings(scheduled=()):
    """Where this machine differs from the lock. Only a job that has to run stops for it."""
    warnings = [*dict.fromkeys(NEWS), *LOCK.mismatches()]
    if scheduled and not CAN_CAP:
        warnings.append(f"This processor has no {COMPUTE.instructions}, and rounds its own way.")
    if any(phase_of(folder) in TORCH_PHASES for folder in scheduled):
        if STUDY.compute.device == "auto" and not GPU and device_kind() == "cuda":
            warnings.append(
                "params.lock has `device: cpu`, so the GPU stays idle. To use it, run "
                f"`didascalia lock --study {NAME} --update device`."
            )
    return warnings


def cell_of(w):
    return Cell(w.language, int(w.shards), w.embedding, w.recipe, int(w.seed))


def splits_of(w):
    """The parts that a model captions in one job."""
    return [w.test_set] if w.test_set else SPLITS


def scored_part(w):
    return w.test_set or SPLIT


def cells_in(language):
    return [cell for cell in CELLS if cell.language == language]


def first_shards(count):
    return [shard_name(number) for number in range(1, int(count) + 1)]


def shards_in_use(language):
    return first_shards(max(cell.shards for cell in cells_in(language)))


@cache
def translator(language):
    """The machine translator at hand for `language`, whether or not training uses it."""
    settings = STUDY.language(language)
    if not settings.translator and (settings.existing or language == SOURCE.language):
        return None
    chosen = settings.translator or HuggingFace(kind="huggingface")
    return resolved_translator(chosen, SOURCE.language, language)


@cache
def english_translator(language):
    """What puts borrowed pairs, drafts and tuned captions, which are English, into `language`."""
    settings = STUDY.language(language)
    chosen = settings.from_english or (SOURCE.language == "en" and settings.translator)
    return resolved_translator(chosen or HuggingFace(kind="huggingface"), "en", language)


def resolved_translator(chosen, source, target):
    """The user hears of its terms when the lock first chooses it for them."""
    resolved = STUDY.capped(chosen).resolved_for(LOCK, source, target)
    if f"translator {source} to {target}" in LOCK.used.keys() - LOCK.stored.keys():
        NEWS.extend([resolved.introduction(source, target)] * bool(resolved.terms(source, target)))
    return resolved


def translator_memory(w):
    return translator(w.language).memory_mb(SOURCE.language, w.language)


def english_translator_memory(w):
    return english_translator(w.language).memory_mb("en", w.language)


def borrowed_captions(language):
    if not STUDY.borrow:
        return []
    if base_language(language) == STUDY.borrow.dataset.language:
        return [made("borrow_pairs")]
    return [made("translate_borrowed", language=language)]


def captions(language, part):
    """A part's captions in `language`, before any review."""
    if language == SOURCE.language:
        return made("copy_part", part=part)
    if STUDY.language(language).existing:
        return made("look_up_part", language=language, setting="existing", part=part)
    return made("translate_part", language=language, part=part)


def translator_digest(language):
    """It changes whenever the language's translations may."""
    maker = STUDY.language(language).existing or translator(language)
    return digest(identity([maker, getattr(maker, "version", 1)], MEMO))[:KEY_LENGTH]


@cache
def corrections(language):
    return DECISIONS[language].training_corrections(translator_digest(language))


@cache
def validated(language):
    return DECISIONS[language].validated()


def training_captions(language, parts):
    """Those parts' captions, as a reviewer has corrected them, and then any added and borrowed."""
    if corrections(language):
        folders = [made("apply_reviews", language=language, part=part) for part in parts]
    else:
        folders = [captions(language, part) for part in parts]
    added = [made("add_pairs", language=language)] if STUDY.language(language).added else []
    return folders + added + borrowed_captions(language)


def references(language, split):
    if split in TEST_SETS:
        return made("choose_test_references", language=language, test_set=split)
    return made("choose_references", language=language, split=split)


def extra_parts(language):
    """What `language` trains on besides the source's shards."""
    added = [f"added-{language}"] if STUDY.language(language).added else []
    return added + (["borrowed"] if STUDY.borrow else [])


@cache
def source_of(part):
    if part.startswith("added-"):
        language = part.removeprefix("added-")
        ours = {"language": language, "duplicates": SOURCE.duplicates}
        return STUDY.language(language).added.model_copy(update=ours)
    return BORROWED if part == "borrowed" else TEST_SETS.get(part, SOURCE)


def photographs(part):
    """The folder that lists a part's usable photographs."""
    if part in TEST_SETS:
        return made("read_test_set", test_set=part)
    if part.startswith("added-"):
        return made("add_pairs", language=part.removeprefix("added-"))
    return made("borrow_pairs") if part == "borrowed" else made("check_photographs", part=part)


def held_out_from(part):
    """The scored parts that `part` may have no photograph of."""
    later = {"test": [], "dev": ["test"]}.get(part, ["dev", "test"])
    return [*map(photographs, later)]


def parts_seen_in(*languages):
    """All that those languages' models learn from, or are chosen on."""
    parts = (part for code in languages for part in shards_in_use(code) + extra_parts(code))
    return ["dev", *dict.fromkeys(parts)]


def screened(part):
    """As `photographs`, but a test set is without those that a model has seen."""
    return made("screen_test_set", test_set=part) if part in TEST_SETS else photographs(part)


def features(recipe, part):
    return made("encode_part", encoder=encoder_label(recipe.encoder), part=part)


def training_features(recipe, language, shards):
    return [features(recipe, part) for part in first_shards(shards) + extra_parts(language)]


def vocabulary_of(language, shards, recipe):
    """The wildcards of a model's vocabulary. Its `scope` is `split`, or a shard count."""
    settings = recipe.vocabulary
    is_translated = language != SOURCE.language and not STUDY.language(language).existing
    is_free = not is_translated or translator(language).cheap
    is_whole = settings.scope == "split" or (settings.scope == "auto" and is_free)
    scope = "split" if is_whole else str(shards)
    return {"language": language, "scope": scope, "min_count": settings.min_count}


def parts_in(scope):
    return ["train"] if scope == "split" else first_shards(scope)


def vectors(language, shards, recipe):
    vocabulary = vocabulary_of(language, shards, recipe)
    return made("align_vectors", **vocabulary, width=recipe.decoder.width)


def rules_of(recipe):
    """The rule that trains its models, and the one that captions with them."""
    if recipe.model:
        return "train_model", "decode_model"
    return ("tune_cell", "decode_tuned") if recipe.vlm else ("train_cell", "decode_cell")


def model(cell):
    recipe = RECIPES[cell.recipe]
    shared = STUDY.trained_cell(cell)._replace(recipe=training_label(recipe))
    return made(rules_of(recipe)[0], **shared._asdict())


def decoded(cell, test_set=""):
    """What a cell's model wrote, before any translation."""
    rule_name = rules_of(RECIPES[cell.recipe])[1]
    return made(rule_name, **STUDY.trained_cell(cell)._asdict(), test_set=test_set)


def cell_captions(cell, test_set=""):
    if STUDY.trained_cell(cell) == cell:
        return decoded(cell, test_set)
    return made("translate_tuned", **cell._asdict(), test_set=test_set)
