# What goes before and around the jobs: working out the keys, and the study's `Run`.
from difflib import get_close_matches
from functools import cache

from didascalia.evaluation.java import has_java
from didascalia.pipeline.migrations import upgrade_profile, upgrade_ratings
from didascalia.pipeline.outputs import PHASES, SYSTEMS_READY, is_made
from didascalia.pipeline.run import TORCH_PHASES, Run
from didascalia.settings.machine import machine
from didascalia.settings.schema import suggest


@cache
def files_to_wait_for():
    """The outside systems' files that a user's rule makes. Job keys hash their content."""
    files = [os.path.normpath(system.file) for system in STUDY.systems.values()]
    makers = [maker for maker in workflow.rules if maker is not rules.publish.rule]
    return [file for file in files if any(maker.is_producer(file) for maker in makers)]


if STUDY.systems:  # any checkpoint slows the start of every job on a cluster

    checkpoint wait_for_systems:
        input:
            lambda w: files_to_wait_for(),
        output:
            touch(f"{DATA}/{SYSTEMS_READY}"),
        localrule: True


@cache
def settle_keys():
    """Work out every key, so that a bad file is named before any job starts."""
    if workflow.is_main_process and files_to_wait_for():
        if not all(map(os.path.exists, files_to_wait_for())):
            force(rules.wait_for_systems.output)
        checkpoints.wait_for_systems.get()
    with plain_errors():
        scores = [folder for folder in study_outputs() if phase_of(folder) == "score"]
        # Scores that were made with Java are kept on a machine that has none.
        if not has_java() and not all(is_made(Path(folder)) for folder in scores):
            SYSTEMS.do_without_java()
            GRAPH.forget()
            study_outputs()


def check_workflow():
    """Refuse a mistake on the command line, in local.yaml or in a `module`, and settle the keys."""
    with plain_errors():
        if workflow.is_main_process and not is_dry_run():
            upgrade_profile()
            upgrade_ratings(NAME, PLAN.languages, [PLAN.source, *PLAN.test_sets.values()])
        machine()  # the profile passes over a mistake in local.yaml
        for unknown in config.keys() - {"study", "update_lock"}:  # it may be for a user's rules
            if all(map(is_ours, workflow.rules)) or get_close_matches(unknown, ["study"], 1, 0.8):
                raise DidascaliaError(
                    f"--config {unknown}: unknown key. {suggest(unknown, ['study'])} "
                    "Every other setting is in params.yaml."
                )
        if not rules.cut_corpus.output[0].startswith(DATA):
            raise DidascaliaError(
                f"didascalia writes to {DATA}/ and {RESULTS}/. Take the `prefix` out of its module."
            )
    # A job on a cluster reads the rules again, when those files have been made.
    is_ready = not workflow.is_main_process and all(map(os.path.exists, files_to_wait_for()))
    if is_ready or not files_to_wait_for():
        settle_keys()


def admit(jobs):
    """Make ready for those of these jobs that are this study's."""
    if jobs := [job for job in jobs if job.rule.module_globals["NAME"] == NAME]:
        with plain_errors():
            new = RUN.admit(jobs, forced_names(), parallel_threads(), workflow.local_exec)
        remove_stale_backups()
        stop_polling()
        # An import is done once if two jobs need it. CUDA does not survive a fork.
        if not GPU and len(new) > 1:
            fork_jobs(with_torch=sum(phase_of(folder) in TORCH_PHASES for folder in new) > 1)


for target in PHASES[:-1]:  # such as `snakemake train`. The last one prints the report.

    rule:
        name:
            target
        input:
            phase(target),
        localrule: True


end_constraints()
if len(join_readings(NAME)) == 1:
    RUN = Run(FOLDERS, GRAPH)
    when_read(check_workflow)
    around_jobs(admit, RUN.finish)
