"""The README's figures are those in results/."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def cider(study, **cell):
    """The mean over seeds."""
    scores = pd.read_csv(ROOT / f"results/{study}/scores.csv")
    rows = scores[(scores[[*cell]] == pd.Series(cell)).all(axis=1)]
    assert len(rows)
    return rows["cider"].mean()


@pytest.mark.parametrize(("name", "code"), [("English", "en"), ("Italian", "it"), ("German", "de")])
def test_the_table_of_scores(name, code):
    (row,) = [line for line in README.splitlines() if line.startswith(f"| {name} |")]
    printed = [float(figure.strip(" *")) for figure in row.split("|")[4:7]]
    studies = {"paper": "flickr8k", "frugal": "flickr8k-frugal", "aligned": "flickr8k-aligned"}
    cell = {"language": code, "shards": 1, "embedding": "random"}
    found = [cider(study, recipe=recipe, **cell) for recipe, study in studies.items()]
    assert printed == pytest.approx(found, abs=0.051)


def test_the_index_has_every_study():
    index = (ROOT / "results/README.md").read_text()
    published = [file.parent.name for file in ROOT.glob("results/*/scores.csv")]
    assert published
    assert [study for study in published if f"({study}/README.md)" not in index] == []


@pytest.mark.parametrize("page", ["README.md", "docs/tuned.md"])
def test_the_counts_of_right_captions(page):
    tables = ["everyday/tables/en", "everyday/tables/en-flickr8k", "everyday/tables/de"]
    tables.append("aerial/tables/en")
    rows = re.findall(r"\| \*\*(\d+)\*\* \| (\d+) \| (\d+) \|", (ROOT / page).read_text())
    for table, row in zip(tables, rows, strict=True):
        counts = pd.read_csv(ROOT / f"results/right-{table}-right.csv")
        for system, count in zip(("tuned-seed1", "aligned-seed1", "-draft"), row, strict=True):
            found = counts[counts["System"].str.contains(system)]
            assert found[["Count", "Ratings"]].to_numpy().tolist() == [
                [f"{count} of 100", "model-labelled"]
            ]


def test_the_figures_in_the_findings():
    people, machine = (cider("translation-cost", language=f"de-{by}") for by in ("human", "t5"))
    assert f"costs {1 - machine / people:.0%} of the CIDEr" in README
    few, translated = cider("chinese-few", pairs=400), cider("chinese", language="zh-baidu")
    assert (
        f"better model ({few:.1f}) than 2,300 machine translations do ({translated:.1f})" in README
    )
