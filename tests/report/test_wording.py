"""The one place that holds the report to its sentences. Other tests look at the findings."""

import pytest

from didascalia.data.translation.languages import language_name
from didascalia.evaluation.bootstrap import Difference
from didascalia.evaluation.rightness import Tally
from didascalia.report.findings.choice import Reason
from didascalia.report.findings.kept import Standing
from didascalia.report.findings.study import Report
from didascalia.report.render.verdict import decision, verdict, warning


@pytest.fixture
def report(finished):
    return Report.load(finished.scores.parent)


def changed(report, gap=(5, 9), **values):
    kept = report.findings.kept["en"]
    against = {"nearest": Standing("", 50.4, Difference(sum(gap) / 2, *gap, 0.5))}
    return kept.model_copy(update={"cider": 55.52, "against": against} | values)


@pytest.mark.parametrize(
    ("gap", "words"),
    [
        ((5, 9), "is better than copying the most similar training photograph's caption (50)."),
        ((-1, 9), "is no better than copying the most similar training photograph's caption (50),"),
        ((-9, -1), "is worse than copying the most similar training photograph's caption (50)."),
    ],
)
def test_a_verdict_says_how_the_model_stands(report, gap, words):
    said = verdict(report, changed(report, gap))
    for part in (words, "en model scores 56 on CIDEr", "cannot tell whether", "only 12", "borrow"):
        assert part in said


def test_a_verdict_names_seeds_a_sweep_and_the_reason(report):
    rivals, reason = {"models": 4, "recipes": 2, "seeds": 2}, Reason("mean_cider", ("tuned", 2.5))
    said = verdict(
        report, changed(report, rivals=rivals, reason=reason, swept={"search.beam": "2"})
    )
    assert "scores 55.5, as the mean of 2 seeds, on CIDEr" in said
    assert "is paper with search.beam 2, chosen by the rule that tuned is kept unless" in said


@pytest.mark.parametrize(
    ("rated", "answer", "reason"),
    [
        (None, "For drafts at most, so far.", "Nobody has counted"),
        (Tally(98, 100, 93, 99, "model-labelled"), "Yes, with spot checks.", "(model-labelled)"),
        (Tally(20, 20, 84, 100, "rated by people"), "For drafts, and maybe more.", "too few"),
        (Tally(70, 100, 60, 78, "rated by people"), "Only for drafts.", "70 of 100 captions"),
        (Tally(40, 100, 31, 50, "rated by people"), "No.", "Only 40 of 100"),
    ],
)
def test_each_answer_has_its_words(report, rated, answer, reason):
    figures = report.findings.kept["en"].figures | {"commonest": 5}
    found = decision(report, changed(report, rated=rated, figures=figures))
    assert found.answer == answer
    assert reason in found.reason


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (
            {"code": "commonest", "name": "a", "share": 90.0, "cells": 1},
            "a says the same thing for 90%",
        ),
        (
            {"code": "cut", "name": "a", "share": 12.0, "cells": 2},
            "In all, 2 cells have this fault",
        ),
        (
            {"code": "untranslated", "language": "it", "captions": {"test": 1}},
            "failed on 1 test captions",
        ),
    ],
)
def test_each_warning_has_its_words(found, words):
    assert words in warning(found)


def test_a_number_in_a_languages_code_is_a_label_and_no_country():
    assert [*map(language_name, ("de-100", "de-400-adapted"))] == ["German"] * 2
    assert "Latin America" in language_name("es-419")
