from didascalia.pipeline.publish import is_published

PUBLISHED = "captions.csv curves.csv metrics.json provenance.json digests.json".split()


def shown_parts(w):
    parts = [PLAN.split, *PLAN.parts_seen_in(*PLAN.languages), *PLAN.test_sets]
    return [FOLDERS.screened(part) for part in dict.fromkeys(parts)]


def folders_in(*entries):
    return [as_input(str(folder)) for folder in folders_of(entries)]


def kept_models(w):
    settle_keys()
    return [made("keep_model", language=language) for language in PLAN.languages]


def findings_to_publish(w):
    """Going back to an earlier value makes nothing new, so results/ is judged by its content."""
    models, findings = kept_models(w), made("write_findings")
    if not is_published(Path(RESULTS), Path(findings), [*map(Path, models)]):
        force(rules.publish.output)
    force_what_follows()
    return findings


rule keep_model:
    """Pack a language's best model on dev."""
    input:
        systems=lambda w: folders_in(*SYSTEMS.candidates(w.language)),
    output:
        directory(DATA + "/report/keep_model/{language}.{key}"),
    params:
        stage="pipeline.export:keep_best",
        models=lambda w: SYSTEMS.candidates(w.language),
        from_english=lambda w: SYSTEMS.english_translator(w.language),
        version=6,
    log:
        LOGS + "/keep_model/{language}.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule write_findings:
    """Gather the scores, intervals, tests and choices, as data."""
    input:
        systems=lambda w: folders_in(*SYSTEMS.models(), *SYSTEMS.baselines(), *SYSTEMS.languages()),
        meteor=lambda w: made("score_meteor") if SYSTEMS.java and STUDY.score.meteor else [],
        photographs=shown_parts,
    output:
        directory(DATA + "/report/write_findings/findings.{key}"),
    params:
        stage="report.findings.study:write_findings",
        study=NAME,
        data=STUDY.credit(),
        settings=lambda w: SYSTEMS.settings(),
        models=lambda w: SYSTEMS.models(),
        baselines=lambda w: SYSTEMS.baselines(),
        languages=lambda w: SYSTEMS.languages(),
        test_sets=lambda w: SYSTEMS.test_sets(),
        version=3,
    log:
        LOGS + "/write_findings/findings.{key}.log",
    resources:
        **SMALL,
    script:
        "../scripts/job.py"


rule publish:
    """Copy the findings and the best models to results/, and render the report there."""
    input:
        findings=findings_to_publish,
        models=kept_models,
    output:
        # With `update`, Snakemake does not first delete what is there.
        [
            report(update(f"{RESULTS}/{name}"), category="Results")
            for name in ("report.html", "scores.csv")
        ],
        [update(f"{RESULTS}/{name}") for name in PUBLISHED],
        [update(directory(f"{RESULTS}/models/{language}")) for language in PLAN.languages],
    params:
        results=RESULTS,
        lock=lambda w: PLAN.lock.used,
    localrule: True
    script:
        "../scripts/publish.py"


rule report:
    """Print the main tables."""
    input:
        rules.publish.output,
    params:
        results=RESULTS,
        languages=PLAN.languages,
        notes=lambda w: PLAN.closing_notes(),
        lacks_meteor=lambda w: STUDY.score.meteor and not SYSTEMS.java,
    localrule: True
    script:
        "../scripts/summarize.py"
