# All that this workflow takes from Snakemake's internals, each with its reason.
# What it changes, it changes for its own rules alone: a user's behave as in any workflow.
import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import snakemake.jobs
from snakemake.persistence import PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript

from didascalia.errors import DidascaliaError, describe_error
from didascalia.pipeline.fork import can_fork, run_forked

os.environ["PYTHONUTF8"] = "1"  # for the jobs, whatever the locale
# By default torch's threads spin so long for each other that they crawl on a busy machine.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

RULES_FOLDER = workflow.current_basedir
EARLIER_CONSTRAINTS = dict(workflow.wildcard_constraints)


def is_ours(rule):
    return rule.basedir == RULES_FOLDER


def exempt_our_jobs(owner, question, answer):
    """Where the method `question` is asked of one of our jobs, call `answer` instead."""
    ask = getattr(owner, question, None)  # if it goes, a job that is run again finds its backup

    def asked(*arguments, **options):
        return answer() if is_ours(arguments[-1].rule) else ask(*arguments, **options)

    setattr(owner, question, asked)


async def no_files():
    return []


async def no_outputs():
    for output in ():
        yield output


def files_of_others(jobs, kind):
    return snakemake.jobs.jobfiles([job for job in jobs if not is_ours(job.rule)], kind)


# A change shows in our outputs' paths. And to record `_params`, Snakemake would import pandas.
for question in "params_changed input_changed code_changed software_stack_changed _params".split():
    exempt_our_jobs(PersistenceBase, question, list)
exempt_our_jobs(snakemake.jobs.Job, "outputs_older_than_script_or_notebook", no_outputs)
# They appear whole or not at all, and have a lock that a killed run gives up.
exempt_our_jobs(PersistenceBase, "incomplete", no_files)
PersistenceBase.all_inputfiles = lambda self: files_of_others(self.dag.jobs, "input")
PersistenceBase.all_outputfiles = lambda self: files_of_others(self.dag.needrun_jobs(), "output")


def is_worth_logging(record):
    """Our jobs report for themselves, and the scheduler's chatter would break up the display."""
    message, name = str(record.msg), getattr(record, "rule_name", None)
    if message.startswith("RuleException:\nCalledProcessError"):
        return RULES_FOLDER.get_path_or_uri(secret_free=True) not in message
    if name:
        return not is_ours(workflow.get_rule(name))
    return not message.startswith(("Select jobs to execute", "Execute ", "Updating checkpoint"))


if workflow.output_settings.dryrun:  # the profile quietens Snakemake, but a dry run is for reading
    (workflow.output_settings.quiet or set()).clear()
elif workflow.output_settings.quiet:
    logger.addFilter(is_worth_logging)

if shlex.quote(sys.executable) != sys.executable:  # `script:` does not quote Python's path
    execute = PythonScript._execute_cmd
    PythonScript._execute_cmd = lambda script, command, **values: execute(
        script, command.replace("{py_exec}", "{py_exec:q}"), **values
    )


@contextmanager
def plain_errors():
    """End on one message. Snakemake would dress any exception, SystemExit too, in a traceback."""
    try:
        yield
    except (DidascaliaError, OSError) as error:
        print(f"error: {describe_error(error)}", file=sys.stderr, flush=True)
        os._exit(1)


def end_constraints():
    """Our `wildcard_constraints` would bind the user's rules too. Ours have taken them by now."""
    workflow.wildcard_constraints.clear()
    workflow.wildcard_constraints.update(EARLIER_CONSTRAINTS)


def join_readings(name):
    """The globals of each reading of this study so far, since each `use rule` reads a module again.

    A later reading takes over the first one's keys, lock and rules.
    """
    readings = vars(workflow).setdefault("didascalia_readings", {}).setdefault(name, [])
    readings.append(globals())
    globals().update(readings[0])
    rules._rules.update(globals().setdefault("OUR_RULES", dict(rules._rules)))
    return readings


def when_read(action):
    """Call `action` once the user's rules have been read too."""
    check = workflow.check
    workflow.check = lambda: (check(), action())


def around_jobs(admit, finish):
    """As `onstart` and `onerror`, which are the user's, and which Snakemake ignores in a module.

    `admit` takes our jobs that are to run: at the start, and after each checkpoint.
    `finish` takes whether the run succeeded, and whether any of our jobs failed.
    """
    schedule = JobScheduler.schedule

    def our_jobs():
        return [job for job in workflow.dag.needrun_jobs() if is_ours(job.rule)]

    def watched(scheduler):
        if scheduler.workflow is not workflow or is_dry_run() or not workflow.is_main_process:
            return schedule(scheduler)
        update, succeeded = workflow.dag.postprocess_after_update, False

        async def update_and_admit():
            await update()
            admit(our_jobs())

        workflow.dag.postprocess_after_update = update_and_admit
        admit(our_jobs())
        try:
            return (succeeded := schedule(scheduler))
        finally:
            failed = [job for job in scheduler.failed if job.is_group() or is_ours(job.rule)]
            finish(succeeded, bool(failed))

    JobScheduler.schedule = watched


def fork_jobs(with_torch):
    """Start our jobs as forks of one process, if they run here and as they are."""
    is_plain = workflow.local_exec and not workflow.deployment_settings.deployment_method
    # A fork imports the main program again, which only Snakemake's own is known to bear.
    if not (is_plain and can_fork() and "snakemake" in sys.argv[0]):
        return
    start_afresh = PythonScript.execute_script
    imports = ["didascalia.pipeline.preload_torch"] if with_torch else []

    def start(script, file, edit=False):
        # A fork has one thread, until it applies its `compute`.
        fits_a_fork = script.threads == 1 or script.params.get("compute")
        if fits_a_fork and any(str(output) in GRAPH.inputs for output in script.output):
            run_forked(file, [*imports, "snakemake.cli", "didascalia.pipeline.job"])
        else:
            start_afresh(script, file, edit)

    PythonScript.execute_script = start


def stop_polling():
    """Snakemake's limit on jobs a second leaves a timer for each job, which wakes it for ever."""
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


def is_dry_run():
    return workflow.output_settings.dryrun


def parallel_threads():
    """How many threads the run's jobs may have at once."""
    return workflow.cores if workflow.local_exec else workflow.nodes * THREADS


def our_name(name):
    """What we call a rule that a module has renamed. A user's rule has none, and a path its own."""
    if not workflow.is_rule(name):
        return os.path.normpath(name)
    return next((ours for ours, proxy in OUR_RULES.items() if proxy.rule.name == name), None)


def forced_names():
    """The rules, phases and folders that -R, -f or -F ask to have done again."""
    settings = workflow.dag_settings
    if settings is None:  # while the rules are being read
        return frozenset()
    names = [*settings.forcerun, *(settings.targets if settings.forcetargets else ())]
    return frozenset(["*"] if settings.forceall else map(our_name, names))


def force(paths):
    """Have the jobs that make these run, though their outputs exist. For input functions."""
    workflow.dag.forcefiles.update(paths)


def remove_stale_backups():
    """Snakemake copies an `update` folder aside, and trips over the copy that a killed run left."""
    for path in rules.publish.output:
        workflow.persistence.cleanup_backup(Path(path))
