import contextlib
import csv
import io
import json
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import validate_call

from didascalia.data.corpus.captions import read_captions, write_captions
from didascalia.evaluation.report import plots, tables
from didascalia.evaluation.report.build import write_report
from didascalia.evaluation.report.comparison import open_results
from didascalia.evaluation.report.differences import differences
from didascalia.evaluation.report.results import Results
from didascalia.utils.files import read_jsonl, write_jsonl
from support.projects import Project

NASTY = '=1+1 <script>document.title="x"</script> [a](b) a|b 5% a_b & #{ \\end $ ~^ 犬 è'
pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from font")


def report_inputs(project):
    """What the rule `write_report` hands to its stage."""
    (project.folder / "inputs.smk").write_text(
        'include: "Snakefile"\n'
        "import json\n"
        "given = dict(rules.write_report.params.items())\n"
        "inputs = {name: each(None) if callable(each) else each for name, each in given.items()}\n"
        "inputs['photographs'] = {p: photographs(p) for p in shown_parts()}\n"
        "Path('inputs.json').write_text(json.dumps(inputs | {'meteor': None}))\n"
    )
    project.run("snakemake --snakefile inputs.smk --list-rules")
    return json.loads((project.folder / "inputs.json").read_text())


@pytest.fixture(scope="module")
def nasty_report(finished, tmp_path_factory):
    """The report of a study in which every text that a user can supply is hostile."""
    project = finished.copy(tmp_path_factory.mktemp("nasty") / "my project")
    with contextlib.chdir(project.folder):
        write_nasty_report(project)
    return project.folder / "out"


def write_nasty_report(project):
    inputs = report_inputs(project) | {"data": NASTY}
    for language in inputs["languages"]:
        language["translator"], folder = NASTY, Path(language["references"])
        write_captions(folder, [c._replace(text=NASTY) for c in read_captions(folder)])
    for entry in inputs["entries"][:2]:
        folder, file = Path(entry["captions"]), Path(entry["scores"], "test/images.jsonl")
        write_captions(folder, [c._replace(text=NASTY) for c in read_captions(folder)])
        write_jsonl(file, [row | {"caption": NASTY} for row in read_jsonl(file)])
    Path(inputs["photographs"]["dev"], "images.json").write_text(
        pd.Series({"kept": [], "dropped": {NASTY: "missing"}, "long_side": 1}).to_json()
    )
    validate_call(write_report)(project.folder / "out", inputs)


def test_text_stays_text_in_markdown_and_csv(nasty_report):
    from markdown_it import MarkdownIt

    html = MarkdownIt().enable("table").render((nasty_report / "README.md").read_text())
    shown = (
        NASTY.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
    )
    assert f"<td>{shown}</td>" in html
    assert "<script>" not in html
    for name in ("scores.csv", "captions.csv", "tables/dropped.csv"):
        cells = [
            cell
            for row in csv.reader(io.StringIO((nasty_report / name).read_text()))
            for cell in row
        ]
        assert f"'{NASTY}" in cells
        assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_whole_and_table_by_table_in_a_bare_article(nasty_report):
    files = sorted(path.stem for path in nasty_report.glob("tables/*.tex"))
    assert files == sorted(path.stem for path in nasty_report.glob("tables/*.csv"))
    inputs = "".join(rf"\input{{tables/{name}}}\par" + "\n" for name in files)
    (nasty_report / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + inputs + r"\end{document}"
    )
    for document in ("tables.tex", "paper.tex"):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", document]
        done = subprocess.run(command, cwd=nasty_report, capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert (nasty_report / "plots/cider.pdf").read_bytes().startswith(b"%PDF")


def test_the_page_stands_alone_fits_a_phone_and_shows_text_as_text(nasty_report, browser):
    page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((nasty_report / "report.html").as_uri())
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    assert page.locator("dd").first.inner_text() == NASTY
    assert page.locator("script").count() == 0
    assert page.locator("article").count() == 12
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_stored_statistics_give_the_stored_scores(finished):
    from didascalia.evaluation.bootstrap import totals

    results = open_results(str(finished.scores.parent), None)
    for row in results.scores.to_dict("records"):
        again = totals(results.statistics[row["name"]].sum(0))
        assert (again["cider"], again["bleu4"]) == pytest.approx(
            (row["cider"], row["bleu4"]), abs=0.05
        )


def made_up(ciders):
    """Results whose images all have these CIDEr scores, by embedding and seed, plus shared luck."""
    luck, rows, statistics = np.random.default_rng(0).exponential(0.5, 200), [], {}
    for embedding, own in ciders.items():
        for seed, cider in enumerate(own):
            name = f"{embedding}{seed}"
            statistics[name] = np.column_stack(
                [np.ones((200, 11)), luck - luck.mean() + cider / 100]
            )
            cell = {
                "language": "en",
                "shards": 1,
                "embedding": embedding,
                "recipe": "paper",
                "seed": seed,
            }
            rows.append(
                cell | {"name": name, "cider": cider, "references": "r", "commonest": 90, "cut": 0}
            )
    return Results(pd.DataFrame(rows), statistics, {})


@pytest.mark.parametrize(
    ("without", "with_vectors", "verdict"),
    [
        ([30, 31, 32], [40, 41, 43], "real"),
        ([20, 31, 42], [24, 35, 46], "not shown"),
        ([30], [34], "for these seeds"),
        ([30], [30], "not shown"),
    ],
)
def test_a_difference_is_real_only_if_images_and_seeds_agree(without, with_vectors, verdict):
    (table,) = differences(made_up({"random": without, "skipgram": with_vectors}))
    assert table.rows[0]["Difference"] == verdict
    assert table.rows[0]["CIDEr"].startswith(f"{np.mean(with_vectors) - np.mean(without):+.1f}")


def test_a_model_that_says_one_thing_is_warned_of():
    (warning,) = tables.warnings(made_up({"random": [1]}))
    assert "same thing for 90% of the images" in warning


def test_captions_cut_at_the_length_limit_are_warned_of():
    results = made_up({"random": [1]})
    results.scores = results.scores.assign(commonest=1, cut=12)
    (warning,) = tables.warnings(results)
    assert "12% of its captions cut" in warning


def test_compare_tests_on_the_images_that_both_sides_share(project, didascalia):
    other = Path(shutil.copytree(project.scores.parent, "other"))
    pd.read_csv(project.scores).assign(references="0123").to_csv(other / "scores.csv", index=False)
    per_image = pd.read_csv(other / "per_image.csv.gz", dtype={"key": str})
    shared_cider = 100 * per_image["cider"][3:12].mean()
    per_image.loc[[0, 1, 2, *range(12, 24)], ["key", "cider"]] = "other", 9.0
    per_image[::-1].to_csv(other / "per_image.csv.gz", index=False)
    status, out, _ = didascalia("compare", project.scores.parent, other)
    assert status == 0
    assert f"{shared_cider:.1f} {shared_cider:.1f} +0.0 [+0.0, +0.0]" in " ".join(out.split())
    assert "9 images, of A's 12 and B's 12" in out
    assert "The references differ in it" in out
    assert "is not a folder, and git has no" in didascalia("compare", "nowhere", other)[2]


def test_compare_tests_no_scores_of_different_tokenizers(didascalia):
    for side, release, tokenizer in [("a", 1, "ptb"), ("b", 1, "ptb-like"), ("c", 3, "ptb")]:
        results = made_up({"random": [30 + release]})
        signature = f"didascalia:0.{release}.0|pycocoevalcap:1.2|tok:{tokenizer}|lang:en|refs:r"
        results.scores = results.scores.assign(signature=signature, system="model")
        results.scores[["pairs", "bleu4", "meteor", "rouge_l"]] = 1
        results.keys = {"random0": [*map(str, range(200))]}
        results.save(Path(side))
    said = didascalia("compare", "a", "b")[1]
    assert "scoring differs" in said
    assert "tok: ptb in A, ptb-like in B" in said
    assert "+0.0" not in said
    said = didascalia("compare", "a", "c")[1]
    assert "+2.0 [+2.0, +2.0]" in said
    assert "different releases (didascalia: 0.1.0 in A, 0.3.0 in B)" in said


@pytest.mark.slow
def test_each_encoder_has_its_own_nearest_image_whatever_the_recipes_are_called():
    recipes = {
        "a": {"base": "frugal", "encoder": {"name": "timm/resnet18.a1_in1k"}},
        "b": {"base": "frugal", "encoder": {"name": "pixels", "regions": 2}},
        "c": {"base": "frugal", "encoder": {"name": "pixels", "regions": 4}},
    }
    grid = [{"languages": "en", "shards": 1, "recipes": [*recipes]}]
    grid += [{"languages": "en", "shards": 2, "recipes": "c"}]
    study = {"source": {"kind": "shapes"}, "corpus": {"shard_size": 50}, "recipes": recipes}
    entries = report_inputs(Project.create(Path.cwd(), study | {"grid": grid}))["entries"]
    nearest = {(e["encoder"], e["cell"]["shards"]) for e in entries if e["system"] == "nearest"}
    assert nearest == {("timm/resnet18.a1_in1k", 1), ("pixels", 2)}


def test_an_outside_system_gets_a_row_a_test_and_a_mark_for_what_it_lacks(project):
    ours = pd.read_csv("results/tiny/captions.csv").query("name.str.startswith('en')")
    ours[["image", "caption"]].to_csv("same.csv", index=False)
    rows = [{"image_id": Path(n).stem, "caption": c} for _, n, c in ours.to_numpy()[3:]]
    Path("fewer.json").write_text(json.dumps(rows))
    files = {"same": "same.csv", "fewer": "fewer.json"}
    project.change("systems", {n: {"language": "en", "file": file} for n, file in files.items()})
    assert "fewer.json lacks 3 images" in project.run("snakemake")

    main = pd.read_csv("results/tiny/tables/en_main.csv", index_col=0)["paper: CIDEr"]
    per_image = pd.read_csv("results/tiny/per_image.csv.gz")["cider"][:12]
    assert main["same"] == main["1"] == pytest.approx(100 * per_image.mean(), abs=0.06)
    lacking = main["fewer (lacks 3 images, which score 0)"]
    assert lacking == pytest.approx(100 * per_image[3:].sum() / 12, abs=0.06)
    tests = pd.read_csv("results/tiny/tables/outside.csv", index_col=0)
    assert tests["CIDEr"]["same"].endswith("+0.0 [+0.0, +0.0]")
    assert Path("results/tiny/README.md").read_text().count("Seeds: 1.") == 1


@pytest.mark.parametrize(
    ("shards", "shown"), [([1], 1), ([1, 2, 5, 10, 20], 5), ([1, 2, 5, 10, 13], 4)]
)
def test_a_plots_labels_do_not_run_into_each_other(finished, shards, shown):
    results = open_results(str(finished.scores.parent), None)
    row = pd.read_csv(finished.scores).iloc[0].to_dict()
    rows = [row | {"language": code, "pairs": 2300 * n} for code in "abc" for n in shards]
    figure = plots.score_plot(Results(pd.DataFrame(rows), results.statistics, {}), "cider", "CIDEr")
    figure.draw_without_rendering()
    labels = [each for each in figure.axes[0].get_xticklabels() if each.get_text()]
    assert len(labels) == shown
    assert all(a.get_window_extent().x1 < b.get_window_extent().x0 for a, b in pairwise(labels))
