"""Code is in a key only as its rule's `version`. This fails if an output changes under its key.

When keys have changed, record the outputs again: DIDASCALIA_RECORD=1 pytest -k versions
That refuses an output that has changed under a key that this record, or an earlier one, has.
"""

import json
import operator
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from didascalia.models.kinds import PRESETS
from didascalia.pipeline.digests import NUMERIC, job_name
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.outputs import PHASES, file_digests
from didascalia.settings.machine import processor_flags
from didascalia.storage.files import read_json, read_jsonl, write_text

RECORD = Path(__file__).with_name("stage_outputs.json")
EXACT_ANYWHERE = ("cut_corpus", "copy_part", "collect_existing", "look_up_part", "read_outside")


def observe(project):
    """Each file's digest, and for other libraries' rounding, its captions or its tensors' size."""
    jobs, machine = {}, {}
    for folder in project.outputs("*/*.*"):
        manifest = read_json(folder / "manifest.json")
        machine = {name: manifest["libraries"].get(name) for name in NUMERIC}
        files = jobs[job_name(folder)] = {}
        for name, sha256 in file_digests(folder).items():
            files[name] = [sha256[:12]]
            if name.endswith(".safetensors"):
                tensors = load_file(folder / name).values()
                files[name].append(round(sum(float(t.astype(float).std()) for t in tensors), 4))
            elif name == "captions.jsonl" and folder.parts[-3] == "decode":
                files[name].append([row["text"] for row in read_jsonl(folder / name)])
    machine.pop("didascalia")  # it is what is on trial
    return {"machine": dict(sorted(machine.items())), "jobs": jobs}


def is_close(before, after):
    if isinstance(before, float):
        return after == pytest.approx(before, rel=0.02)
    same = sum(old == new for old, new in zip(before, after, strict=False))
    return len(before) == len(after) and same >= 0.75 * len(before)


def changed_files(recorded, found):
    """Under keys that both have: to the byte on any processor, and roughly with other libraries."""
    changed, libraries = (
        [],
        ([each["machine"].get(n) for n in NUMERIC] for each in (recorded, found)),
    )
    rounds_alike = operator.eq(*libraries) and "avx2" in processor_flags()  # the study's cap
    for job in recorded["jobs"].keys() & found["jobs"].keys():
        before, after = recorded["jobs"][job], found["jobs"][job]
        is_exact = rounds_alike or job.split("/")[1] in EXACT_ANYWHERE
        changed += [f"{job}/{name}" for name in before.keys() ^ after.keys()]
        for name in before.keys() & after.keys():
            (old, *rough), (new, *now) = before[name], after[name]
            if old != new and (is_exact or not all(map(is_close, rough, now))):
                changed.append(f"{job}/{name}")
    return sorted(changed)


def records():
    """Today's and every committed one, so that neither deleting nor editing it hides a change."""
    texts = [RECORD.read_text()] if RECORD.exists() else []

    def git(*arguments):
        done = subprocess.run(["git", *arguments], cwd=RECORD.parent, capture_output=True)
        return done.stdout.decode()

    with suppress(FileNotFoundError):  # no git
        commits = git("log", "--format=%H", "--", RECORD.name).split()
        texts += [git("show", f"{commit}:./{RECORD.name}") or "{}" for commit in commits]
    return [record for record in map(json.loads, texts) if "jobs" in record]


def write_record(found):
    """A line for each job, so that a diff shows which have new keys."""
    jobs = [f"{json.dumps(job)}: {json.dumps(files)}" for job, files in found["jobs"].items()]
    machine, lines = json.dumps(found["machine"]), ",\n".join(jobs)
    write_text(RECORD, f'{{"machine": {machine},\n"jobs": {{\n{lines}\n}}}}\n')


def guard(found):
    changed = sorted({file for record in records() for file in changed_files(record, found)})
    changed.sort(key=lambda file: PHASES.index(file.split("/")[0]))
    assert not changed, "these changed under their keys: raise the `version` of the first's rule"
    if os.environ.get("DIDASCALIA_RECORD"):
        write_record(found)
    assert found["jobs"].keys() == read_json(RECORD)["jobs"].keys(), "see this file's docstring"


@pytest.mark.slow
def test_a_stages_output_changes_only_with_its_key(every_output):
    guard(observe(every_output))


def test_the_record_has_every_rule_and_recipe_and_real_captions():
    text = "".join(file.read_text() for file in shipped("workflow").rglob("*.smk"))
    rules = set(re.findall(r"(?m)^(?:use rule \w+ as|rule) (\w+)", text)) - {"publish", *PHASES}
    jobs = read_json(RECORD)["jobs"]
    assert {job.split("/")[1] for job in jobs} == rules
    for recipe in PRESETS:
        decoded = [job for job in jobs if re.match(rf"decode/decode_cell/en-.*-{recipe}-seed", job)]
        assert any(jobs[decoded[0]]["captions.jsonl"][1])


@pytest.mark.parametrize("torch", ["the same", "another"])
def test_it_cannot_be_recorded_again_without_a_new_key(monkeypatch, tmp_path, torch):
    def outputs(key, caption, torch="the same"):
        files = {"captions.jsonl": [caption, [caption]]}
        return {"machine": {"torch": torch}, "jobs": {f"decode/decode_cell/a.{key}": files}}

    monkeypatch.setitem(globals(), "RECORD", tmp_path / "record.json")
    monkeypatch.setenv("DIDASCALIA_RECORD", "1")
    guard(outputs("old", "A dog."))
    for command in ("init", "add .", "-c user.name=a -c user.email=b commit -m record"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    (tmp_path / "record.json").unlink()
    with pytest.raises(AssertionError, match="raise the `version`"):
        guard(outputs("old", "A cat.", torch))
    guard(outputs("new", "A cat.", torch))
