import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _plugins(tmp_path, monkeypatch):
    """The examples, and the manual's classes as `manual.py`, forgotten after each test."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    page = (ROOT / "docs/plugins.md").read_text()
    (tmp_path / "manual.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr("didascalia.settings.plugins._loaded", set())
    yield
    for name, module in [*sys.modules.items()]:
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
