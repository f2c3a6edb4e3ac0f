"""The README's figures are those in results/ and the manual."""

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
    studies = {"paper": "flickr8k", "frugal": "flickr8k-aligned", "aligned": "flickr8k-aligned"}
    cell = {"language": code, "shards": 1, "embedding": "random"}
    found = [cider(study, recipe=recipe, **cell) for recipe, study in studies.items()]
    assert printed == pytest.approx(found, abs=0.051)


def test_the_index_has_every_study():
    index = (ROOT / "results/README.md").read_text()
    published = [file.parent.name for file in ROOT.glob("results/*/scores.csv")]
    assert published
    assert [study for study in published if f"({study}/README.md)" not in index] == []


def test_the_counts_of_right_captions_are_the_manuals():
    rows = [line for line in README.splitlines() if line.startswith(("| COCO", "| Aerial"))]
    assert len(rows) == 4
    assert all(row in (ROOT / "docs/tuned.md").read_text() for row in rows)
