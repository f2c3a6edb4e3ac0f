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

from didascalia import DidascaliaError
from didascalia.files import write_text
from didascalia.pipeline.jobs import PHASES
from didascalia.pipeline.outputs import seal, sole_use, verify
from support.projects import TINY

BLOWS = {
    "kill -9": lambda pid: os.killpg(pid, signal.SIGKILL),
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),
    "kill -9 of Snakemake alone": lambda pid: os.kill(pid, signal.SIGKILL),
}


def forget(project, phases):
    for phase in phases:
        shutil.rmtree(project.folder / "data/tiny" / phase)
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
    """The first trial starts from nothing, so it also shows that two such runs agree."""
    draw, expected, phases = random.Random(trial), project.scores.read_bytes(), list(PHASES)
    struck = phases[(trial + 4) % len(phases)]
    forget(project, phases[phases.index(struck) if trial else 0 :])
    with strike(project, struck, [*BLOWS][trial % len(BLOWS)], draw.uniform(0, 3)):
        project.run("snakemake")
    assert project.scores.read_bytes() == expected


def test_a_second_run_in_the_same_folder_is_refused(project):
    with sole_use(Path("data/tiny")):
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
    assert project.outputs("train_cell/*paper-seed2*")
    assert project.scores.read_bytes() == before


def test_a_job_checks_the_part_of_an_output_that_it_reads(tmp_path):
    for part in ("shard-1", "shard-10"):
        write_text(tmp_path / part / "captions", "whole")
    seal(tmp_path, {})
    write_text(tmp_path / "shard-10/captions", "cut")
    verify(tmp_path, ["shard-1"])
    for parts in (["shard-10"], ["shard-10/captions"], ["shard-1", "."]):
        with pytest.raises(DidascaliaError, match="shard-10/captions is damaged"):
            verify(tmp_path, parts)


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


def test_a_write_that_fails_leaves_the_old_file(small_disk):
    write_text(small_disk / "file", "old")
    fill(small_disk, but=0)
    with pytest.raises(OSError, match=r"No space left.*file"):
        write_text(small_disk / "file", "new")
    assert {path.name: path.read_text() for path in small_disk.glob("*file")} == {"file": "old"}


def test_no_network_with_and_without_a_cached_model():
    from didascalia.hub import weights_file

    weights_file("timm/resnet18.a1_in1k", None)
    program = (
        "from didascalia import errors, hub\n"
        "for name in ('timm/resnet18.a1_in1k', 'timm/never-fetched'):\n"
        "    print(errors.exit_status(lambda: hub.weights_file(name, None) and None, print))"
    )
    with socket.socket() as closed:  # bound, and not listening
        closed.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | offline)
    cached, message, status = printed.decode().splitlines()
    assert (cached, status) == ("0", "1")
    assert message.startswith("Could not load the model timm/never-fetched")
    assert "network" in message


def test_a_worker_refuses_code_that_changed_during_the_run():
    from didascalia.pipeline.worker import work

    with pytest.raises(DidascaliaError, match="code changed during this run"):
        work(
            Path("data/tiny/train/train_cell/x"),
            {"function": "training.train.train", "code": "old"},
        )
