"""The figures of the README and the manual are those in results/, and their links work."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
README, RESULTS = ((ROOT / name).read_text() for name in ("README.md", "docs/results.md"))
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "results/README.md"]


def cider(study, **cell):
    """Of each seed."""
    scores = pd.read_csv(ROOT / f"results/{study}/scores.csv")
    rows = scores[(scores[[*cell]] == pd.Series(cell)).all(axis=1)]
    assert len(rows)
    return rows["cider"]


def with_spread(seeds):
    return f"{seeds.mean():.1f}" + (f" ± {seeds.std():.1f}" if len(seeds) > 1 else "")


@pytest.mark.parametrize("shards", [1, 2, 5, 10])
def test_the_papers_table(shards):
    for page, shown in ((README, lambda seeds: f"{seeds.mean():.1f}"), (RESULTS, with_spread)):
        columns = [
            " / ".join(
                shown(cider("flickr8k", language=language, shards=shards, embedding=embedding))
                for embedding in ("random", "skipgram")
            )
            for language in ("en", "it")
        ]
        assert f"| {shards} | {2300 * shards:,} | {' | '.join(columns)} |" in page


@pytest.mark.parametrize(
    ("study", "language"),
    [("everyday", "en"), ("german", "en"), ("german", "de"), ("aerial", "en")],
)
def test_the_counts_of_right_captions(study, language):
    table = pd.read_csv(ROOT / f"results/right-{study}/tables/{language}-right.csv", index_col=0)
    tuned, aligned = (f"{language}-1-random-{recipe}-seed1" for recipe in ("tuned", "aligned"))
    counts = table["Count"][[tuned, "drafts", aligned, "a person"]].str.split(" of ", expand=True)
    (total,) = set(counts[1])
    assert all(f"| {total} | {' | '.join(counts[0])} |" in page for page in (README, RESULTS))


def test_the_figures_of_validation():
    for line in pd.read_csv(ROOT / "results/validation/tables/validation.csv").to_numpy():
        assert f"| {' | '.join(line)} |".replace("– ", "") in RESULTS
    none, plain, adapted, every = (
        cider("validation", language=f"de-{n}").mean() for n in ("0", "400", "400-adapted", "human")
    )
    assert f"costs {1 - none / every:.0%} of the CIDEr" in RESULTS
    assert f"wins back {(adapted - none) / (every - none):.0%} of that" in RESULTS
    assert f"and {(plain - none) / (every - none):.0%} otherwise" in RESULTS


def test_the_chinese_table():
    scores = pd.read_csv(ROOT / "results/chinese-few/scores.csv")
    for (_, pairs), rows in scores.groupby(["language", "pairs"]):
        assert f"| {pairs:,} | {with_spread(rows['cider'])} |" in RESULTS


def test_the_index_has_every_study():
    index = (ROOT / "results/README.md").read_text()
    published = [file.parent.name for file in ROOT.glob("results/*/scores.csv")]
    assert published
    assert [study for study in published if f"({study}/README.md)" not in index] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
