"""No linter follows a rule's `stage`, and some stages run in no quick test."""

import re
from inspect import signature

import pytest

from didascalia.pipeline.flow import shipped
from didascalia.settings.plugins import load_class

TEXT = "".join(file.read_text() for file in sorted(shipped("workflow/rules").glob("*.smk")))
RULES = {
    name: body
    for name, body in re.findall(r"(?ms)^rule (\w+):(.*?)(?=^\S)", TEXT)
    if "stage=" in body
}


@pytest.mark.parametrize("name", RULES)
def test_a_rule_gives_its_stage_all_that_it_needs(name):
    stage = load_class("didascalia." + re.search(r'stage="(.*)"', RULES[name])[1])
    _output, *needed = (n for n, p in signature(stage).parameters.items() if p.default is p.empty)
    given = re.findall(r"(?m)^ {8}(\w+)=", RULES[name])
    assert set(needed) <= {
        *given,
        *["translator", "source", "target"] * ("**translation" in RULES[name]),
    }
