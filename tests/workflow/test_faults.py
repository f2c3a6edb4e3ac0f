"""A run ends in the right table or in a clear message. DIDASCALIA_KILLS=50 gives the long form."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from didascalia.pipeline.outputs import PHASES, lock_study
from didascalia.storage.files import write_text
from support.projects import TINY, Project, changed, own_data

pytestmark = pytest.mark.slow
BLOWS = {
    "kill -9": lambda pid: os.killpg(pid, signal.SIGKILL),
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),
    "kill -9 of Snakemake alone": lambda pid: os.kill(pid, signal.SIGKILL),
}


def forget(project, phases):
    for phase in phases:
        for home in ("data/tiny", "data/tiny/.kept"):
            shutil.rmtree(project.folder / home / phase)
    shutil.rmtree(project.folder / "results")


def strike(project, phase, blow, delay):
    """Start a run, and hit it `delay` seconds after a job of `phase` has begun its work."""
    partial = project.folder / "data/tiny/.partial"
    shutil.rmtree(partial, ignore_errors=True)
    process = project.start("snakemake")
    while not (partial / phase).exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    time.sleep(delay)
    with suppress(ProcessLookupError):
        BLOWS[blow](process.pid)
    process.wait(timeout=120)
    return process


@pytest.mark.parametrize("trial", range(int(os.environ.get("DIDASCALIA_KILLS", 1))))
def test_after_a_kill_the_same_command_gives_the_same_table(project, empty_cache, trial):
    draw, expected, phases = random.Random(trial), project.scores.read_bytes(), list(PHASES)
    struck = phases[(trial + 4) % len(phases)]
    forget(project, phases[phases.index(struck) :])
    with strike(project, struck, [*BLOWS][trial % len(BLOWS)], draw.uniform(0, 3)):
        project.run("snakemake")
    assert project.scores.read_bytes() == expected


def test_a_second_run_in_the_same_folder_is_refused(project):
    with lock_study(Path("data/tiny")):
        assert "Another run of the study tiny" in project.run("snakemake", fails=True)


def test_a_truncated_feature_file_and_a_diverging_cell_spare_the_other_cells(project):
    before = project.scores.read_bytes()
    (features,) = project.outputs("encode_part/*test*/features.safetensors")
    features.write_bytes(features.read_bytes()[:-9])
    project.change(
        "recipes.wild", TINY["recipes"]["paper"] | {"base": "paper", "training": {"rate": 1e38}}
    )
    project.change("grid", TINY["grid"][0] | {"recipes": ["paper", "wild"], "seeds": [2]})
    ending = project.run("snakemake", fails=True).rpartition("Exiting because")[2]
    assert "Training diverged" in ending
    assert f"Delete the folder {features.parent.relative_to(project.folder)}" in ending
    assert project.outputs("train_cell/*paper_*-seed2*")
    assert project.scores.read_bytes() == before


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=12m", "none", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, but):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - but))


def test_a_full_disk_is_named_and_the_next_run_finishes(finished, small_disk):
    project = finished.copy(small_disk / "project")
    forget(project, ["report"])
    fill(small_disk, but=150_000)
    assert "No space left on device. Free some space" in project.run("snakemake", fails=True)
    assert not project.scores.exists()
    (small_disk / "filler").unlink()
    project.run("snakemake")
    assert project.scores.read_bytes() == finished.scores.read_bytes()


def test_data_may_be_a_link_to_another_disk(project, small_disk):
    expected = project.scores.read_bytes()
    forget(project, ["report"])
    Path("data").symlink_to(shutil.move("data", small_disk))
    project.run("snakemake")
    assert project.scores.read_bytes() == expected
    project.run("git init --quiet")
    assert "data" not in project.run("git status --short")


def test_a_write_that_fails_leaves_the_old_file(small_disk):
    write_text(small_disk / "file", "old")
    fill(small_disk, but=0)
    with pytest.raises(OSError, match=r"No space left.*file"):
        write_text(small_disk / "file", "new")
    assert {path.name: path.read_text() for path in small_disk.glob("*file")} == {"file": "old"}


def test_no_network_with_and_without_a_cached_model():
    from didascalia.net.hub import weights_file

    weights_file("timm/resnet18.a1_in1k", None)
    program = (
        "import time; time.sleep = lambda seconds: None  # between the hub client's attempts\n"
        "from didascalia import errors\nfrom didascalia.net import hub\n"
        "for name in ('timm/resnet18.a1_in1k', 'timm/never-fetched'):\n"
        "    print(errors.exit_status(lambda: hub.weights_file(name, None) and None))"
    )
    with socket.socket() as closed:  # bound, and not listening
        closed.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        printed = subprocess.check_output(
            [sys.executable, "-uc", program], env=os.environ | offline, stderr=subprocess.STDOUT
        )
    cached, *_, message, status = printed.decode().splitlines()
    assert (cached, status) == ("0", "1")
    assert message.startswith("error: Could not load the model timm/never-fetched")
    assert "network" in message


def with_a_faulty_stage(project, statement):
    """Have the job that cuts the corpus run `statement` just before it reads the captions."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        "from didascalia.data.sources import Own\n"
        "load = Own.load\n"
        f"def faulty(self):\n    {statement}\n    return load(self)\n"
        "Own.load = faulty\n"
    )
    project.variables = {"PYTHONPATH": os.pathsep.join(["site", *sys.path])}


@pytest.fixture
def own_project(tmp_path):
    study = changed("source", own_data(Path("photos")), changed("grid", TINY["grid"][0]))
    return Project.create(tmp_path, study)


def test_a_file_edited_during_a_run_is_not_stored_under_its_old_key(own_project):
    with_a_faulty_stage(own_project, "open('captions.csv', 'a').write('0.png,A new caption.')")
    assert "changed during the run" in own_project.run("snakemake corpus", fails=True)
    assert not own_project.outputs("cut_corpus/*")


def test_a_crash_leaves_its_traceback_in_the_jobs_log(own_project):
    with_a_faulty_stage(own_project, "1 / 0")
    output = own_project.run("snakemake corpus", fails=True)
    (log,) = Path("logs/tiny/cut_corpus").iterdir()
    assert f"ZeroDivisionError('division by zero'). Please report {log}" in output
    assert "Traceback" in log.read_text()
    assert "in faulty" in log.read_text()


def test_a_run_killed_while_it_publishes_does_not_stop_the_next(project):
    shutil.copytree("results", ".snakemake/backups/results")  # as Snakemake leaves them
    project.scores.unlink()
    project.run("snakemake")
    assert project.scores.exists()
