# What goes before and around the jobs: working out the keys, the study's lock, and the display.
from difflib import get_close_matches

from didascalia.cli.display import Display
from didascalia.cli.workflow import profile_warnings
from didascalia.pipeline.outputs import BACKUPS, SYSTEMS_READY, aside, discard, link_folder
from didascalia.pipeline.job import settings_in
from didascalia.pipeline.outputs import SPENT, lock_study
from didascalia.settings.machine import machine
from didascalia.settings.schema import suggest


@cache
def files_to_wait_for():
    """Those under `systems` that a rule makes. Their content is in keys, so it must come first."""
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
        if not has_java() and not all(map(os.path.exists, phase_outputs("score"))):
            for reading in READINGS:
                reading["JAVA"] = False  # scores made with Java are kept where there is none
            forget_keys()
        study_outputs()


def check_workflow():
    """Where there are other rules, --config may be for them."""
    if workflow.is_main_process:
        for message in profile_warnings():
            print(f"warning: {message}", file=sys.stderr)
    with plain_errors():
        machine()  # the profile passes over a mistake in local.yaml
        for unknown in config.keys() - {"study", "update_lock"}:
            if all(map(is_ours, workflow.rules)) or get_close_matches(unknown, ["study"], 1, 0.8):
                raise DidascaliaError(
                    f"--config {unknown}: unknown key. {suggest(unknown, ['study'])} "
                    "Every other setting is in params.yaml."
                )
        if not rules.cut_corpus.output[0].startswith(DATA):
            raise DidascaliaError(
                f"didascalia writes to {DATA}/ and {RESULTS}/. Take the `prefix` out of its module."
            )
    # A job on a cluster reads the rules again, and finds those files as they are to be.
    is_ready = not workflow.is_main_process and all(map(os.path.exists, files_to_wait_for()))
    if is_ready or not files_to_wait_for():
        settle_keys()


def download_models(jobs):
    """A cluster's compute nodes often have no network, so they must find each model cached."""
    jobs = [job for job in jobs if "/report/" not in job.output[0]]  # which only name models
    for settings in {id(s): s for job in jobs for s in settings_in([*job.params])}.values():
        settings.download_models()
    if any("/draft_captions/" in job.output[0] for job in jobs) and not DRAFTS_ON_A_SERVER:
        hub.download(STUDY.score.draft_baseline, draft_revision(STUDY.score.draft_baseline))


class StudyRun:
    """This study's part of a run of Snakemake."""

    def __init__(self):
        self.lock, self.display, self.admitted = None, None, set()

    def admit(self, jobs):
        """Make ready for these jobs, but for those that are another study's or known already."""
        jobs = [job for job in jobs if job.rule.module_globals["NAME"] == NAME]
        keyed = {Path(path): job for job in jobs for path in job.output if path in KEYED}
        new = {folder: job for folder, job in keyed.items() if folder not in self.admitted}
        self.admitted.update(new)
        if not jobs:
            return
        with plain_errors():
            if not self.lock:
                self.lock = lock_study(Path(DATA))
                self.display = Display(Path(DATA), parallel_threads())
                if "DVC_STAGE" not in os.environ:  # whose stages are one run, begun by `plan`
                    Path(DATA, SPENT).unlink(missing_ok=True)
                remove_stale_backups()
                stop_polling()
            save_lock(LOCK)
            if forced := [folder for folder in new if is_forced(str(folder), forced_names())]:
                discard(Path(DATA), forced)
            # Snakemake also redoes a finished job whose input is missing. Its backup answers.
            for folder in [folder for folder in new if folder.exists()]:
                link_folder(folder, aside(folder, BACKUPS))
                del new[folder]
            for message in lock_warnings(new):
                print(f"warning: {message}", file=sys.stderr)
            if not workflow.local_exec:
                download_models(new.values())
            # An import is done once if two jobs need it. CUDA does not survive a fork.
            if not GPU and len(new) > 1:
                fork_jobs(with_torch=sum(phase_of(folder) in TORCH_PHASES for folder in new) > 1)
            self.display.watch({folder: timed_job(folder, job) for folder, job in new.items()})

    def finish(self, succeeded, any_failed):
        """Say the errors again, below Snakemake's own report. A shared reason is said once."""
        if not self.display:
            return
        self.display.close()
        errors = {message.partition("] ")[2]: message for message in self.display.errors}
        lines = [f"error: {message}" for message in errors.values()]
        if any_failed and not lines:
            lines = [f"If no error is above, memory or disk space may have run out. See {LOGS}/."]
        if not succeeded:
            print("", *lines, "Finished jobs are kept.", sep="\n", file=sys.stderr)


end_constraints()
READINGS = join_readings(NAME)
if len(READINGS) == 1:
    when_read(check_workflow)
    STUDY_RUN = StudyRun()
    around_jobs(STUDY_RUN.admit, STUDY_RUN.finish)
