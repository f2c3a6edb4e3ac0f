"""Code is in a key only as its rule's `version`. This fails if an output changes without it.

After raising a version, record the outputs again: DIDASCALIA_RECORD=1 pytest -k versions
"""

import os
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from didascalia.utils.files import file_digest, read_json, write_json

RECORD = Path(__file__).with_name("stage_outputs.json")
# These follow long training, or a library's rounding. tests/formats holds what stored models say.
BY_SHAPE = ("decode_cell", "score_system", "keep_model", "write_report", "train_skipgram")


def summary(rule, file):
    """Text exactly, and numbers roughly, since processors round differently."""
    if rule in BY_SHAPE or file.suffix in (".zip", ".gz"):
        is_record = file.suffix == ".json"
        return " ".join(read_json(file)) if is_record else ""
    if file.name == "history.json":
        return read_json(file)["losses"][0]
    if file.name == "scores.json":
        return [value for value in read_json(file).values() if not isinstance(value, str)]
    if file.name == "weights.safetensors":
        return " ".join(f"{name}{[*each.shape]}" for name, each in sorted(load_file(file).items()))
    if file.suffix == ".safetensors":
        return [float(each.astype(float).std()) for _, each in sorted(load_file(file).items())]
    return "" if file.name == "images.jsonl" else file_digest(file)[:12]


def test_a_stages_output_changes_only_with_its_version(finished):
    found = {}
    for folder in finished.outputs("*/*.*"):
        rule, manifest = folder.parent.name, read_json(folder / "manifest.json")
        stage = found.setdefault(rule, {"version": manifest["version"]})
        job = folder.stem.split("_")[0] + folder.stem.partition("_")[2][6:]  # without the label
        stage |= {f"{job}/{name}": summary(rule, folder / name) for name in manifest["files"]}
    if os.environ.get("DIDASCALIA_RECORD"):
        write_json(RECORD, found)
    recorded = read_json(RECORD)
    assert found.keys() == recorded.keys()
    for rule, stage in recorded.items():
        roughly = {
            name: pytest.approx(value, rel=0.01) if isinstance(value, list) else value
            for name, value in stage.items()
        }
        assert found[rule] == roughly, f"raise the version of {rule}, and see this file's docstring"
