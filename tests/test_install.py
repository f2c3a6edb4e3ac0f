import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from didascalia import DidascaliaError
from didascalia.models import device
from didascalia.pipeline.provenance import provenance


def make_install(pythons):
    """Run it where the only Pythons are scripts that claim a version, and note what they do."""
    if not shutil.which("make"):
        pytest.skip("make is not installed")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(Path(__file__).parents[1] / name, name)
    Path("bin").mkdir()
    for name, minor in pythons.items():
        Path("bin", name).write_text(
            f'#!/bin/sh\n[ "$1" = -c ] || {{ echo "$0 $*" >> done; exit 1; }}\n'
            f'exec {sys.executable} -Sc "import sys; sys.version_info = (3, {minor}, 0); $2"\n'
        )
        Path("bin", name).chmod(0o755)
    environment = {"PATH": str(Path("bin").resolve())}
    return subprocess.run([shutil.which("make"), "install"], env=environment, capture_output=True)


def test_make_picks_a_python_that_has_wheels():
    make_install({"python3": 14, "python3.12": 12})
    assert Path("done").read_text().endswith("python3.12 -m venv .venv\n")


def test_make_says_at_once_that_there_is_none():
    assert b"needs Python 3.11, 3.12 or 3.13" in make_install({"python3": 14}).stderr
    assert not Path("done").exists()


@pytest.fixture
def cards(monkeypatch):
    """The capabilities of imagined cards, under a torch built as its Linux wheel is."""
    found = []
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: len(found),
        "get_device_capability": lambda card: found[card],
        "get_device_name": lambda card: "Tesla V100",
        "get_arch_list": lambda: ["sm_75", "sm_80", "sm_86", "sm_90", "sm_120", "compute_120"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    monkeypatch.setattr(device, "_slot", lambda: 0)
    return found


@pytest.mark.parametrize(
    ("capabilities", "chosen"),
    [
        ([(7, 0)], "cpu"),
        ([(6, 1)], "cpu"),
        ([(7, 5)], "cuda:0"),
        ([(8, 9)], "cuda:0"),
        ([(13, 0)], "cuda:0"),
        ([(6, 1), (8, 6)], "cuda:1"),
    ],
)
def test_auto_takes_only_a_card_with_kernels(cards, caplog, capabilities, chosen):
    cards += capabilities
    assert device.choose_device("auto") == torch.device(chosen)
    assert ("no kernels for the Tesla V100" in caplog.text) == (chosen == "cpu")


def test_asking_for_a_card_without_kernels_is_an_error(cards):
    cards += [(7, 0), (8, 0)]
    with pytest.raises(DidascaliaError, match="no kernels"):
        device.choose_device("cuda:0")


def test_the_declared_bounds_are_the_tested_versions():
    top = Path(__file__).parents[1]
    lines = [line for line in (top / "constraints.txt").read_text().splitlines() if line[0] != "#"]
    tested = {canonicalize_name(pin.name): pin.specifier for pin in map(Requirement, lines)}
    declared = tomllib.loads((top / "pyproject.toml").read_text())["project"]["dependencies"]
    for requirement in map(Requirement, declared):
        versions = [Version(end.version) for end in tested[canonicalize_name(requirement.name)]]
        lowest = min(Version(bound.version) for bound in requirement.specifier)
        assert all(version in requirement.specifier for version in versions), requirement
        assert (*lowest.release, 0)[:2] == min(versions).release[:2], requirement
    locked = dict(re.findall(r"- ([\w-]+)=([\w.]+)=", (top / "environment.yml").read_text()))
    assert locked["pytorch"] in tested["torch"]
    assert locked["torchvision"] in tested["torchvision"]


def test_provenance_has_the_libraries_and_follows_a_new_java(monkeypatch, empty_cache):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert {"torch", "tokenizers", "snakemake"} <= provenance()["libraries"].keys()
    assert "java" not in provenance()["libraries"]
    answers = {"java": """'Picked up -Xmx2g\nopenjdk version "17.0.15" 2025-04-15' >&2"""}
    for name, answer in (answers | {"apertium": "Apertium 3.8.3"}).items():
        Path(name).write_text(f"#!/bin/sh\necho {answer}\n")
        Path(name).chmod(0o755)
    assert {("java", "17.0.15"), ("apertium", "3.8.3")} <= provenance()["libraries"].items()
