# From a rule to the keyed folder that it makes. Nothing here knows any particular rule.
from functools import cache
from types import SimpleNamespace

from didascalia.pipeline.keys import KEY_LENGTH, job_key
from didascalia.pipeline.outputs import phase_of
from didascalia.cache.identity import Unkeyed, identity

MEMO = {}  # each setting's digest, so that the user's files are looked at once
KEYED = {}  # the input folders of each folder that `made` has named


wildcard_constraints:
    key=f"[0-9a-f]{{{KEY_LENGTH}}}",


def made(name, **wildcards):
    """The folder that the rule `name` makes for these wildcards, as an input of another rule."""
    wildcards.setdefault("test_set", "")  # the one wildcard that may be empty
    folder = keyed_folder(name, **{key: str(value) for key, value in wildcards.items()})
    # A folder that exists is up to date whatever its time, which a pull scrambles.
    return folder if is_forced(folder, forced_names()) else ancient(folder)


@cache
def keyed_folder(name, **wildcards):
    """Evaluate the rule's input and params, as Snakemake will, and fill in its output."""
    definition, w = getattr(rules, name), SimpleNamespace(**wildcards)
    inputs = {key: function(w) for key, function in definition.input.items()}
    params = {key: p(w) if callable(p) else p for key, p in definition.params.items()}
    folder = str(definition.output[0]).format(**wildcards, key=job_key(name, inputs, params, MEMO))
    KEYED[folder] = [*map(str, flatten(inputs.values()))]
    return folder


@cache
def is_forced(folder, names):
    """Whether -R names this folder, its rule, its phase, or anything that it is made from."""
    is_named = names.intersection(["*", folder, phase_of(folder), Path(folder).parent.name])
    return bool(is_named) or any(is_forced(parent, names) for parent in KEYED[folder])


def force_what_follows():
    """Snakemake forces only the jobs that -R names, and knows nothing of phases."""
    names = forced_names()
    force(folder for folder in KEYED if is_forced(folder, names))


def forget_keys():
    keyed_folder.cache_clear()
    KEYED.clear()


def study_outputs():
    """Every folder that the study's report and models are made from, and those themselves."""
    made("write_report")
    for language in LANGUAGES:
        made("keep_model", language=language)
    return list(KEYED)


def phase_outputs(name):
    return [folder for folder in study_outputs() if phase_of(folder) == name]


def phase(name):
    """The input of a phase's target, such as `snakemake train`."""

    def folders(wildcards):
        settle_keys()
        force_what_follows()
        return phase_outputs(name)

    return folders
