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


def test_the_counts_of_right_captions_are_the_manuals():
    table = re.search(r"(?s)\| Trained on .*?\n\n", README)[0]
    assert table in (ROOT / "docs/tuned.md").read_text()


def test_the_table_of_validation():
    page = (ROOT / "docs/learning.md").read_text()
    for line in pd.read_csv(ROOT / "results/validation/tables/validation.csv").to_numpy():
        assert f"| {' | '.join(line)} |".replace("– ", "") in page


def test_the_figures_in_the_findings():
    none, some, every = (
        cider("validation", language=f"de-{n}") for n in ("0", "400-adapted", "human")
    )
    assert f"wins back {(some - none) / (every - none):.0%} of that" in README
    people, machine = (cider("translation-cost", language=f"de-{by}") for by in ("human", "t5"))
    assert f"costs {1 - machine / people:.0%} of the CIDEr" in README
    few, translated = cider("chinese-few", pairs=400), cider("chinese", language="zh-baidu")
    assert (
        f"better model ({few:.1f}) than 2,300 machine translations do ({translated:.1f})" in README
    )
