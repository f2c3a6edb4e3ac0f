"""The aligned recipe on a user's photographs, with borrowed pairs, from `init` to `caption`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from didascalia.data.captions import read_captions
from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.listing import list_outputs
from didascalia.pipeline.study import load_study
from support.models import tiny_siglip
from support.projects import TINY, Project, changed, own_data, write_params

pytestmark = pytest.mark.slow


def flickr8k_mirror(folder, pictures):
    (folder / "Images").mkdir(parents=True)
    for name, picture in pictures.items():
        picture.save(folder / "Images" / name)
    (folder / "Flickr8k.token.txt").write_text(
        "".join(f"{n}#0\tA lent drawing .\n" for n in pictures)
    )
    for split in ("train", "dev", "test"):
        (folder / f"Flickr_8k.{split}Images.txt").write_text(
            "\n".join(pictures) * (split == "train")
        )


def test_own_and_borrowed_pairs_make_a_captioner_with_a_confidence(tmp_path, didascalia):
    recipe = {"encoder": {"name": tiny_siglip(tmp_path / "siglip")}, "decoder": {"width": 16}}
    recipe["training"] = {"min_updates": 150, "learning_rate": 0.02, "min_alignment": 0}
    recipe["search"] = {"check": True}
    study = {
        "source": own_data(Path("photos"), 100),
        "borrow": "flickr8k",
        "score": {"similarity": recipe["encoder"]["name"], "split": "dev"},
        "corpus": {"shard_size": 60},
    }
    study |= {
        "recipes": {"aligned": recipe},
        "grid": {"languages": "en", "shards": 1, "recipes": "aligned"},
    }
    project = Project.create(tmp_path, study)
    tested = load_study()[1].source.load()["test"][0].image
    pictures = {f"{n}_a.jpg": Image.radial_gradient("L").crop((n, n, 150, 150)) for n in range(30)}
    pictures["99_copy.jpg"] = Scene.named(Path(tested).stem).draw().resize((300, 200))
    flickr8k_mirror(Path("flickr8k"), pictures)
    project.variables = {"DIDASCALIA_MIRROR_FLICKR8K": "flickr8k"}
    printed = " ".join(project.run("snakemake").split())

    assert printed.index("The best en model scores") < printed.index("Shards Pairs")
    (row,) = pd.read_csv(project.scores).to_dict("records")
    assert row["borrowed"] == 30
    assert -100 < row["similarity"] < 100
    assert "borrowed from Flickr8k" in row["data"]
    dropped = (
        pd.read_csv("results/tiny/tables/dropped.csv").drop(columns="Warning").to_numpy().tolist()
    )
    assert dropped == [["borrowed", "borrowed://99_copy.jpg", f"looks like {tested}"]]
    for folder in project.outputs("choose_references/*"):
        assert all(Path("photos", caption.image).exists() for caption in read_captions(folder))
    written = pd.read_csv("results/tiny/captions.csv")
    assert not written["caption"].str.contains("lent").any()

    methods = Path("results/tiny/methods.tex").read_text()
    assert r"Hockenmaier 2013)~\cite{hodosh2013framing}" in methods
    assert "text tower" in methods
    page = Path("results/tiny/report.html").read_text()
    assert "captions in captions.csv</h1>" in page

    model = shutil.move("results/tiny/models/en", "model")
    assert "What would help most" in Path(model, "README.md").read_text()
    paths = [Path("photos", name) for name in written["image"]]
    rows = json.loads(didascalia("caption", "--model", model, "--json", *paths)[1])
    assert [each["caption"] for each in rows] == written["caption"].tolist()
    confidences = {row["confidence"] for row in rows} - {None}  # of an unfamiliar photograph
    assert len(confidences) > 5
    assert all(0 <= confidence <= 1 for confidence in confidences)


def test_drafts_and_borrowed_pairs_are_translated_for_other_languages_only():
    write_params(Path(), changed("score.draft_baseline", "a/model", TINY | {"borrow": "coco"}))
    jobs = {f"{folder.parent.name} {folder.stem}" for folder in list_outputs().folders}
    translated = {job for job in jobs if job.startswith("translate_")}
    assert translated == {"translate_borrowed it", "translate_drafts it"}
    assert "score_baseline en-1-random-paper-seed1-draft" in jobs
