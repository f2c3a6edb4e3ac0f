"""The tables of how many captions are right."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

from didascalia.evaluation.report.calibration import Calibration
from didascalia.evaluation.report.entries import ReportInputs
from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.rightness import Rightness, sign_test

MEANING = "A right caption has the main subject and action, says nothing false, and makes sense."


def study_rating_tables(inputs: ReportInputs) -> Iterator[Table]:
    """Those of each language, on the scored split and then on each other test set."""
    own = {entry.name: entry for entry in inputs.entries}
    sets = {"": inputs.entries} | {other.name: other.entries for other in inputs.test_sets}
    for (test_set, entries), language in product(sets.items(), inputs.languages):
        systems, confidences = {}, {}
        for entry in entries:
            name, rated = entry.name.partition("@")[0], entry.rightness(inputs.split)
            if rated and entry.cell["language"] == language.code:
                systems[name] = rated
                values = Calibration(own[name]).values_of(entry) if entry.has_signals() else {}
                if any(values.values()):  # on unfamiliar photographs, a model may have none
                    confidences[name] = {image: value or 0 for image, value in values.items()}
        place = (f"-{test_set}", f" on {test_set}") if test_set else ("", "")
        yield from rating_tables(systems, confidences, f"{language.code}{place[0]}-right", place[1])


def rating_tables(
    systems: Mapping[str, Rightness],
    confidences: Mapping[str, Mapping[str, float]] | None = None,
    name: str = "right",
    where: str = "",
) -> Iterator[Table]:
    """Each system's share, and each pair's test. `confidences` are by system and image.

    `where` ends the titles.
    """
    rows = []
    for system, rated in systems.items():
        row = {"System": system, "Right": rated.figure(), "Count": _count(rated)}
        if confidences:
            surer = system in confidences and rated.surer_half(confidences[system])
            row["In the surer half"] = _count(surer) if surer else "–"
        rows.append(row | {"Ratings": rated.label()})
    if rows:
        note = f"{MEANING} The interval is Wilson's, at 95%."
        yield Table(name, f"Captions that are right{where}", rows, note)
    tests = []
    for first, second in combinations(systems, 2):
        only_first, only_second, p = sign_test(systems[first], systems[second])
        counts = {"Only A right": str(only_first), "Only B right": str(only_second)}
        tests.append({"A": first, "B": second} | counts | {"p": f"{p:.3f}"})
    if tests:
        note = "McNemar's exact test, on the photographs that are rated for both."
        yield Table(f"{name}-paired", f"Is one system right more often{where}?", tests, note)


def _count(rated: Rightness) -> str:
    return f"{rated.right} of {len(rated.marks)}"
