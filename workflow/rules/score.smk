from functools import partial

from didascalia.data.ratings import Ratings
from didascalia.evaluation.metrics import METRICS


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
    is_paid = isinstance(translator(language), Azure)
    if translator(language) and (asked or (asked is None and not is_paid)):
        paired = [cell for cell in by_size if cell._replace(language=SOURCE.language) in CELLS]
        # A recipe that learns English is a pivot already.
        largest = {c.recipe: c for c in reversed(paired) if c.recipe not in STUDY.english_recipes}
        chosen += [("pivot", cell) for cell in largest.values()]
    return chosen


@cache
def verdicts(language):
    found = Ratings.of_study(NAME, language).verdicts()
    return sorted((*key, *verdict) for key, verdict in found.items())


def baseline_name(system, cell):
    return f"{cell.language}-{system}-{cell.recipe}"


def baseline_captions(w):
    if w.system == "human":  # one reference stands in for a system's caption
        return []
    if w.system == "draft" and base_language(w.language) == "en":
        return made("draft_captions")
    if w.system == "draft":
        return made("translate_drafts", language=w.language)
    if w.system == "pivot":
        return made("pivot_baseline", **cell_of(w)._asdict())
    data = {"language": w.language, "shards": w.shards, "recipe": w.recipe}
    return made("caption_baseline", **data, system=w.system)


def all_scores():
    """The language of every folder of scores."""
    scores = {made("score_system", **cell._asdict()): cell.language for cell in CELLS}
    if STUDY.score.common_images:
        scores |= {made("score_common", **cell._asdict()): cell.language for cell in CELLS}
    for language in LANGUAGES:
        for system, cell in baselines(language):
            scores[made("score_baseline", **cell._asdict(), system=system)] = language
    for name, system in STUDY.systems.items():
        scores[made("score_outside", outside=name)] = system.language
    return scores


@cache
def captioning_systems():
    """Each system that has captions, by its name in the report: its language, and their maker."""
    found = {c.name: (c.language, partial(cell_captions, c)) for c in CELLS}
    for language in LANGUAGES:
        for system, cell in baselines(language):
            wildcards = SimpleNamespace(**cell._asdict(), system=system)
            found[baseline_name(system, cell)] = language, partial(baseline_captions, wildcards)
    for name, system in STUDY.systems.items():
        found[f"outside-{name}"] = system.language, partial(made, "read_outside", outside=name)
    return found


rule score_system:
    """Every metric but METEOR of one cell's captions."""
    input:
        captions=lambda w: cell_captions(cell_of(w)),
        references=lambda w: [references(w.language, split) for split in SPLITS],
        training=lambda w: training_captions(w.language, first_shards(w.shards)),
    output:
        directory(DATA + "/score/score_system/" + CELL + ".{key}"),
    params:
        splits=SPLITS,
        language=lambda w: w.language,
        java=lambda w: JAVA,
        metrics=METRICS,
        version=1,
    log:
        LOGS + "/score_system/" + CELL + ".{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/score_system.py"


rule score_common:
    """The same, on the images that every language has references for."""
    input:
        captions=lambda w: cell_captions(cell_of(w)),
        references=lambda w: [made("share_references", language=w.language)],
        training=lambda w: training_captions(w.language, first_shards(w.shards)),
    output:
        directory(DATA + "/score/score_common/" + CELL + ".{key}"),
    params:
        splits=[SPLIT],
        language=lambda w: w.language,
        java=lambda w: JAVA,
        metrics=METRICS,
        version=1,
    log:
        LOGS + "/score_common/" + CELL + ".{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/score_system.py"


rule score_baseline:
    """The same for a baseline, which has the cell whose data it used."""
    input:
        captions=baseline_captions,
        references=lambda w: [references(w.language, SPLIT)],
        training=lambda w: training_captions(w.language, first_shards(w.shards)),
    output:
        directory(DATA + "/score/score_baseline/" + CELL + "-{system}.{key}"),
    params:
        splits=[SPLIT],
        language=lambda w: w.language,
        java=lambda w: JAVA,
        metrics=METRICS,
        version=1,
    log:
        LOGS + "/score_baseline/" + CELL + "-{system}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/score_system.py"


rule score_outside:
    """The same for another system. Its training captions are unknown."""
    input:
        captions=lambda w: made("read_outside", outside=w.outside),
        references=lambda w: [references(STUDY.systems[w.outside].language, SPLIT)],
        training=lambda w: [],
    output:
        directory(DATA + "/score/score_outside/{outside}.{key}"),
    params:
        splits=[SPLIT],
        language=lambda w: STUDY.systems[w.outside].language,
        java=lambda w: JAVA,
        metrics=METRICS,
        version=1,
    log:
        LOGS + "/score_outside/{outside}.{key}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    script:
        "../scripts/score_system.py"


rule score_similarity:
    """How like its photographs a system's captions are, to SigLIP."""
    input:
        captions=lambda w: captioning_systems()[w.scored][1](),
        images=lambda w: made("encode_part", encoder=encoder_label(JUDGE), part=SPLIT),
    output:
        directory(DATA + "/score/score_similarity/{scored}.{key}"),
    params:
        language=lambda w: captioning_systems()[w.scored][0],
        encoder=lambda w: JUDGE,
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
    """Find the dev and test photographs that a language's ratings are of."""
    input:
        images=lambda w: [photographs(split) for split in SPLITS],
    output:
        directory(DATA + "/score/match_ratings/{language}.{key}"),
    params:
        source=lambda w: SOURCE,
        verdicts=lambda w: verdicts(w.language),
        version=1,
    log:
        LOGS + "/match_ratings/{language}.{key}.log",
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
