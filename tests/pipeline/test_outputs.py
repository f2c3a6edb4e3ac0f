import shutil
from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.pipeline import outputs
from didascalia.pipeline.publish import publish
from didascalia.settings.schema import Settings
from didascalia.storage.files import write_text

HOME, RESULTS = Path("data/tiny"), Path("results/tiny")


def output(name, files, inputs=()):
    folder = HOME / ("report/keep_model" if name.startswith("it") else "train/rule") / name
    for file, text in files.items():
        write_text(folder / file, text)
    made = {"commit": None, "libraries": {}, "models": {}, "hardware": ""}
    outputs.write_manifest(folder, made | {"inputs": [*map(str, inputs)]})
    outputs.link_folder(folder, outputs.aside(folder, outputs.BACKUPS))
    return folder


def test_a_changed_file_is_named():
    folder = output("a.1", {"captions": "whole"})
    write_text(folder / "captions", "cut")
    with pytest.raises(DidascaliaError, match=r"a\.1/captions is not as"):
        outputs.verify(folder)


def test_discarding_takes_what_followed_and_its_backups():
    features = output("features.1", {"f": ""})
    model = output("model.1", {"f": ""}, [features])
    output("scores.1", {"f": ""}, [output("captions.1", {"f": ""}, [model])])
    outputs.discard(HOME, [model])
    assert outputs.keep_only(HOME, [features, model]) == 0
    assert list(features.parent.iterdir()) == [features]


def test_an_output_that_is_set_aside_comes_back_even_if_it_was_pulled_without_a_backup():
    old, new = output("model.1", {"f": "old"}), output("model.2", {"f": "new"})
    shutil.rmtree(HOME / outputs.BACKUPS)
    assert (outputs.keep_only(HOME, [new]), [*old.parent.iterdir()]) == (0, [new])
    assert (outputs.keep_only(HOME, [old]), [*old.parent.iterdir()]) == (1, [old])
    assert (old / "f").read_text() == "old"


def test_a_damaged_output_that_is_set_aside_leaves_its_whole_backup():
    model = output("model.1", {"weights": "whole"})
    (model / "weights").unlink()
    outputs.keep_only(HOME, [])
    assert (model.exists(), outputs.is_made(model)) == (False, True)
    assert outputs.keep_only(HOME, [model]) == 1


def test_a_refused_dvc_run_leaves_the_running_ones_spending_alone(didascalia):
    write_text(Path("params.yaml"), "study: tiny\nstudies: {tiny: {}}\n")
    write_text(HOME / outputs.SPENT, "so far")
    with outputs.lock_study(HOME):
        assert "Another run" in didascalia("plan")[2]
    assert (HOME / outputs.SPENT).read_text() == "so far"


def test_publishing_removes_only_what_it_wrote(monkeypatch):
    monkeypatch.setattr("didascalia.pipeline.publish.rendered_from", lambda _: {})
    monkeypatch.setattr("didascalia.pipeline.publish.Digests.of", lambda *_: Settings())
    tables = {f"tables/{name}.csv": "ours" for name in ("kept", "dropped", "edited")}
    publish(
        RESULTS, output("report.1", tables), [output("it.1", {"weights": "1", "examples": ""})], {}
    )
    for name in ("tables/mine.csv", "tables/edited.csv", "models/it/NOTES.txt"):
        write_text(RESULTS / name, "theirs")
    publish(
        RESULTS,
        output("report.2", {"tables/kept.csv": "new"}),
        [output("it.2", {"weights": "2"})],
        {},
    )
    left = {
        p.name: p.read_text() for p in RESULTS.rglob("*") if p.is_file() and p.suffix != ".json"
    }
    theirs = dict.fromkeys(("mine.csv", "edited.csv", "NOTES.txt"), "theirs")
    assert left == theirs | {"kept.csv": "new", "weights": "2", ".gitignore": "*\n"}
