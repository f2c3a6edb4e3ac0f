import csv
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from didascalia import report
from didascalia.net.hub import KNOWN_COMMITS
from didascalia.report.render.bibliography import Bibliography
from didascalia.report.render.formats import Figure, Table
from didascalia.report.render.latex import latex_input
from support.latex import TWO_COLUMNS, compile_article


def test_every_entry_is_valid_bibtex_and_is_cited_somewhere():
    folder = Path(report.__file__).parent
    keys = re.findall(r"@\w+\{(.*),", (folder / "render/references.bib").read_text())
    files = [*folder.glob("render/*.py"), *folder.parent.glob("models/*/recipe.py")]
    code, works = "".join(file.read_text() for file in files), Bibliography()
    assert set(keys) == {*re.findall(r"\b[a-z]+(?:19|20)\d\d\w*", code), "didascalia"}
    citation = works.cite(*keys)
    Path("references.bib").write_text(works.bibtex())
    assert "undefined" not in compile_article(citation + r"\bibliography{references}")


@pytest.mark.parametrize("name", KNOWN_COMMITS)
def test_each_built_in_model_has_an_entry(name):
    (works := Bibliography()).model(name)
    assert works.bibtex().startswith("@")


@pytest.mark.parametrize(
    ("names", "title"),
    [
        (["coco", "karpathy"], "Deep Visual-Semantic Alignments"),
        (["flickr8k"], "Framing Image Description"),
        (["coco"], "Common Objects in Context"),
        (["flickr8k-cn"], "Adding {Chinese} Captions"),
    ],
)
def test_data_is_cited_by_its_kind_and_split(names, title):
    works = Bibliography()
    assert (works.works_on("someone/else"), works.bibtex()) == ("", "")
    works.works_on(*names)
    assert title in works.bibtex()


def test_a_wide_table_is_split_and_each_part_names_its_rows():
    columns = {f"{d}: {m}": (d, m) for d in ("test", "aerial", "my_own") for m in "ABCD"}
    rows = [
        {"System": system}
        | {column: Figure(f"{row}{n:02}.5", "1.2") for n, column in enumerate(columns)}
        for row, system in enumerate(["aligned", "mine"], 1)
    ]
    latex = latex_input(Table("wide", "Wide", rows, bold={(1, "aerial: A")}, groups=columns), "")
    assert "Overfull" not in compile_article(latex)
    assert latex.count("\naligned & ") == latex.count(r"\toprule") > 1
    assert sorted(re.findall(r"\d{3}\.5", latex)) == [row[c][:5] for row in rows for c in columns]
    assert re.findall(r"\\textbf\{([\d.]+)", latex) == ["204.5"]


def test_the_papers_tables_and_the_plot_fit_one_column_of_two_and_are_grey(didascalia):
    shutil.copytree(Path(__file__).parents[2] / "results/demo", "demo")  # its CIDEr has 3 digits
    assert didascalia("report", "demo")[0] == 0
    body = r"\input{demo/tables/en-paper}\par\input{demo/tables/it-paper}\par"
    body += r"\noindent\includegraphics{demo/plots/column.pdf}"
    assert "Overfull \\hbox" not in compile_article(body, TWO_COLUMNS)
    assert Path("demo/tables/it-paper.tex").read_text().count(r"\toprule") == 1
    red, green, blue = Image.open("demo/plots/column.png").convert("RGB").split()
    assert red == green == blue


def test_the_published_tables_fit_a_page():
    body = ""
    for file in sorted(Path(__file__).parents[2].glob("results/*/tables/*.csv")):
        rows = [*csv.DictReader(file.read_text("utf-8-sig").splitlines())]
        body += latex_input(Table(file.stem, str(file), rows), "") + "\n"
    assert body
    assert "Overfull \\hbox" not in compile_article(body)
