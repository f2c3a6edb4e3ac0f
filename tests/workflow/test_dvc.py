"""The real `dvc`, beside `snakemake`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.migrations import PROFILE
from didascalia.storage.yaml_files import read_yaml
from support import mirrors
from support.projects import TINY, Project, changed, own_data, rules


def test_dvc_and_snakemake_agree_through_a_push_a_clone_and_an_experiment(project, tmp_path):
    project.run("git init --quiet")
    assert not project.computed("dvc repro")
    project.run(f"dvc remote add --default store {tmp_path / 'remote'}")
    project.run("dvc push")
    project.run("git add --all")
    project.run("git commit --quiet --message results")
    project.run(f"git clone --quiet . {tmp_path / 'clone'}")

    clone = Project(tmp_path / "clone")
    clone.run("dvc pull")
    assert (clone.folder / "results/tiny/models/it/weights.safetensors").exists()
    assert "snakemake" not in clone.run("dvc repro")
    assert not clone.computed("snakemake")

    # A model that dvc.lock does not have must outlive the checkout with which an experiment starts.
    clone.change("grid", [TINY["grid"][0] | {"seeds": [2]}])
    assert rules(clone.computed("snakemake train")) == {"train_cell"}
    clone.run("git checkout params.yaml")
    jobs = clone.computed("dvc exp run -n greedy -S studies.tiny.recipes.paper.search.beam=1")
    assert rules(jobs) == {"decode_cell", "score_system", "keep_model", "write_findings"}
    assert [*clone.folder.glob("data/tiny/.kept/train/train_cell/*seed2*/weights.safetensors")]
    assert not clone.computed("snakemake")

    assert "studies.tiny.recipes.paper.search.beam" in clone.run("dvc params diff")
    (by_cell,) = json.loads(clone.run("dvc metrics diff --all --json")).values()
    before, after = (pd.read_csv(each.scores)["cider"] for each in (project, clone))
    cells = "en-1-random-paper", "it-1-skipgram-paper"
    moved = [by_cell[f"cider.{cell}"].get("diff", 0) for cell in cells]
    assert moved == pytest.approx([*(after - before)], abs=0.011)
    assert any(moved)
    for command in ("dvc plots show", "dvc plots diff"):
        shutil.rmtree(clone.folder / "dvc_plots", ignore_errors=True)
        clone.run(command)
        page = (clone.folder / "dvc_plots/index.html").read_text()
        assert all(part in page for part in ('"facet"', "dev_loss", '"name": "en-1-random-paper'))
    header = clone.run("dvc exp show --csv").splitlines()[0].split(",")
    figures = [f"{name}.{cell}" for name in ("dev_cider", "cider") for cell in cells]
    assert header[header.index("Created") + 2 :][:5] == [*figures, "study"]
    header, *rows = clone.run("didascalia compare HEAD greedy results/tiny").splitlines()[1:5]
    assert "search.beam" in header
    assert [(row.split()[0], row.split()[4]) for row in rows] == [
        ("HEAD", "3"),
        ("greedy", "1"),
        ("results/tiny", "1"),
    ]

    clone.run("git checkout HEAD params.yaml")
    assert not clone.computed("dvc repro")
    assert not clone.run("git diff HEAD --stat")


@pytest.mark.slow
def test_a_clone_verifies_a_cell_from_the_captions_and_photographs_that_it_pulled(tmp_path):
    Path("author").mkdir()
    source = own_data(Path("author/my photos"))
    source |= {"captions": "../captions.csv", "images": "../my photos"}
    Scene.named("private").draw().save("author/my photos/uncaptioned.png")
    study = changed("source", source, changed("grid", TINY["grid"][0]))
    project = Project.create(tmp_path / "author/project", study)
    for command in (
        "git init",
        "dvc repro",
        f"dvc remote add --default store {tmp_path / 'remote'}",
        "dvc push",
        "git add --all",
        "git commit --message results",
        f"git clone . {tmp_path / 'clone'}",
    ):
        project.run(command)
    clone = Project(tmp_path / "clone")
    clone.variables = {"DIDASCALIA_CACHE": str(tmp_path / "empty")}
    clone.run("dvc pull")
    assert len([*clone.folder.glob("data/.inputs/*/my photos/*.png")]) == 40
    assert "identical" in clone.run("didascalia verify --cell en-1-random-paper-seed1")
    assert "its copy in data/.inputs is used" in clone.run("dvc repro")
    assert not clone.run("git status --short")

    captions = Path("author/captions.csv")
    captions.write_text(captions.read_text().partition("\n")[2])
    project.run("didascalia plan")
    (copy,) = project.folder.glob("data/.inputs/*/captions.csv")
    assert copy.read_text() == captions.read_text()
    assert not [*project.folder.glob("data/.inputs/*/my photos/0.png")]


def test_a_project_of_the_first_release_runs_unchanged(project):
    released = Path(__file__).parents[1] / "formats/1/project"
    shutil.copytree(released, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("params.yaml"))
    params, scores = Path("params.yaml").read_bytes(), project.scores.read_bytes()
    shutil.rmtree("data/tiny/report")
    shutil.rmtree("data/tiny/.kept")
    shutil.rmtree("results")
    project.run("git init --quiet")
    assert rules(project.computed("dvc repro")) == {"keep_model", "write_findings"}
    assert (Path("params.yaml").read_bytes(), project.scores.read_bytes()) == (params, scores)
    assert ".dvc/plots/curves.json" in Path("dvc.yaml").read_text()
    assert not Path("data/.inputs").exists()  # nothing new is uploaded unasked

    shutil.copy(released / "params.yaml", ".")
    said = project.run("snakemake -n")
    assert ["train_cell", "2"] in [line.split() for line in said.splitlines()]
    assert read_yaml(PROFILE) == read_yaml(shipped(str(PROFILE)))


def test_the_profile_of_the_third_release_runs_and_keeps_a_users_lines(project):
    today = PROFILE.read_text() + "printshellcmds: true\n"
    PROFILE.write_text(today.replace("didascalia.pipeline.flow", "didascalia.utils.machine"))
    assert not project.computed()
    assert PROFILE.read_text() == today


@pytest.mark.slow
def test_a_queued_experiment_finds_photographs_beside_the_project(tmp_path):
    source = own_data(Path("photos")) | {"captions": "../captions.csv", "images": "../photos"}
    project = Project.create(
        tmp_path / "project", changed("source", source, changed("grid", TINY["grid"][0]))
    )
    # The first stages show it, at a fraction of the cost.
    for command in ("git init", "didascalia plan", "git add --all", "git commit --message start"):
        project.run(command)
    project.run("dvc exp run --queue --name tried -S studies.tiny.corpus.shard_size=20 corpus")
    assert "error" not in project.run("dvc exp run --run-all").lower()
    recorded = project.run("git for-each-ref --format=%(refname) refs/exps/*/*/tried").strip()
    assert "data/tiny/corpus" in project.run(f"git show {recorded}:dvc.lock")


@pytest.mark.slow
def test_a_temporary_experiment_sees_what_git_does_not_track_yet(tmp_path):
    project = Project.create(tmp_path, changed("source", own_data(Path("photos"))))
    project.change("source.images", "photos")
    project.change("languages.it", {"translator": {"kind": "azure"}})
    project.change("grid", TINY["grid"][0] | {"languages": "it"})
    project.run("git init")
    project.run("didascalia plan")
    for command in ("git add --all", "git rm --cached photos/1.png", "git commit --message start"):
        project.run(command)
    decision = {"format": 2, "split": "test", "machine": "?", "text": "Una stella."}
    decision |= {"image": "0.png", "source": Scene.named("0").caption("en", 0)}
    mirrors.put(Path("reviews/tiny/it.jsonl"), json.dumps(decision))
    rating = {"format": 1, "image": "0.png", "photograph": "0" * 64, "text": "?", "right": True}
    mirrors.put(Path("reviews/tiny/it.ratings.jsonl"), json.dumps(rating | {"by": "person"}))
    project.run("dvc exp run --temp --name tried plan")
    recorded = project.run("git for-each-ref --format=%(refname) refs/exps/*/*/tried").strip()
    project.run("dvc repro plan")
    assert project.run(f"git show {recorded}:dvc.lock") == Path("dvc.lock").read_text()


@pytest.mark.slow
def test_a_clone_without_the_mirror_uses_what_was_pulled_and_stops_only_at_new_work(tmp_path):
    mirrors.put(Path("mirror/enwiki-sample.txt"), "A red circle and a blue star.\n" * 9)
    mirrors.flickr8k(Path("mirror"), train=12, held_out=2)
    study = changed("grid.1.languages", ["en"]) | {"source": {"kind": "flickr8k"}}
    study["languages"] = {"en": {"text": {"kind": "wikipedia"}}}
    project = Project.create(tmp_path / "author", study)
    project.variables = {f"DIDASCALIA_MIRROR_{o}": "../mirror" for o in ("FLICKR8K", "WIKIPEDIA")}
    # The first stage shows it, and the keys show it for the rest.
    for command in (
        "git init",
        "dvc repro corpus",
        f"dvc remote add --default store {tmp_path / 'remote'}",
        "dvc push corpus plan",
        "git add --all",
        "git commit --message corpus",
        "git clone . ../clone",
    ):
        project.run(command)
    clone = Project(tmp_path / "clone")
    clone.variables = {"DIDASCALIA_CACHE": str(tmp_path / "empty")}
    clone.run("dvc pull corpus")
    assert "snakemake corpus" not in clone.run("dvc repro corpus")
    for keys in (project.folder / "data/tiny/keys").iterdir():
        assert (clone.folder / "data/tiny/keys" / keys.name).read_text() == keys.read_text()
    assert "Removed 0 old outputs" in clone.run("didascalia prune --delete")

    stopped = clone.run("snakemake features", fails=True)
    assert "this machine has `published`" in stopped.rpartition("Exiting because")[2]
    assert not clone.outputs("encode_part/*")
