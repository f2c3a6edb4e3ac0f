import contextlib
import csv
import gzip
import io
import json
import math
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from didascalia import Captioner, score
from didascalia.data.captions import read_captions
from didascalia.data.sources.scenes import Scene
from didascalia.data.text.tokens import tokenize
from didascalia.data.text.vocabulary import Vocabulary
from didascalia.evaluation.rightness import Rightness
from didascalia.pipeline.outputs import file_digests
from didascalia.pipeline.publish import render_again
from didascalia.report.findings.differences import along
from didascalia.report.findings.ratings import RatedSystems
from didascalia.report.findings.results import GROUP, Results, write_frame
from didascalia.report.findings.study import (
    FINDINGS,
    GALLERY,
    Findings,
    Report,
    faults,
)
from didascalia.report.render import plots, tables
from didascalia.report.render.answers import answers
from didascalia.report.render.formats import p_value
from didascalia.report.render.main_table import main_tables
from didascalia.report.runs import open_results
from didascalia.storage.files import read_json, write_json
from support.latex import compile_article, run_latex
from support.projects import GIT, TINY, own_data

NASTY = '=1+1 <script>document.title="x"</script> [a](b) a|b 5% a_b & #{ \\end $ ~^ 犬 è'
pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from font")


@pytest.fixture(scope="module")
def nasty_report(finished, tmp_path_factory):
    """The report of a study in which every text that a user can supply is hostile."""
    folder = Path(shutil.copytree(finished.scores.parent, tmp_path_factory.mktemp("nasty") / "out"))
    findings, gallery = read_json(folder / FINDINGS), read_json(folder / GALLERY)
    findings |= {"data": NASTY, "dropped": [["dev", NASTY, "missing"]]}
    for language in findings["languages"].values():
        language["origin"] |= {"name": NASTY, "model": NASTY}
    for language in (each for case in gallery["cases"].values() for each in case["languages"]):
        language |= {"caption": NASTY, "references": [{"text": NASTY, "human": True}]}
    write_json(folder / FINDINGS, findings)
    write_json(folder / GALLERY, gallery)
    write_frame(
        folder / "scores.csv", pd.read_csv(finished.scores).assign(data=NASTY, translator=NASTY)
    )
    render_again(folder)
    return folder


def test_text_stays_text_in_markdown_and_csv(nasty_report):
    from markdown_it import MarkdownIt

    html = MarkdownIt().enable("table").render((nasty_report / "README.md").read_text())
    shown = (
        NASTY.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
    )
    assert f"<td>{shown}</td>" in html
    assert "<script>" not in html
    for name in ("scores.csv", "tables/dropped.csv"):
        cells = [
            cell
            for row in csv.reader(io.StringIO((nasty_report / name).read_text()))
            for cell in row
        ]
        assert f"'{NASTY}" in cells
        assert not any(cell.startswith("=") for cell in cells)


@pytest.fixture(params=["nasty_report", "widened"])
def report(request, finished):
    """The folder of a hostile study's report, and of one with wide tables."""
    found = request.getfixturevalue(request.param)
    return found if isinstance(found, Path) else found.scores.parent


def test_tables_methods_and_bibliography_fit_a_bare_article(report):
    shutil.copytree(report, ".", dirs_exist_ok=True)
    files = sorted(path.stem for path in report.glob("tables/*.tex"))
    assert files == sorted(path.stem for path in report.glob("tables/*.csv"))
    body = "".join(rf"\input{{tables/{name}}}\par" + "\n" for name in files)
    log = compile_article(rf"\input{{methods}} {body} \bibliography{{references}}")
    assert not re.search("Overfull .hbox|undefined", log), log
    assert Path("paper.bbl").read_text().count("bibitem") == Path(
        "references.bib"
    ).read_text().count("@")
    assert "Overfull \\hbox" not in run_latex("pdflatex", "tables.tex")
    assert (report / "plots/cider.pdf").read_bytes().startswith(b"%PDF")


def test_the_methods_give_the_studys_settings_and_cite_only_what_it_used(finished, widened):
    said = (finished.scores.parent / "methods.tex").read_text()
    for part in (
        "In Italian (it), a model learns from 40 image--caption pairs",
        "scored on 12 test images",
        "of width 16, with dropout 0.3",
        "SGD at a learning rate of 2.0, in batches of 8 pairs",
        "beam search of width 3",
        "skip-gram vectors",
    ):
        assert part in said
    works = (finished.scores.parent / "references.bib").read_text()
    assert all(title in works for title in ("Show and Tell", "{CIDEr}", "Word Representations"))
    assert not re.search("Meteor|SigLIP|Common Objects|Attend", works)
    said = (widened.scores.parent / "methods.tex").read_text()
    assert "We sweep its search." in said
    assert r"We also test on \emph{other}" in said
    assert "skip-gram" not in said


def test_the_page_stands_alone_and_shows_text_as_text(nasty_report, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((nasty_report / "report.html").as_uri())
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    assert page.locator("article p").first.inner_text() == NASTY
    assert page.locator("dd").first.text_content().startswith(NASTY)
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_no_table_is_cut_off_and_no_backtick_shows(report, browser):
    page = browser.new_page()
    page.goto((report / "report.html").as_uri())
    assert "`" not in page.inner_text("body")
    assert "\\`" not in (report / "README.md").read_text()
    for width in (390, 800, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        assert max(page.locator("td, th").evaluate_all(edges)) <= width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#main-1 thead").is_visible()  # on a wide screen it is still a table


def test_the_page_begins_with_a_decision_and_a_command_that_works(project, browser, didascalia):
    page = browser.new_page()
    page.goto((project.scores.parent / "report.html").as_uri())
    assert (
        page.title() == "Captioning in English and Italian, learnt from 40 captions of drawn shapes"
    )
    assert page.inner_text("h2") == "Is the English model good enough?"
    assert page.inner_text(".answer").startswith("Not on this evidence.")
    own_data(Path("PHOTOS"), 2)
    assert didascalia(*shlex.split(page.inner_text("pre"))[1:])[0] == 0
    assert pd.read_csv("captioned.csv")["en"].count() == 2


def test_captions_come_before_plots_and_the_least_sure_first(project, browser):
    page = browser.new_page()
    page.goto((project.scores.parent / "report.html").as_uri())
    least_sure, fair, *_ = (
        section.locator("figcaption").all_inner_texts() for section in page.locator(".cases").all()
    )
    assert len(set(fair)) == 24  # all of test and dev
    scenes, models = [Scene.named(name).draw() for name in fair], "results/tiny/models"
    said = [
        Captioner.load(f"{models}/{code}").caption_with_confidence(scenes) for code in ("en", "it")
    ]
    least = {
        name: min(c.confidence or 0 for c in both) for name, *both in zip(fair, *said, strict=True)
    }
    assert [least[name] for name in least_sure] == pytest.approx(
        sorted(least.values())[:12], abs=0.01
    )
    assert (
        page.locator(".plot").first.bounding_box()["y"]
        > page.locator("article").last.bounding_box()["y"]
    )
    # With one number of pairs, there is nothing to plot against them.
    titles = page.locator(".plot").evaluate_all("plots => plots.map(plot => plot.alt)")
    assert titles == ["Dev loss by epoch, en", "Dev loss by epoch, it"]
    assert "![" not in Path("results/tiny/README.md").read_text()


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
            figures = {"cider": cider, "dev_cider": cider, "commonest": 90, "cut": 0}
            rows.append(cell | figures | {"name": name, "references": "r"})
    return Results(pd.DataFrame(rows), statistics, {})


@pytest.mark.parametrize(
    ("without", "with_vectors", "verdict"),
    [
        ([30, 31, 32], [40, 41, 43], "real"),
        ([20, 31, 42], [24, 35, 46], "not shown"),
        ([30], [34], "for these seeds"),
        ([30], [30], "identical"),
    ],
)
def test_a_difference_is_real_only_if_images_and_seeds_agree(without, with_vectors, verdict):
    (test,) = along(made_up({"random": without, "skipgram": with_vectors}), "embedding")
    assert test.outcome == verdict
    assert test.gaps["cider"].value == pytest.approx(np.mean(with_vectors) - np.mean(without))


@pytest.mark.parametrize(
    ("without", "with_vectors", "sentence"),
    [
        ([30, 31, 32], [40, 41, 42], "Better (+10.0 CIDEr)."),
        ([40, 41, 42], [30, 31, 32], "Worse (−10.0 CIDEr)."),
        ([20, 31, 42], [24, 35, 46], "Can't tell (+4.0 CIDEr), which more seeds could settle."),
        ([30], [60], "Can't tell (+30.0 CIDEr), which more seeds could settle."),
    ],
)
def test_each_question_of_the_grid_gets_one_sentence(without, with_vectors, sentence):
    results = made_up({"random": without, "skipgram": with_vectors})
    results.scores["pairs"] = 40
    findings = SimpleNamespace(tests={"embedding": along(results, "embedding")}, ratings=[])
    (answer,) = answers(SimpleNamespace(results=results, findings=findings))
    assert answer == ("Do skip-gram vectors help in English?", sentence)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("right", "verdict"), [(19, "Better"), (11, "Can't tell"), (1, "Worse")])
def test_ratings_of_any_seed_answer_before_cider_does(order, right, verdict):
    results = made_up({"random": [40, 41, 42], "skipgram": [30, 31, 32]})
    results.scores["pairs"] = 40
    counts = zip(results.scores["name"][[1, 5]], (10, right), strict=True)
    rated = [(name, Rightness({n: n < k for n in range(20)}, {"model"})) for name, k in counts]
    ratings = [RatedSystems.of(dict(rated[::order]), {})]
    findings = SimpleNamespace(tests={"embedding": along(results, "embedding")}, ratings=ratings)
    (answer,) = answers(SimpleNamespace(results=results, findings=findings))
    assert answer.sentence.startswith(f"{verdict} ({right} of 20 right, against 10 of 20")


def test_no_p_value_is_zero():
    assert [*map(p_value, (0, 0.0004, 0.001, math.nan))] == ["<0.001", "<0.001", "0.001", "–"]


@pytest.mark.parametrize(("stuttering", "code"), [(0, "cut"), (11, "looping")])
def test_the_worst_cell_of_each_fault_is_warned_of(stuttering, code):
    results = made_up({"random": [1, 2, 3]})
    shares = {"commonest": [85, 100, 10], "cut": [0, 0, 12], "stuttering": stuttering}
    results.scores = results.scores.assign(**shares)
    assert [*faults(results)] == [
        {"code": "commonest", "name": "random1", "share": 100, "cells": 2},
        {"code": code, "name": "random2", "share": 12, "cells": 1},
    ]


def test_a_training_that_reached_its_limit_is_warned_of(finished, project):
    project.change("grid", TINY["grid"][0])
    project.change("recipes.paper.training.epochs", 2)
    project.run("snakemake")
    before, after = (Report.load(each.scores.parent).findings for each in (finished, project))
    assert {"code": "hit_limit", "name": "en-1-random-paper-seed1", "cells": 1} in after.warnings
    for history in before.histories.values():
        assert history["hit_limit"] == (history["losses"] - history["kept_epoch"] < 3)


def test_each_figure_of_the_methods_is_what_a_job_stored(finished):
    said = (finished.scores.parent / "methods.tex").read_text()

    def span(counts):
        return " to ".join(f"{count:,}" for count in sorted(set(counts)))

    (text,) = finished.outputs("gather_text/it.*/text.txt.gz")
    words = len(tokenize(gzip.decompress(text.read_bytes()).decode(), "it"))
    assert words != TINY["skipgram"]["words"]
    assert f"of {words:,} words of Italian text" in said
    captions = len(read_captions(finished.outputs("cut_corpus/*/train")[0]))
    for code, language in (("en", "English"), ("it", "Italian")):
        sizes = (len(Vocabulary.load(cell)) - 3 for cell in finished.outputs(f"train_cell/{code}*"))
        scope = f"In {language}, a vocabulary from the whole training split ({captions} captions)"
        assert f"{scope} has the {span(sizes)} words" in said
    epochs = pd.read_csv(finished.scores.with_name("curves.csv")).groupby("name").size()
    assert f"for {span(epochs)} epochs" in said
    assert r"Masotti, Croce and Basili~\cite{masotti2017deep}" in said


def test_compare_rounds_as_the_table_does(didascalia):
    for run in "ab":
        save_run(run, {"paper": (79.448, {})})
    assert didascalia("compare", "a", "b")[1].splitlines()[2].split()[-1] == "79.4"


def test_a_results_folder_is_rendered_from_its_own_data(finished, didascalia):
    folder = Path(shutil.copytree(finished.scores.parent, "copy"))
    shutil.rmtree(folder / "tables")
    (folder / "README.md").unlink()
    assert didascalia("report", folder)[0] == 0
    assert file_digests(folder) == file_digests(finished.scores.parent)


@pytest.mark.parametrize(
    "folder", ["tests/formats/1/study", "tests/formats/3/study", "results/right-german"]
)
def test_results_of_any_format_are_rendered(didascalia, folder):
    results = Path(__file__).parents[2] / folder
    assert didascalia("report", results, "--output", "out")[0] == 0
    table = pd.read_csv("out/tables/uncertainty.csv")
    means = open_results(str(results), None).scores.groupby(GROUP, sort=False)["cider"].mean()
    assert [float(cell.split()[0]) for cell in table["CIDEr"]] == pytest.approx([*means], abs=0.051)


def test_compare_tests_on_the_images_that_both_sides_share(project, didascalia):
    other = Path(shutil.copytree(project.scores.parent, "other"))
    pd.read_csv(project.scores).assign(references="0123").to_csv(other / "scores.csv", index=False)
    per_image = pd.read_csv(other / "per_image.csv.gz", dtype={"key": str})
    shared_cider = 100 * per_image["cider"][3:12].mean()
    per_image.loc[[0, 1, 2, *range(12, 24)], ["key", "cider"]] = "other", 9.0
    per_image[::-1].to_csv(other / "per_image.csv.gz", index=False)
    status, out, _ = didascalia("compare", project.scores.parent, other)
    assert status == 0
    assert f"{shared_cider:.1f} +0.0 [+0.0, +0.0]" in " ".join(out.split())
    assert f"on the 9 of {project.scores.parent}'s 12 images" in out
    assert f"In it, {project.scores.parent} and other have different references" in out
    assert "runs are identical" not in out
    assert "git has no" in didascalia("compare", "nowhere", other)[2]


def save_run(folder, recipes, release=1, tokenizer="ptb"):
    """Made-up results of one seed for each of `recipes`, which gives its CIDEr and its settings."""
    signature = f"didascalia:0.{release}.0|pycocoevalcap:1.2|tok:{tokenizer}|lang:en|refs:r"
    results = made_up({"random": [cider for cider, _ in recipes.values()]})
    results.scores = results.scores.assign(
        recipe=[*recipes], signature=signature, system="model", split="test", seed=1
    )
    results.scores[["pairs", "bleu4", "meteor", "rouge_l", "dev_cider"]] = 1
    results.keys = {name: [*map(str, range(200))] for name in results.statistics}
    results.settings = {"recipes": {name: settings for name, (_, settings) in recipes.items()}}
    results.save(Path(folder))
    file = Path(folder, "settings.json")  # as a release of that age wrote it
    write_json(file, read_json(file) | {"format": 1})


def test_compare_tests_no_scores_of_different_tokenizers(didascalia):
    for run, release, tokenizer in [("a", 1, "ptb"), ("b", 1, "ptb-like"), ("c", 3, "ptb")]:
        save_run(run, {"paper": (30 + release, {})}, release, tokenizer)
    said = didascalia("compare", "a", "b")[1]
    assert "scoring differs" in said
    assert "tok: ptb and ptb-like" in said
    assert "+0.0" not in said
    said = didascalia("compare", "a", "c")[1]
    assert "+2.0 [+2.0, +2.0]" in said
    assert "different releases (didascalia: 0.1.0 and 0.3.0)" in said


def test_compare_takes_many_runs_pairs_other_names_and_shows_settings_as_columns(didascalia):
    def search(beam, steps=9):
        return {"search": {"beam": beam, "steps": steps}}

    save_run("a", {"short": (10, search(1, 2)), "long": (30, search(8))})
    save_run("b", {"long": (34, search(3))})
    save_run("c", {"mine": (25, search(5))})
    _, header, *lines = didascalia("compare", "a", "b", "c")[1].splitlines()
    assert header.split()[:5] == ["Run", "Language", "Recipe", "search.beam", "Dev"]
    assert [[*line.split()[:4], *line.split()[9:10]] for line in lines[:4]] == [
        ["a", "en", "short", "1"],
        ["a", "en", "long", "8"],
        ["b", "en", "long", "3", "+4.0"],
        ["c", "en", "mine", "5", "−5.0"],
    ]
    save_run("d", {"long": (30, search(8) | dict.fromkeys("vwxyz", 7))})
    said = didascalia("compare", "a", "d")[1].partition("Settings that differ")[2]
    assert said.split()[-3:] == ["z", "–", "7"]


def test_compare_lists_no_default_that_an_older_run_lacks_and_uses_todays_names(didascalia):
    save_run("old", {"paper": (10, {"training": {"rate": 2}})})
    newer = {"training": {"rate": 1, "own_share": 0.3}, "search": {"check": True}, "systems": {}}
    save_run("new", {"paper": (12, newer)})
    _, header, old, new, *_ = didascalia("compare", "old", "new")[1].splitlines()
    assert [line.split()[3:6] for line in (header, old, new)] == [
        ["training.learning_rate", "search.check", "Dev"],
        ["2", "–", "1.0"],
        ["1", "true", "1.0"],
    ]


def test_compare_reads_an_experiments_own_study_and_the_workspace(didascalia):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], env=os.environ | GIT, text=True).strip()

    git("init", "--quiet")
    for study, cider in {"tried": 17, "today": 10}.items():
        Path("params.yaml").write_text(f"study: {study}")
        save_run(f"results/{study}", {"paper": (cider, {})})
        git("add", ".")
        git("commit", "--message", study)
    git("update-ref", "refs/exps/ab/cdef/idea", "HEAD~")
    save_run("results/today", {"paper": (13, {})})
    rows = didascalia("compare", "HEAD", "idea", "workspace")[1].splitlines()[2:5]
    assert [row.split()[4] for row in rows] == ["10.0", "17.0", "13.0"]
    git("update-ref", "refs/exps/12/3456/idea", "HEAD")
    assert "Give one of: refs/exps/12/3456/idea, refs" in didascalia("compare", "HEAD", "idea")[2]


def test_compare_calls_identical_runs_identical(finished, didascalia):
    said = didascalia(
        "compare", finished.scores.parent, shutil.copytree(finished.scores.parent, "b")
    )
    assert "The runs are identical" in said[1]
    assert "not shown" not in said[1]


def test_a_sweeps_values_are_tested_against_its_best_and_recipes_at_their_best():
    results = made_up({"random": [10, 30, 20, 25]})
    names = [*(f"a+search.beam={beam}" for beam in "123"), "b"]
    results.settings = {"grid": [{"sweep": {"search.beam": [1, 2, 3]}}]}
    results.scores = results.scores.assign(recipe=names, dev_cider=[1, 2, 3, 4])
    results.scores["search.beam"] = ["1", "2", "3", None]
    findings = Findings.of(results, study="", data="", networks=[])
    (table,) = (
        t
        for t in tables.test_tables(results, replace(results, scores=results.scores[:0]), findings)
        if t.rows
    )
    assert [(row["Recipe"], row["beam"], row["CIDEr"].split()[0]) for row in table.rows] == [
        ("a", "1, then 3", "+10.0"),
        ("a", "2, then 3", "−10.0"),
        ("a, then b", "3, then –", "+5.0"),
    ]
    (axes,) = plots.sweep_plot(results, "search.beam").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2", "3"]
    assert axes.lines[0].get_ydata().tolist() == [1, 2, 3]


def test_the_main_table_has_the_spread_over_seeds_and_the_best_in_bold():
    cell = {"language": "en", "shards": 1, "embedding": "random", "pairs": 9, "split": "test"}
    models = [
        cell | {"system": "model", "recipe": recipe, "seed": seed, "test_set": test_set}
        for test_set in ("", "other")
        for recipe in ("a+search.beam=1", "a+search.beam=2", "b")
        for seed in (1, 2)[: 1 if recipe == "b" else 2]
    ]
    models = pd.DataFrame(models).assign(
        cider=[10, 14, 30, 31, 20, 1, 2, 3, 4, 5], Recall=0.5, dev_cider=[7, 7, 8, 8, 1] * 2
    )
    models["search.beam"] = ["1", "1", "2", "2", None] * 2
    others = [
        cell | {"system": system, "recipe": "b", "encoder": "", "test_set": test_set}
        for system in ("fixed", "human")
        for test_set in ("", "other")
    ]
    names = ["fixed", "fixed@other", "human", "human@other"]
    others = pd.DataFrame(others).assign(name=names, cider=[2, 6, 90, 80], Recall=0.125)
    settings = {"grid": [{"sweep": {"search.beam": [1, 2]}}, {"sweep": {"search.elsewhere": [1]}}]}
    (table,) = main_tables(*(Results(s, {}, settings, extra=["Recall"]) for s in (models, others)))
    assert {heading: cells for heading, *cells in zip(*table.grid(), strict=True)} == {
        "System": ["a", "a", "b", "fixed caption", "one reference"],
        "beam": ["1", "2", "–", "", ""],
        "Seeds": ["2", "2", "1", "", ""],
        "dev: CIDEr": ["7.0 ± 0.0", "8.0 ± 0.0", "1.0", "–", "–"],
        "test: CIDEr": ["12.0 ± 2.8", "30.5 ± 0.7", "20.0", "2.0", "90.0"],
        "test: Recall": ["0.500 ± 0.000", "0.500 ± 0.000", "0.500", "0.125", "0.125"],
        "other: CIDEr": ["1.5 ± 0.7", "3.5 ± 0.7", "5.0", "6.0", "80.0"],
        "other: Recall": ["0.500 ± 0.000", "0.500 ± 0.000", "0.500", "0.125", "0.125"],
    }
    best = {(number, heading) for number, heading in table.bold if "CIDEr" in heading}
    assert best == {(1, "dev: CIDEr"), (1, "test: CIDEr"), (3, "other: CIDEr")}
    assert "| **30.5 ± 0.7** |" in table.markdown()


@pytest.fixture(scope="module")
def widened(finished, tmp_path_factory):
    """The English model again, with outside systems, a sweep and another test set."""
    project = finished.copy(tmp_path_factory.mktemp("widened") / "my project")
    with contextlib.chdir(project.folder):
        widen(project)
        Path("output.txt").write_text(project.run("snakemake"))
    return project


def widen(project):
    ours = pd.read_csv("results/tiny/captions.csv").query("name.str.startswith('en')")
    ours[["image", "caption"]].to_csv("same.csv", index=False)
    rows = [{"image_id": Path(n).stem, "caption": c} for _, n, c in ours.to_numpy()[3:]]
    Path("fewer.json").write_text(json.dumps(rows))
    files = {"same": "same.csv", "fewer": "fewer.json"}
    project.change("systems", {n: {"language": "en", "file": file} for n, file in files.items()})
    project.change("grid", [TINY["grid"][0], TINY["grid"][0] | {"sweep": {"search.max_length": 4}}])
    source = own_data(Path("photos"), 9)
    project.change("test_sets.other", {key: source[key] for key in ("captions", "images")})


def test_another_test_set_is_scored_in_every_cell_without_training(widened, monkeypatch):
    monkeypatch.chdir(widened.folder)
    assert "[train_cell" not in Path("output.txt").read_text()
    scores = pd.read_csv(widened.scores).fillna({"test_set": "", "search.max_length": 0})
    assert scores[["test_set", "search.max_length", "images"]].to_numpy().tolist() == [
        ["", 0, 12],
        ["", 4, 12],
        ["other", 0, 9],
        ["other", 4, 9],
    ]
    references = pd.read_csv("captions.csv", names=["image", "text"], index_col=0)["text"]
    said = Captioner.load("results/tiny/models/en").caption(
        [f"photos/{n}" for n in references.index]
    )
    cider = score(
        references.to_dict(), dict(zip(references.index, said, strict=True)), meteor=False
    )
    kept = scores["dev_cider"].idxmax()
    assert scores["cider"][kept + 2] == pytest.approx(cider["cider"], abs=0.01)

    main = pd.read_csv("results/tiny/tables/en_main.csv", dtype=str)
    assert main[["System", "max_length"]][:2].to_numpy().tolist() == [
        ["paper", "–"],
        ["paper", "4"],
    ]
    shown = [*main["test: CIDEr"][:2], *main["other: CIDEr"][:2]]
    assert [*map(float, shown)] == pytest.approx(scores["cider"].tolist(), abs=0.06)
    assert float(main.set_index("System")["other: CIDEr"]["fixed caption"]) >= 0
    assert (
        "Test set other: the photographs and captions in"
        in Path("results/tiny/README.md").read_text()
    )
    assert Path("results/tiny/plots/sweep-search.max_length.pdf").exists()
    assert len(open_results("results/tiny", None).groups()) == 4


def test_an_outside_system_gets_a_row_a_test_and_a_mark_for_what_it_lacks(widened, monkeypatch):
    monkeypatch.chdir(widened.folder)
    assert "fewer.json lacks 3 images" in Path("output.txt").read_text()
    table = pd.read_csv("results/tiny/tables/en_main.csv", index_col=0)
    assert not any("paper" in heading for heading in table)  # no baseline is under a recipe's name
    main = table["test: CIDEr"]
    per_image = pd.read_csv("results/tiny/per_image.csv.gz")["cider"][:12]
    assert main["same"] == main.iloc[0] == pytest.approx(100 * per_image.mean(), abs=0.06)
    lacking = main["fewer (lacks 3 images, which score 0)"]
    assert lacking == pytest.approx(100 * per_image[3:].sum() / 12, abs=0.06)
    tests = pd.read_csv("results/tiny/tables/outside.csv", index_col=0)
    assert tests["CIDEr"]["same"].iloc[0].endswith("+0.0 [+0.0, +0.0]")
    assert Path("results/tiny/README.md").read_text().count("Encoder: pixels") == 1


@pytest.mark.parametrize(
    ("shards", "shown"), [([1], 1), ([1, 2, 5, 10, 20], 5), ([1, 2, 5, 10, 13], 4)]
)
def test_a_plots_labels_do_not_run_into_each_other(finished, shards, shown):
    report = Report.load(finished.scores.parent)
    row = pd.read_csv(finished.scores).iloc[0].to_dict()
    rows = [row | {"language": code, "pairs": 2300 * n} for code in "abc" for n in shards]
    figure = plots.score_plot(
        Results(pd.DataFrame(rows), {}, {}), report.findings, "cider", "CIDEr"
    )
    figure.draw_without_rendering()
    labels = [each for each in figure.axes[0].get_xticklabels() if each.get_text()]
    assert len(labels) == shown
    assert all(a.get_window_extent().x1 < b.get_window_extent().x0 for a, b in pairwise(labels))
