"""Some scripts run only in studies that no test has, and no linter follows their imports."""

import ast
from importlib import import_module

import pytest

from didascalia.pipeline.flow import shipped

SCRIPTS = sorted(shipped("workflow/scripts").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_what_a_script_imports_exists(script):
    for node in ast.walk(ast.parse(script.read_text())):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            found = getattr(import_module(node.module), alias.name, None)
            assert found is not None or import_module(f"{node.module}.{alias.name}")
