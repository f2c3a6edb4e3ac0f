# The study's plan, and the way from a rule to the keyed folder that it makes.
import re

from didascalia.cache.identity import Unkeyed
from didascalia.models.encoders.settings import FEATURES_VERSION, WORD_VECTORS_VERSION
from didascalia.pipeline.keys import KEY_LENGTH, Graph
from didascalia.pipeline.lock_file import load_lock
from didascalia.pipeline.outputs import phase_of
from didascalia.pipeline.plan.folders import Folders
from didascalia.pipeline.plan.resolved import MOST_DESCRIBED, Plan, cell_of, parts_in
from didascalia.pipeline.plan.systems import System, Systems, folders_of
from didascalia.pipeline.study import load_study


def made(name, **wildcards):
    """The folder that the rule `name` makes for these wildcards, as an input of another rule."""
    wildcards.setdefault("test_set", "")  # the one wildcard that may be empty
    return as_input(GRAPH.folder(name, **{key: str(value) for key, value in wildcards.items()}))


def as_input(folder):
    """A folder that exists is up to date whatever its time, which a pull scrambles."""
    return folder if GRAPH.is_forced(folder, forced_names()) else ancient(folder)


with plain_errors():
    NAME, STUDY = load_study(str(config.get("study", "")))
    PLAN = Plan(NAME, STUDY, load_lock(NAME, not is_dry_run(), config.get("update_lock", ())))
GRAPH, FOLDERS = Graph(rules, PLAN.memo), Folders(PLAN, made)
SYSTEMS = Systems(FOLDERS)

DATA, LOGS, RESULTS = f"data/{NAME}", f"logs/{NAME}", f"results/{NAME}"
CELL = "{language}-{shards}-{embedding}-{recipe}-seed{seed}"
CELL_ON_SET = CELL + "{test_set}"  # which is empty for the study's own dev and test
THREADS, GPU = PLAN.compute.threads, int(PLAN.compute.device == "cuda")
SMALL = {"mem_mb": 3000, "runtime": 30}  # the resources of a job that runs no network
# A cluster's compute nodes often have no network, so a job that needs one stays on the login node.
ASKS_A_SERVICE = any(translator.destination() for translator in STUDY.translators())


def one_of(values):
    return "|".join(map(re.escape, values or ["-"]))


wildcard_constraints:
    **dict.fromkeys(["shards", "seed", "min_count", "width"], r"\d+"),
    key=f"[0-9a-f]{{{KEY_LENGTH}}}",
    language=one_of(PLAN.languages),
    recipe=one_of([*PLAN.recipes, *PLAN.trainings]),
    encoder=one_of(PLAN.encoders),
    outside=one_of(STUDY.systems),
    embedding="random|skipgram",
    setting="existing|references|human_translations",
    system="fixed|nearest|human|pivot|draft",
    part=r"dev|test|train|shard-\d+|borrowed|added-[\w-]+|@[\w-]+",
    split=r"dev|test|@[\w-]+",
    test_set=r"(@[\w-]+)?",
    scope=r"split|\d+",


def translation(route):
    """The params of a rule that translates by the `Route` that `route` gives for its wildcards."""
    return {
        "translator": lambda w: route(w).translator,
        "source": lambda w: route(w).source,
        "target": lambda w: route(w).target,
        "version": lambda w: route(w).translator.version,
    }


def study_outputs():
    """Every folder that the study's findings and models are made from, and those themselves."""
    made("write_findings")
    for language in PLAN.languages:
        made("keep_model", language=language)
    return list(GRAPH.inputs)


def force_what_follows():
    """Snakemake forces only the jobs that -R names, and knows nothing of phases."""
    names = forced_names()
    force(folder for folder in GRAPH.inputs if GRAPH.is_forced(folder, names))


def phase(name):
    """The input of a phase's target, such as `snakemake train`."""

    def folders(wildcards):
        settle_keys()
        force_what_follows()
        return [folder for folder in study_outputs() if phase_of(folder) == name]

    return folders
