import csv
import re
from pathlib import Path

import pytest

from didascalia.data.sources import Coco, Flickr8k
from didascalia.data.sources.borrowed import Borrowed
from didascalia.evaluation import report
from didascalia.evaluation.report.bibliography import bibliography, cited
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.report.latex import latex_input
from didascalia.net.hub import KNOWN_COMMITS
from support.latex import compile_article


def test_every_entry_is_valid_bibtex_and_is_cited_somewhere():
    folder = Path(report.__file__).parent
    keys = re.findall(r"@\w+\{(.*),", (folder / "references.bib").read_text())
    code = (folder / "bibliography.py").read_text() + (folder / "methods.py").read_text()
    assert set(keys) == {*re.findall(r"\b[a-z]+(?:19|20)\d\d\w*", code), "didascalia"}
    citation = rf"\cite{{{','.join(keys)}}}"
    Path("references.bib").write_text(bibliography(citation))
    assert "undefined" not in compile_article(citation + r"\bibliography{references}")


@pytest.mark.parametrize("name", KNOWN_COMMITS)
def test_each_built_in_model_has_an_entry(name):
    assert bibliography(cited(name)).startswith("@")


def test_data_is_cited_by_its_credit():
    for source, title in [
        (Coco(kind="coco", split="karpathy"), "Deep Visual-Semantic Alignments"),
        (Flickr8k(kind="flickr8k"), "Framing Image Description"),
        (Borrowed(kind="coco"), "Common Objects in Context"),
        (Borrowed(kind="flickr8k-cn"), "Adding {Chinese} Captions"),
    ]:
        assert title in bibliography(cited(source.credit()))
    assert bibliography(cited("someone/else")) == ""


def test_a_wide_table_is_split_and_each_part_names_its_rows():
    columns = [f"{data}: {metric}" for data in ("test", "aerial", "my_own") for metric in "ABCD"]
    rows = [
        {"System": system} | {column: f"{row}{n:02}.5 ± 1.2" for n, column in enumerate(columns)}
        for row, system in enumerate(["aligned", "mine"], 1)
    ]
    latex = latex_input(Table("wide", "Wide", rows, bold={(1, "aerial: A")}), "")
    assert "Overfull" not in compile_article(latex)
    assert latex.count("\naligned & ") == latex.count(r"\toprule") > 1
    assert sorted(re.findall(r"\d{3}\.5", latex)) == [row[c][:5] for row in rows for c in columns]
    assert re.findall(r"\\textbf\{([\d.]+)", latex) == ["204.5"]


def test_the_published_tables_fit_a_page():
    body = ""
    for file in sorted(Path(__file__).parents[2].glob("results/*/tables/*.csv")):
        rows = [*csv.DictReader(file.read_text("utf-8-sig").splitlines())]
        body += latex_input(Table(file.stem, str(file), rows), "") + "\n"
    assert body
    assert "Overfull \\hbox" not in compile_article(body)
