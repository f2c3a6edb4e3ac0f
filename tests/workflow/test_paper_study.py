"""The `paper` study of the published params.yaml."""

import shutil

import pandas as pd
import pytest

from didascalia.pipeline.flow import shipped
from didascalia.storage.yaml_files import read_yaml
from support import mirrors
from support.projects import Project

pytestmark = pytest.mark.slow


def paper_project(folder, host):
    project = Project.create(folder, read_yaml(shipped("params.yaml"))["studies"]["paper"])
    origins = ("coco", "mscoco-it", "wikipedia")
    project.variables = {
        f"DIDASCALIA_MIRROR_{o.replace('-', '_')}": f"{host.address}/{o}" for o in origins
    }
    return project


def test_the_whole_grid_is_planned_without_a_request(tmp_path, host):
    project = paper_project(tmp_path / "project", host)
    shutil.copyfile(shipped("params.yaml"), project.folder / "params.yaml")
    lines = [line.split() for line in project.run("snakemake -n --config study=paper").splitlines()]
    assert ["train_cell", "20"] in lines
    assert ["encode_part", "22"] in lines
    assert not host.requests


def test_scaled_down_it_runs_from_download_to_tables(tmp_path, host, empty_cache):
    mirrors.small_mirror(host.root)
    (host.root / "coco/val2014" / mirrors.coco_name("val2014", 140)).write_bytes(b"damaged")
    project = paper_project(tmp_path / "project", host)
    for path, value in {
        "source.checksums": mirrors.checksums(host.root),
        "source.duplicates": "identical",  # the mirror's photographs are shapes
        "corpus": {"shard_size": 16, "max_dropped": 0.1},
        "skipgram.words": 2000,
        "recipes.paper.encoder.random_weights": True,
        "recipes.paper.decoder.width": 16,
        "recipes.paper.training.epochs": 3,
        "grid": {
            "languages": ["en", "it"],
            "shards": 1,
            "embeddings": "skipgram",
            "recipes": "paper",
        },
    }.items():
        project.change(path, value)
    project.run("snakemake")

    def table(name):
        return pd.read_csv(project.scores.parent / "tables" / f"{name}.csv", dtype=str)

    scores = pd.read_csv(project.scores)
    assert scores[["pairs", "images", "human_references"]].values.tolist() == [
        [16, 9, 100],
        [16, 5, 100],
    ]
    assert set(scores["encoder"]) == {"torchvision/inception_v3 with random weights"}
    assert table("en-paper")["CIDEr, quoted"].tolist() == ["18.8 / 24.4", "85.5", "99.8", "98.1"]
    assert "all languages share" in (text := project.scores.with_name("summary.txt").read_text())
    assert "There are 5 such images" in " ".join(text.split())
    assert table("dropped")["Image"].tolist() == [mirrors.coco_name("val2014", 140)]
    assert table("corpus").query("Language == 'it'")["Sentences"].tolist() == ["237", *["15"] * 4]
    fetched = [path for path, _ in host.requests if path.endswith(".jpg")]
    assert len(fetched) == len(set(fetched)) <= 20 + 16
