"""What a reader of the published studies would be misled by."""

from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

from didascalia.report.findings.study import Report
from didascalia.report.render import plots
from didascalia.report.render.build import render


@cache
def report(study):
    return Report.load(Path(__file__).parents[2] / "results" / study)


@cache
def files(study):
    with patch("didascalia.report.render.build.rendered", return_value=b""):  # only text is read
        return render(report(study))


@pytest.mark.parametrize(
    ("study", "file", "said", "unsaid"),
    [
        ("right-german", "README.md", "right more often than that model, which has 142", None),
        ("right-german", "README.md", "By the ratings it is not shown to be", "rate 20"),
        ("right-german", "README.md", "## Captions that are right in de", None),
        ("right-german", "README.md", "One seed. Baselines", "METEOR"),
        ("right-german", "README.md", "References from another set are not", "Partial rows"),
        ("right-german", "README.md", "test captions. They are left out. ", None),
        ("right-german", "README.md", "your corrections in `didascalia review`", None),
        ("right-german", "tables/en-tuned.tex", "CIDEr", "METEOR"),
        ("right-german", "summary.txt", "en-1-random-tuned-seed1", "-\n"),
        ("right-german", "methods.tex", "it is an English model, whose", "own tokenizer"),
        ("right-german", "methods.tex", "of 200 images, with Wilson's interval", None),
        ("right-german", "methods.tex", "its answers count towards the final choice", None),
        ("right-german", "models/de/README.md", "mistakes of its translator", "model(s)"),
        ("chinese-few", "methods.tex", "In Chinese, our own tokenizer", "Wilson"),
        ("chinese-few", "models/zh-baidu/README.md", "to have a speaker write captions", None),
        ("chinese-few", "models/zh/README.md", "more captioned photographs", "its translator"),
        ("chinese-few", "models/zh/README.md", "SigLIP's word vectors", "random embeddings"),
        ("validation", "README.md", "for de-400-adapted against de-0", "of 28 comparisons"),
        ("demo", "models/de/README.md", "as the only model", "flatter"),
    ],
)
def test_the_text_says_what_the_study_did(study, file, said, unsaid):
    text = files(study)[file].decode()
    assert said in text
    assert not unsaid or unsaid not in text


def score_axes(study):
    return plots.score_plot(report(study).results, report(study).findings, "cider", "CIDEr").axes


def test_only_the_panels_of_one_language_share_a_scale():
    ((low, high),) = {axes.get_ylim() for axes in score_axes("chinese-few")}
    assert low == 0 < 193 < high
    assert len({axes.get_ylim() for axes in score_axes("right-german")}) == 2


def test_models_of_one_size_stand_together():
    assert score_axes("right-german")[0].get_xlim() == (200, 800)


def test_a_training_of_one_epoch_shows():
    figure = plots.curve_plot(report("right-german").curves)
    assert "do not compare across recipes" in figure.get_supxlabel()
    lines = figure.axes[0].lines
    assert [line.get_marker() for line in lines] == ["None", "o"]
