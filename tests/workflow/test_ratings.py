"""Ratings of another test set's captions, from the sheet to the tables."""

import json
from pathlib import Path

import pandas as pd

from didascalia.collection.rating.systems import of_study
from didascalia.pipeline.study import load_study
from support.projects import TINY, own_data


def test_another_test_set_is_rated_on_its_own_photographs(project, didascalia):
    other = own_data(project.folder / "other", 12)
    project.change("grid", TINY["grid"][0])
    project.change("test_sets", {"other": {key: other[key] for key in ("captions", "images")}})
    project.run("snakemake")
    assert "one of dev, test, other" in didascalia("rate", "--split", "others")[2]
    project.run("didascalia rate --split other --export sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert sheet["photograph"].str.startswith(str(project.folder / "other")).all()
    assert len(sheet) == 24  # of one model, and of a person
    is_right = sheet["photograph"].isin(sheet["photograph"].unique()[:9])
    sheet.assign(right=is_right).to_csv("sheet.csv")
    project.run("didascalia rate --split other --import sheet.csv")

    project.run("snakemake")
    main = pd.read_csv("results/tiny/tables/en_main.csv")
    assert main["other: Right"][0].startswith("75% [")
    assert "test: Right" not in main
    (_, counts), (_, person) = pd.read_csv("results/tiny/tables/en-other-right.csv").iterrows()
    assert (person["System"], person["Count"]) == ("a person", "9 of 12")
    assert counts["Count"] == "9 of 12"
    assert counts["In the surer half"].endswith(" of 6")


def test_the_kept_model_is_rated_though_its_recipe_has_a_better_cider(project):
    project.change("grid", TINY["grid"][0] | {"seeds": [1, 2]})
    project.run("snakemake")
    folders = project.outputs("score_system/*")
    study, file = load_study()[1], Path("results/tiny/models/en/captioner.json")
    (best,) = of_study(study, folders, "en", "dev", []).captions

    stored = json.loads(file.read_text())
    stored["cell"]["seed"] = 3 - stored["cell"]["seed"]  # as if ratings had chosen the other
    file.write_text(json.dumps(stored))
    other = f"{best[:-1]}{stored['cell']['seed']}"
    assert [*of_study(study, folders, "en", "dev", []).captions] == [best, other]
