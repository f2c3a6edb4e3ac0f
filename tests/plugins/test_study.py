"""The examples in a study, under Snakemake."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from didascalia import Captioner
from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.listing import list_outputs
from support.projects import TINY, write_params

QUICK = {"base": "frugal", "training": {"min_updates": 60, "learning_rate": 0.01}}
FILE = {"kind": "file", "file": "features.npz"}
STUDY = TINY | {
    "recipes": TINY["recipes"]
    | {
        "mine": QUICK
        | {"encoder": FILE, "decoder": {"kind": "transformer:Transformer", "width": 32}},
        "retrieval": {
            "base": "paper",
            "encoder": {"name": "pixels"},
            "model": {"kind": "retrieval:Retrieval"},
        },
    },
    "score": {"metrics": ["chrf", "recall:Recall"]},
    "grid": [
        {"languages": "en", "shards": 1, "recipes": ["paper", "mine"]},
        {"languages": "it", "shards": 1, "recipes": "retrieval"},
    ],
}


def add_plugins(project):
    """The examples, and features that say which words a scene's caption has."""
    for file in project.folder.parent.glob("*.py"):
        shutil.copy(file, project.folder)
    counts = {"train": 40, "dev": 12, "test": 12}
    names = [f"{split}-{n:05}.png" for split, count in counts.items() for n in range(count)]
    said = {name: Scene.named(name).caption("en", 0).split() for name in names}
    words = sorted({word for caption in said.values() for word in caption})
    np.savez("features.npz", **{name: np.isin(words, said[name]) for name in names})
    write_params(project.folder, STUDY)


def test_the_examples_run_beside_a_built_in_recipe(project, hub):
    add_plugins(project)
    jobs = project.computed("snakemake --cores 2")
    assert {job for job in jobs if job.startswith("train_")} == {
        "train_cell en-1-random-Transformer-seed1",
        "train_cell it-1-random-Retrieval-seed1",
    }
    assert "Recall" in Path("results/tiny/tables/en_main.tex").read_text()
    scores = pd.read_csv(project.scores).set_index("recipe")
    assert scores.loc["mine", "encoder"] == "features from features.npz"
    assert scores.loc["mine", "Recall_low"] > scores.loc["paper", "Recall"]  # its features tell all

    folder, captions = Path("results/tiny/models/it"), pd.read_csv("results/tiny/captions.csv")
    assert "`--allow-plugins`" in (folder / "README.md").read_text()
    row = captions[captions["name"].str.startswith("it-")].iloc[0]
    picture = Scene.named(row["image"]).draw()
    assert Captioner.load(folder, allow_plugins=True).caption(picture) == [row["caption"]]
    shutil.copytree(folder, hub.root)
    assert Captioner.load("some/model", allow_plugins=True).caption(picture) == [row["caption"]]

    summary = " ".join(Path("results/tiny/summary.txt").read_text().split())
    assert "models/en`. It reads stored features" in summary
    assert "models/it --output captioned.csv --allow-plugins" in summary
    methods = Path("results/tiny/methods.tex").read_text()
    for kind in ("transformer:Transformer", "retrieval:Retrieval", "recall:Recall"):
        assert rf"\texttt{{{kind}}}" in methods

    code = Path("transformer.py")
    code.write_text(code.read_text().replace("normed = self.norm(hidden)", "normed = 1 / 0"))
    output = project.run("snakemake", fails=True)
    assert re.search(r"A plug-in failed at \S.*transformer\.py, line \d+: ZeroDivision", output)


def test_editing_a_plugin_gives_new_keys_to_its_jobs_alone(project):
    add_plugins(project)
    before = set(list_outputs().folders)
    for name, trained in {
        "transformer": ["train_cell"],
        "recall": [],
    }.items():
        code = Path(f"{name}.py")
        code.write_text(code.read_text() + "# edited\n")
        new = (after := set(list_outputs().folders)) - before
        phases = {"score", "report"} | ({"train", "decode"} if trained else set())
        assert {folder.parts[-3] for folder in new} == phases
        assert [folder.parent.name for folder in new if folder.parts[-3] == "train"] == trained
        before = after
