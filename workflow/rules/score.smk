from typing import NamedTuple

from didascalia.data.ratings import Ratings
from didascalia.evaluation.metrics import plugin_columns


class System(NamedTuple):
    """What is scored: a model, a baseline with the cell whose data it uses, or an outside one."""

    kind: str  # as `Entry.system` in the report
    name: str
    cell: Cell
    test_set: str = ""
    outside: str = ""  # its name in params.yaml


def baselines(language):
    """Each baseline's system and cell. They get as much data as the language's largest cell."""
    by_size = sorted(cells_in(language), key=lambda cell: -cell.shards)
    # Which image is nearest depends on the encoder, so each has its own, at its largest cell.
    by_encoder = {}
    for cell in by_size:
        encoder = RECIPES[cell.recipe].encoder.model_copy(update={"regions": 0})
        by_encoder.setdefault(encoder_label(encoder), cell)
    nearest = [("nearest", cell) for cell in by_encoder.values()]
    chosen = [("fixed", by_size[0]), *nearest, ("human", by_size[0])]
    if STUDY.score.draft_baseline:
        chosen.append(("draft", by_size[0]))
    asked = STUDY.language(language).pivot_baseline
    if translator(language) and (asked or (asked is None and not translator(language).paid)):
        paired = [cell for cell in by_size if cell._replace(language=SOURCE.language) in CELLS]
        # A recipe that learns English is a pivot already.
        largest = {c.recipe: c for c in reversed(paired) if c.recipe not in STUDY.english_recipes}
        chosen += [("pivot", cell) for cell in largest.values()]
    return chosen


@cache
def verdicts(language):
    found = Ratings.of_study(NAME, language).verdicts()
    return sorted((*key, *verdict) for key, verdict in found.items())


@cache
def scored_systems():
    """All that the study scores, by name: on its own split, and then on each other test set."""
    systems = [System("model", cell.name, cell) for cell in CELLS]
    for language in LANGUAGES:
        systems += [
            System(kind, f"{language}-{kind}-{cell.recipe}", cell)
            for kind, cell in baselines(language)
        ]
    elsewhere = [
        system._replace(name=system.name + test_set, test_set=test_set)
        for test_set in TEST_SETS
        for system in systems
        if system.cell.language in test_set_languages(test_set)
    ]
    for name, settings in STUDY.systems.items():
        cell = cells_in(settings.language)[0]
        systems.append(System("outside", f"outside-{name}", cell, outside=name))
    return {system.name: system for system in systems + elsewhere}


def system_captions(system):
    cell, test_set = system.cell, system.test_set
    if system.kind == "model":
        return cell_captions(cell, test_set)
    if system.kind == "outside":
        return made("read_outside", outside=system.outside)
    if system.kind == "human":  # one reference stands in for a system's caption
        return []
    if system.kind == "draft" and base_language(cell.language) == "en":
        return made("draft_captions", test_set=test_set)
    if system.kind == "draft":
        return made("translate_drafts", language=cell.language, test_set=test_set)
    if system.kind == "pivot":
        return made("pivot_baseline", **cell._asdict(), test_set=test_set)
    data = {"language": cell.language, "shards": cell.shards, "recipe": cell.recipe}
    return made("caption_baseline", **data, system=system.kind, test_set=test_set)


def system_scores(system):
    if system.kind == "outside":
        return made("score_outside", outside=system.outside)
    wildcards = system.cell._asdict() | {"test_set": system.test_set}
    if system.kind == "model":
        return made("score_system", **wildcards)
    return made("score_baseline", **wildcards, system=system.kind)


def all_scores():
    """The language of every folder of scores."""
    scores = [(system_scores(s), s.cell.language) for s in scored_systems().values()]
    if STUDY.score.common_images:
        common = [(made("score_common", **cell._asdict()), cell.language) for cell in CELLS]
        scores = scores[: len(CELLS)] + common + scores[len(CELLS) :]
    return dict(scores)


def cell_training(w):
    return training_captions(w.language, first_shards(w.shards))


def similarity_features(w):
    part = scored_part(scored_systems()[w.scored])
    return made("encode_part", encoder=encoder_label(SIMILARITY_ENCODER), part=part)


def similarity_photographs(w):
    return screened(scored_part(scored_systems()[w.scored]))


def metric_source(w):
    """Where a plug-in metric finds the photographs. Ours look at none."""
    return source_of(getattr(w, "test_set", "")) if plugin_columns(STUDY.score.metrics) else None


rule score_system:
    """Every metric but METEOR of one cell's captions."""
    input:
        captions=lambda w: cell_captions(cell_of(w), w.test_set),
        references=lambda w: [references(w.language, split) for split in splits_of(w)],
        training=cell_training,
    output:
        directory(DATA + "/score/score_system/" + CELL_ON_SET + ".{key}"),
    params:
        splits=lambda w: [SPLIT] if w.test_set else SPLITS,
        language=lambda w: w.language,
        java=lambda w: JAVA,
        metrics=lambda w: STUDY.score.metrics,
        source=metric_source,
        version=2,
    log:
        LOGS + "/score_system/" + CELL_ON_SET + ".{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/score_system.py"


# On the images that every language has references for.
use rule score_system as score_common with:
    input:
        captions=lambda w: cell_captions(cell_of(w)),
        references=lambda w: [made("share_references", language=w.language)],
        training=cell_training,
    output:
        directory(DATA + "/score/score_common/" + CELL + ".{key}"),
    params:
        splits=[SPLIT],
    log:
        LOGS + "/score_common/" + CELL + ".{key}.log",


use rule score_system as score_baseline with:
    input:
        captions=lambda w: system_captions(System(w.system, "", cell_of(w), w.test_set)),
        references=lambda w: [references(w.language, scored_part(w))],
        training=cell_training,
    output:
        directory(DATA + "/score/score_baseline/" + CELL + "-{system}{test_set}.{key}"),
    params:
        splits=[SPLIT],
    log:
        LOGS + "/score_baseline/" + CELL + "-{system}{test_set}.{key}.log",


use rule score_system as score_outside with:
    input:
        captions=lambda w: made("read_outside", outside=w.outside),
        references=lambda w: [references(STUDY.systems[w.outside].language, SPLIT)],
        training=lambda w: [],  # unknown
    output:
        directory(DATA + "/score/score_outside/{outside}.{key}"),
    params:
        splits=[SPLIT],
        language=lambda w: STUDY.systems[w.outside].language,
    log:
        LOGS + "/score_outside/{outside}.{key}.log",


rule score_similarity:
    """How like its photographs a system's captions are, to SigLIP."""
    input:
        captions=lambda w: system_captions(scored_systems()[w.scored]),
        images=similarity_photographs,
        features=similarity_features,
    output:
        directory(DATA + "/score/score_similarity/{scored}.{key}"),
    params:
        language=lambda w: scored_systems()[w.scored].cell.language,
        encoder=lambda w: SIMILARITY_ENCODER,
        compute=COMPUTE,
        version=1,
    log:
        LOGS + "/score_similarity/{scored}.{key}.log",
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=60,
        gpu=GPU,
    script:
        "../scripts/score_similarity.py"


rule match_ratings:
    """Find the dev and test photographs, or another test set's, that have ratings."""
    input:
        images=lambda w: [photographs(split) for split in splits_of(w)],
    output:
        directory(DATA + "/score/match_ratings/{language}{test_set}.{key}"),
    params:
        source=lambda w: source_of(w.test_set),
        verdicts=lambda w: verdicts(w.language),
        version=1,
    log:
        LOGS + "/match_ratings/{language}{test_set}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/match_ratings.py"


rule score_meteor:
    """METEOR of all systems, in one start of Java."""
    input:
        scores=lambda w: list(all_scores()),
    output:
        directory(DATA + "/score/score_meteor/all.{key}"),
    params:
        languages=lambda w: list(all_scores().values()),
        split=SPLIT,
        version=1,
    log:
        LOGS + "/score_meteor/all.{key}.log",
    threads: 1
    resources:
        mem_mb=3000,
        runtime=60,
    script:
        "../scripts/score_meteor.py"


rule score:
    input:
        phase("score"),
    localrule: True
