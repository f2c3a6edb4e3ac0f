import gc
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings

from didascalia.data.translation.budget import BUDGET
from didascalia.pipeline import listing
from didascalia.pipeline.fork import can_fork
from support import warm
from support.projects import Project
from support.servers import FileServer, HubServer

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
# After a shell's `&`, the commands that tests start would otherwise ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(warm.GC_THRESHOLD)

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("quick")


def pytest_configure(config):
    if "TEST_WARM_STARTS" not in os.environ:  # pytest's workers inherit it, and share the processes
        home = tempfile.TemporaryDirectory()  # short enough for a socket's name
        config.add_cleanup(home.cleanup)
        os.environ["TEST_WARM_STARTS"] = f"{os.getpid()} {home.name}"


def pytest_collection_modifyitems(items):
    for item in items:
        if {"finished", "browser", "real_data"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # The longest go first, or one worker would still be at them when the others are done.
    items.sort(key=lambda item: "every_output" not in item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def _own_machine(tmp_path_factory):
    """No test sees the developer's mirrors or cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith(("DIDASCALIA_MIRROR", "AZURE_"))
        ]:
            patch.delenv(name)
        patch.setenv("DIDASCALIA_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DIDASCALIA_DEVICE", "cpu")
        patch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _warm_starts(_own_machine):
    if can_fork():
        owner, home = os.environ["TEST_WARM_STARTS"].split(" ", 1)
        with FileLock(f"{home}/lock"):
            if not Path(home, "settings").exists():
                warm.install(Path(home), int(owner))
        Project.stand_ins, listing.SNAKEMAKE[0] = home, f"{home}/python"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BUDGET.spent.clear()  # each test is a run of its own


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DIDASCALIA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_waiting(monkeypatch):
    """The waits that back-off asked for."""
    waits = []
    monkeypatch.setattr(
        "urllib3.util.retry.time", SimpleNamespace(sleep=waits.append, time=time.time)
    )
    return waits


@pytest.fixture
def host(tmp_path):
    (tmp_path / "host").mkdir()
    with FileServer(tmp_path / "host") as server:
        yield server


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on which every name is the model in `published/`. None of it is cached yet."""
    from huggingface_hub import constants, hf_api

    with HubServer(tmp_path / "published") as server:
        files = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(hf_api.api, "endpoint", server.address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # it remembers the address
        yield server


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("DIDASCALIA_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("no real data: DIDASCALIA_TEST_DATA can name a folder of it")
    return folder


@pytest.fixture
def didascalia(capsys):
    """Run the command in this process, and give its status, output and errors."""
    from didascalia.cli import main

    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The tiny study after `snakemake`. It is run once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "finished"
    with FileLock(f"{folder}.lock"):
        if not Project(folder).scores.exists():
            (folder / "output.txt").write_text(Project.create(folder).run("snakemake"))
    return Project(folder)


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    """A copy of it to work in."""
    copy = finished.copy(tmp_path / "my project")
    monkeypatch.chdir(copy.folder)
    return copy


@pytest.fixture
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def azure(monkeypatch):
    from support.servers import AzureServer

    with AzureServer() as server:
        monkeypatch.setenv("AZURE_TRANSLATOR_ENDPOINT", server.address)
        monkeypatch.setenv("AZURE_TRANSLATOR_KEY", server.KEY)
        yield server
