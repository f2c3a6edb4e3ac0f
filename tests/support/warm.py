"""Commands and jobs as forks of a process that has done their imports.

Imports are most of what a tiny study costs. `install` makes a folder of stand-ins for `snakemake`,
`dvc`, `didascalia` and `python`. Each runs this file, which hands its arguments, folder,
environment and streams to a server, and ends with the fork's status. The program is the real one.
"""

# A stand-in must start in no time, so it imports little, and no pathlib.
# ruff: noqa: PTH109, PTH123
import fcntl
import marshal
import os
import socket
import sys

COMMANDS = ("snakemake", "dvc", "didascalia")
# Libraries read these as they load, so a process that has other values starts afresh.
READ_ON_IMPORT = ("PYTHONPATH", "HF_", "LC_", "LANG")
GC_THRESHOLD = 50_000  # at the default, much of a test is spent scanning the imported modules
IMPORTS = {
    "commands": """snakemake.cli snakemake.executors.local snakemake.script pandas
        snakemake.profiles snakemake.report.html_reporter snakemake.storage smart_open nbformat yte
        dvc.repo.plots dvc.repo.graph dvc.repo.datasets dvc.data_cloud pyparsing
        dvc.cli.parser dvc.repo.reproduce dvc.repo.index dvc.repo.experiments.run dvc.scm
        scmrepo.git.backend.dulwich scmrepo.git.backend.pygit2 dulwich.porcelain pygit2 networkx
        didascalia.pipeline.study didascalia.pipeline.publish didascalia.pipeline.run
        didascalia.data.reviews didascalia.data.ratings""",
    "jobs": """torch._dynamo torchvision snakemake.script scipy.stats gensim.models sacrebleu
        matplotlib.backends.backend_agg matplotlib.backends.backend_pdf fontTools.subset
        pillow_heif PIL.JpegImagePlugin PIL.GifImagePlugin multiprocessing.synchronize
        pycocoevalcap.tokenizer.ptbtokenizer pycocoevalcap.rouge.rouge pycocoevalcap.cider.cider
        didascalia.evaluation.systems didascalia.evaluation.baselines didascalia.pipeline.export
        transformers.models.auto.tokenization_auto transformers.models.auto.processing_auto
        transformers.models.siglip.modeling_siglip transformers.models.idefics3.modeling_idefics3
        didascalia.pipeline.job didascalia.report.render.build didascalia.models.cells
        didascalia.models.lstm.model didascalia.models.vlm.tuned""",
}


def install(home, owner):
    """Write the stand-ins. Their servers start when first needed, and end with the `owner` pid."""
    import shlex

    (home / "settings").write_bytes(marshal.dumps((owner, read_on_import())))
    for name in (*COMMANDS, "python"):
        command = shlex.join([sys.executable, "-IS", __file__, str(home), name])
        (home / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (home / name).chmod(0o755)


def read_on_import():
    found = {name: value for name, value in os.environ.items() if name.startswith(READ_ON_IMPORT)}
    return found | {"LC_CTYPE": None}  # which Python sets itself


def stand_in(home, name, arguments):
    with open(f"{home}/settings", "rb") as file:
        owner, variables = marshal.load(file)
    if name == "python" and arguments[:3] == ["-P", "-m", "snakemake"]:
        name, arguments = "snakemake", arguments[3:]
    program = f"{sys.executable.rpartition('/')[0]}/{name}"
    argv = [program, *arguments] if name in COMMANDS else arguments
    if read_on_import() != variables or not (name in COMMANDS or ".snakemake/scripts" in argv[0]):
        os.execv(sys.executable, [sys.executable, *argv])
    kind = "commands" if name in COMMANDS else "jobs"
    address = f"{home}/{kind}-{os.environ.get('DIDASCALIA_INSTRUCTIONS', 'native')}"
    with open(f"{address}.log", "a") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        if not os.access(address, os.F_OK):
            start_server(address, log, [home, kind, str(owner)])
        fcntl.flock(log, fcntl.LOCK_UN)
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(marshal.dumps((argv, os.getcwd(), dict(os.environ))))
        server.shutdown(socket.SHUT_WR)
        return int(server.recv(8) or sys.exit(f"The server has ended. See {address}.log"))


def start_server(address, log, arguments):
    import subprocess

    threads = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(64)
        command = [sys.executable, "-P", __file__, "--serve", *arguments]
        where = {"cwd": "/", "env": os.environ | threads, "start_new_session": True}
        subprocess.Popen(command, stdin=listener, stdout=log, stderr=log, **where)


def serve(home, kind, owner):
    import gc
    import multiprocessing.spawn  # noqa: F401  it must remember the real Python
    import threading
    from importlib import import_module

    from didascalia.pipeline import fork

    gc.disable()
    for module in IMPORTS[kind].split():
        import_module(module)
    load_tables(kind)
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    gc.enable()
    # So every job starts through the stand-in, and not as a fork of the run's own server.
    sys.executable, fork.can_fork = f"{home}/python", lambda: False
    listener = socket.socket(fileno=0)
    listener.settimeout(1)
    while True:
        try:
            client, _ = listener.accept()
        except TimeoutError:
            os.kill(int(owner), 0)  # raises once the tests are over
            continue
        if not (child := os.fork()):
            os._exit(run(client))
        # A thread waits for it, since forking so large a process twice costs as much as a job.
        threading.Thread(target=answer, args=(client, child), daemon=True).start()


def load_tables(kind):
    """Load what libraries put off until their first use: languages, code pages and fonts."""
    from didascalia.data.readers.decoding import detect_encoding
    from didascalia.data.translation.languages import language_name

    language_name("it")
    detect_encoding(b"A red circle.")
    if kind == "jobs":
        from matplotlib.figure import Figure

        from didascalia.report.render.plots import rendered

        figure = Figure(layout="constrained")
        figure.add_subplot(xscale="log")
        rendered(figure, "png")
        rendered(figure, "pdf")


def answer(client, child):
    with client:
        client.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def run(client):
    """Become the client's process, run its program, and end as Python would."""
    import atexit
    import runpy
    import threading
    import traceback

    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv, folder, environment = marshal.loads(client.makefile("rb").read())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    if not isinstance(status, int):
        print(status, file=sys.stderr)
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return status if isinstance(status, int) else 1


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(*sys.argv[2:])
    sys.exit(stand_in(*sys.argv[1:3], sys.argv[3:]))
