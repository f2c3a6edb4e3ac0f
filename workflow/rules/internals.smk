# All that this workflow takes from Snakemake's internals, each with its reason.
import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.script import PythonScript

from didascalia.utils.errors import DidascaliaError, describe_error
from didascalia.utils.fork import can_fork, run_forked

os.environ["PYTHONUTF8"] = "1"  # for the jobs, whatever the locale
# By default torch's threads spin so long for each other that they crawl on a busy machine.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

if workflow.output_settings.dryrun:  # the profile quietens Snakemake, but a dry run is for reading
    (workflow.output_settings.quiet or set()).clear()
elif workflow.output_settings.quiet:  # what `quiet` lets through would break up the display
    CHATTER = ("Select jobs to execute", "Execute ", "RuleException:\nCalledProcessError")
    logger.addFilter(lambda record: not str(record.msg).startswith(CHATTER))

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


def fork_jobs(with_torch):
    """Start our jobs as forks of one process, if they run here and as they are."""
    is_plain = workflow.local_exec and not workflow.deployment_settings.deployment_method
    # A fork imports the main program again, which only Snakemake's own is known to bear.
    if not (is_plain and can_fork() and "snakemake" in sys.argv[0]):
        return
    start_afresh = PythonScript.execute_script
    imports = ["didascalia.utils.preload_torch"] if with_torch else []

    def start(script, file, edit=False):
        # A fork has one thread, until it applies its `compute`.
        fits_a_fork = script.threads == 1 or script.params.get("compute")
        if fits_a_fork and any(str(each) in KEYED for each in script.output):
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


def forced_names():
    """The rules, phases and folders that -R, -f or -F ask to have done again."""
    settings = workflow.dag_settings
    if settings is None:  # while the rules are being read
        return frozenset()
    names = [*settings.forcerun, *(settings.targets if settings.forcetargets else ())]
    return frozenset(["*"] if settings.forceall else map(os.path.normpath, names))


def force(paths):
    """Have the jobs that make these run, though their outputs exist. For input functions."""
    workflow.dag.forcefiles.update(paths)


def scheduled_outputs():
    """What the jobs of this run will make, each with the minutes that its rule declares."""
    jobs = workflow.dag.needrun_jobs()
    return [(str(path), job.resources.get("runtime", 1)) for job in jobs for path in job.output]


def remove_stale_backups():
    """Snakemake copies an `update` folder aside, and trips over the copy that a killed run left."""
    for path in rules.publish.output:
        workflow.persistence.cleanup_backup(Path(path))
