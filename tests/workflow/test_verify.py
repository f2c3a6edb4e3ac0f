"""`didascalia verify`, on the tiny study."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
import torch

from didascalia import DidascaliaError
from didascalia.data.sources import Shapes
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.pipeline.digests import job_name, load_digests
from didascalia.storage.files import read_json, write_json

RESULTS = Path("results/tiny")
ENGLISH = "en-1-random-paper-seed1"


def commit(project):
    for command in ("git init --quiet", "git add --all", "git commit --quiet --message results"):
        project.run(command)


def test_it_goes_past_the_caches_and_names_what_a_bad_cache_changed(project, empty_cache):
    encoder = Encoder(EncoderSettings(name="pixels"), torch.device("cpu"))
    encoder.run = lambda pixels, run=encoder.run: -run(pixels)
    encoder.encode_files(Shapes(kind="shapes").photographs([f"test-{n:05}.png" for n in range(12)]))
    outputs, lock = project.outputs("*/*.*"), Path("params.lock").read_bytes()
    assert f"identical: all {len(outputs)} outputs" in project.run("didascalia verify")
    assert not Path("data/tiny/.verify/project").exists()
    assert (project.outputs("*/*.*"), Path("params.lock").read_bytes()) == (outputs, lock)

    (features,) = project.outputs("encode_part/*-test.*")
    project.run(f"snakemake -R {features.relative_to(project.folder)}")  # from the cache
    said = project.run(f"didascalia verify --cell {ENGLISH}", fails=True)
    assert f"differs: first at {job_name(features)} (features.safetensors)" in said
    assert "not the processor" in said
    assert "CIDEr moved in 1 of 1 cells" in said
    computed = Path("data/tiny/.verify/project/data/tiny")
    assert [folder.name[:2] for folder in computed.glob("train/*/*")] == ["en"]


def test_a_changed_copy_is_named_with_the_first_stage_that_has_one(project):
    assert "identical" in project.run("didascalia verify --stored")
    for file, stage in {
        RESULTS / "models/it/weights.safetensors": "results/tiny/models/it/weights.safetensors",
        project.outputs("train_cell/it*/weights.safetensors")[0]: "train/train_cell/it",
        project.outputs("look_up_part/*dev*/captions.jsonl")[0]: "translate/look_up_part/it",
    }.items():
        file.write_bytes(file.read_bytes().replace(b"e", b"E", 1))
        assert f"differs: first at {stage}" in project.run("didascalia verify --stored", fails=True)


def causes(project, pattern, change, lock=None):
    """Why an output would differ from digests that `change` has been at."""
    (folder,) = project.outputs(pattern)
    stored = read_json(RESULTS / "digests.json")
    stored["outputs"][job_name(folder)]["files"]["extra"] = ""
    change(stored, job_name(folder))
    write_json(Path("other/digests.json"), stored)
    digests, _ = load_digests(RESULTS, "other")
    (difference,) = digests.differences(project.outputs("*/*.*"))
    return " ".join(digests.causes(difference, lock or digests.lock))


def test_it_tells_a_processor_from_a_library_from_data_from_a_key(project):
    def other_key(stored, name):
        stored["outputs"][f"{name}0"] = stored["outputs"].pop(name)

    def other_version(stored, name):
        other_key(stored, name)
        stored["outputs"][f"{name}0"]["version"] = 0

    model = "train_cell/en*"
    xeon = causes(project, model, lambda stored, _: stored.update(hardware=["A Xeon"]))
    assert xeon.startswith("processor: it was A Xeon")
    older = causes(project, model, lambda stored, _: stored["libraries"].update(torch=["1.0"]))
    assert older == f"library: torch {version('torch')} (was 1.0)"
    assert causes(project, "cut_corpus/*", lambda *_: None).startswith("data")
    assert "`device` in the lock was cpu" in causes(project, model, other_key, {"device": "cuda"})
    assert "had version 0" in causes(project, "cut_corpus/*", other_version)
    assert "a setting" in causes(project, model, other_key)


def test_a_moved_score_stands_beside_its_seeds_spread(project):
    digests, _ = load_digests(RESULTS, None)
    now = digests.cider[ENGLISH]
    digests.cider.update({ENGLISH: now - 5, "en-1-random-paper-seed2": now - 25})
    first, second = digests.movement(project.outputs("*/*.*")).splitlines()
    assert first == "CIDEr moved in 1 of 2 cells."
    assert second.endswith("(+5.0); its 2 seeds span 20.0")


def test_committed_digests_outrank_those_of_a_rerun_but_not_of_other_settings(project):
    commit(project)
    stored = read_json(RESULTS / "digests.json") | {"hardware": ["the reviewer's"]}
    write_json(RESULTS / "digests.json", stored)
    digests, origin = load_digests(RESULTS, None)
    assert digests.hardware != ["the reviewer's"]
    assert origin == "results/tiny/digests.json as committed at HEAD"

    stored["outputs"]["train/train_cell/new.0123456789"] = {"version": 1, "files": {}}
    write_json(RESULTS / "digests.json", stored)
    assert load_digests(RESULTS, None)[0].hardware == ["the reviewer's"]
    assert load_digests(RESULTS, "HEAD")[0] == digests
    with pytest.raises(DidascaliaError, match="nowhere is not a folder"):
        load_digests(RESULTS, "nowhere")


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "is damaged"), ("[]", "no valid format"), (json.dumps({"format": 9}), "has format 9")],
)
def test_damaged_digests_are_named(content, message):
    with pytest.raises(DidascaliaError, match="`snakemake` writes it"):
        load_digests(RESULTS, None)
    RESULTS.mkdir(parents=True)
    (RESULTS / "digests.json").write_text(content)
    with pytest.raises(DidascaliaError, match=rf"digests\.json.*{message}"):
        load_digests(RESULTS, None)


def test_without_its_lock_nothing_is_pruned(project):
    shutil.move("params.lock", "elsewhere")
    assert "params.lock lacks device" in project.run("didascalia prune --delete", fails=True)
    assert "device: cpu (new)" in project.run("didascalia lock")
    assert Path("params.lock").read_text() == Path("elsewhere").read_text()
