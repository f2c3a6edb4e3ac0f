"""One sentence for each question that a study's grid asks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from didascalia.data.text.letters import base_language
from didascalia.data.translation.languages import language_name
from didascalia.report.findings.differences import AXES, LEVEL, PairedTest
from didascalia.report.findings.ratings import rated_pairs
from didascalia.report.findings.study import Report
from didascalia.report.render.formats import listed

QUESTIONS = {
    "shards": "Do more pairs help in {}?",
    "embedding": "Do skip-gram vectors help in {}?",
    "recipe": "How do the recipes compare in {}?",
    "language": "Does it matter who translated the {}?",
}
VERDICTS = ("better", "worse", "the same", "can't tell")
MOST_NAMED = 3  # comparisons in a clause; more are counted


class Answer(NamedTuple):
    """A question, and what the paired tests say to it."""

    question: str
    sentence: str


def verdict_of(test: PairedTest) -> str:
    """Of the second group against the first. One seed a side never settles it."""
    if test.outcome == "real":
        return "better" if test.gaps["cider"].value > 0 else "worse"
    return "the same" if test.outcome == "identical" else "can't tell"


def answers(report: Report) -> Iterator[Answer]:
    """For each language and each axis of the grid, on the study's own scored split."""
    cells = {row["name"]: row for row in report.results.on_own_split().scores.to_dict("records")}
    for axis, question in QUESTIONS.items():
        by_language = defaultdict(list)
        for test in report.findings.tests.get(axis, ()):
            if test.first in cells:
                by_language[base_language(cells[test.first]["language"])].append(test)
        for language, tests in by_language.items():
            if axis == "language":  # the first is the control, and the tables have the other pairs
                control = cells[tests[0].first]["language"]
                tests = [test for test in tests if cells[test.first]["language"] == control]
            cases = _cases(axis, [(cells[test.first], cells[test.second]) for test in tests])
            clauses, unrated = [], []
            for test, case in zip(tests, cases, strict=True):
                if clause := _by_ratings(report, cells, test, case):
                    clauses.append(clause)
                else:
                    unrated.append((test, case))
            if unrated:
                clauses.append(_by_cider(axis, *zip(*unrated, strict=True)))
            text = "; ".join(clauses)
            yield Answer(question.format(language_name(language)), f"{text[0].upper()}{text[1:]}.")


def _by_ratings(report: Report, cells: dict[str, Any], test: PairedTest, case: str) -> str:
    """The verdict of the right captions, if a model of each group is rated. It outranks CIDEr."""

    def group(name: str) -> list[Any]:
        return [cells[name][axis] for axis in AXES] if name in cells else []

    for names, (old, new, gain, p) in rated_pairs(report.findings.ratings).items():
        if [*map(group, names)] == [group(test.first), group(test.second)]:
            verdict = "can't tell" if p >= LEVEL else "better" if gain > 0 else "worse"
            counts = f"{new.right} of {new.total} right, against {old.right} of {old.total}"
            remedy = ", which more ratings could settle" if p >= LEVEL else ""
            return f"{verdict} {case}".strip() + f" ({counts}, {new.raters}){remedy}"
    return ""


def _by_cider(axis: str, tests: Sequence[PairedTest], cases: Sequence[str]) -> str:
    clauses = []
    for verdict in VERDICTS:
        if found := [n for n, test in enumerate(tests) if verdict_of(test) == verdict]:
            where = listed([cases[n] for n in found])
            if len(found) > MOST_NAMED and axis != "language":
                share = "all" if len(found) == len(tests) else f"{len(found)} of"
                where = f"in {share} {len(tests)} comparisons"
            gaps = sorted(tests[n].gaps["cider"].value for n in found)
            size = " to ".join(dict.fromkeys(f"{gap:+.1f}" for gap in (gaps[0], gaps[-1])))
            clauses.append(f"{verdict} {where}".strip() + f" ({size.replace('-', '−')} CIDEr)")
    text = "; ".join(clauses)
    if unsettled := [test for test in tests if verdict_of(test) == "can't tell"]:
        text += f", which {listed(_remedies(axis, unsettled))} could settle"
    return text


def _remedies(axis: str, tests: list[PairedTest]) -> list[str]:
    needs = {
        "more seeds": any(test.p_seeds is None or test.p_seeds >= LEVEL for test in tests),
        "more test images": any(test.gaps["cider"].p >= LEVEL for test in tests),
        "ratings": axis == "recipe",  # CIDEr has ranked recipes the wrong way round
    }
    return [remedy for remedy, is_needed in needs.items() if is_needed]


def _cases(axis: str, pairs: list[tuple[dict[Any, Any], dict[Any, Any]]]) -> list[str]:
    """What tells each comparison from the others."""
    varied = [name for name in AXES if name != axis and len({a[name] for a, _ in pairs}) > 1]
    cases = []
    for first, second in pairs:
        places = {
            "shards": f"at {first['pairs']:,} pairs",
            "embedding": f"with{'out' * (first['embedding'] == 'random')} skip-gram",
            "recipe": f"with {first['recipe']}",
            "language": f"in {first['language']}",
        }
        sizes = f"from {first['pairs']:,} to {second['pairs']:,} pairs"
        rivals = f"for {second[axis]} against {first[axis]}"
        change = {"shards": sizes, "embedding": ""}.get(axis, rivals)
        cases.append(" ".join([change, *(places[name] for name in varied)]).strip())
    return cases
