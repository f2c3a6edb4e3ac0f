"""Ratings of another test set's captions, from the sheet to the tables."""

import pandas as pd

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
    assert len(sheet) == 12  # of one model
    sheet.assign(right=[*"yyyyyyyyynnn"]).to_csv("sheet.csv")
    project.run("didascalia rate --split other --import sheet.csv")

    project.run("snakemake")
    main = pd.read_csv("results/tiny/tables/en_main.csv")
    assert main["other: Right"][0].startswith("75% [")
    assert "test: Right" not in main
    counts = pd.read_csv("results/tiny/tables/en-other-right.csv").iloc[0]
    assert counts["Count"] == "9 of 12"
    assert counts["In the surer half"].endswith(" of 6")
