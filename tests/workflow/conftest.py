import os
import shutil

import pytest
from filelock import FileLock

from support import every_rule
from support.projects import Project
from support.servers import FileServer


@pytest.fixture(scope="session")
def every_output(tmp_path_factory):
    """The study of every rule after `snakemake`, run once for all of pytest's workers."""
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "every-rule"
    with FileLock(f"{folder}.lock"), FileServer(folder / ".host") as host:
        if not (folder / "output.txt").exists():
            project = every_rule.create(folder, host)
            output = project.run("snakemake --cores 2")
            every_rule.score_one_similarity(project)
            (folder / "output.txt").write_text(output)
    return Project(folder)
