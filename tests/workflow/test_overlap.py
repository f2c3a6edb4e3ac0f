"""Nothing that is scored is trained on, wherever the two photographs come from."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from support.projects import PIXELS, Project, rules

pytestmark = pytest.mark.slow
SOURCE = """\
from pathlib import Path
from didascalia import Caption, Source

class Noise(Source):
    def load(self):
        names = {"train": [*range(20), "20-small"], "dev": range(24, 28), "test": range(20, 24)}
        return {
            split: [Caption(f"{n}#0", f"{n}.png", "Some grey noise.") for n in own]
            for split, own in names.items()
        }

    def photographs(self, names):
        return [Path("photos", name) for name in names]
"""
STUDY = {
    "source": {"kind": "noise:Noise"},
    "languages": {"en": {"added": {"captions": "added.csv", "images": "photos"}}},
    "test_sets": {"other": {"captions": "other.csv", "images": "photos"}},
    "recipes": {"frugal": PIXELS | {"training": {"epochs": 1, "min_updates": 0}}},
    "score": {"meteor": False},
    "grid": [{"languages": "en", "shards": "all"}],
}


def listed(file, names):
    Path(file).write_text("".join(f"{name}.png,Some grey noise.\n" for name in names))


@pytest.fixture
def project(tmp_path):
    """Its source trains on a copy of its test photograph 20."""
    Path("photos").mkdir()
    for seed in range(70):
        pixels = np.random.default_rng(seed).integers(0, 256, (16, 16), "uint8")
        picture = Image.fromarray(pixels).resize((96, 96))
        picture.save(f"photos/{seed}.png")
        picture.reduce(2).save(f"photos/{seed}-small.png")
    Path("noise.py").write_text(SOURCE)
    listed("added.csv", [30, 31, "21-small"])
    listed("other.csv", [*range(40, 70), 30, "3-small", "24-small"])
    return Project.create(tmp_path, STUDY)


def test_every_training_photograph_is_compared_with_every_scored_one(project):
    project.run("snakemake")
    scores = pd.read_csv(project.scores)
    assert scores[["pairs", "images"]].to_numpy().tolist() == [[22, 4], [22, 30]]
    dropped = pd.read_csv("results/tiny/tables/dropped.csv")
    assert set(dropped["Image"].str.removeprefix("added://")) == {
        f"{name}.png" for name in ("20-small", "21-small", 30, "3-small", "24-small")
    }
    assert "Warning" not in dropped

    listed("other.csv", [30, 31, 40, 41])
    assert "2 of the 4 images of the test set other" in project.run("snakemake", fails=True)
    listed("other.csv", range(40, 50))
    assert "train_cell" not in rules(project.computed())


def test_with_identical_every_table_warns(project, didascalia):
    project.change("source.duplicates", "identical")
    project.run("snakemake")
    results, warning = Path("results/tiny"), "keeps 4 near duplicates"
    for file in results.glob("tables/*"):
        printed = [line for line in file.read_text().splitlines() if not line.startswith("%")]
        assert warning in " ".join(printed), file
    readme = (results / "README.md").read_text()
    assert readme.count(warning) == readme.count("| --- |\n")
    assert set(pd.read_csv(project.scores)["near_duplicates"]) == {4}
    assert "near duplicates" in (results / "models/en/README.md").read_text()
    assert warning in didascalia("compare", results, results)[1]
    (screened,) = project.outputs("screen_test_set/*")
    assert [*json.loads((screened / "images.json").read_text())["dropped"]] == ["30.png"]
