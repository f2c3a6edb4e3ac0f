"""Start scripts as forks of one process that has done their slow imports."""

import multiprocessing
import runpy
import sys
import tempfile
import threading
from collections.abc import Sequence
from multiprocessing.connection import wait
from subprocess import CalledProcessError

# Starting a process also collects the exit status of any other, which can be read only once.
_collecting = threading.Lock()


def can_fork() -> bool:
    """Not on macOS, whose libraries crash in a fork, nor if its socket's path is too long."""
    return sys.platform == "linux" and len(tempfile.gettempdir().encode()) < 70


def run_forked(script: str, imports: Sequence[str] = ()) -> None:
    """As `python script` on one thread. The first call's `imports` are done once for all."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["didascalia.pipeline.preload", *imports])
    process = context.Process(target=_run, args=(script,))
    with _collecting:
        process.start()
    wait([process.sentinel])
    with _collecting:
        process.join()
    if process.exitcode:
        raise CalledProcessError(process.exitcode, script)


def _run(script: str) -> None:
    # As in a fresh process. Otherwise tqdm's lock is a named semaphore, which a job would leak.
    multiprocessing.set_start_method("fork", force=True)
    runpy.run_path(script, run_name="__main__")
