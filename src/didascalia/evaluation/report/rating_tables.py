"""The tables of how many captions are right."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from didascalia.evaluation.report.formats import Table
from didascalia.evaluation.rightness import Rightness, sign_test

MEANING = "A right caption has the main subject and action, says nothing false, and makes sense."


def rating_tables(
    systems: Mapping[str, Rightness],
    confidences: Mapping[str, Mapping[str, float]] | None = None,
    name: str = "right",
) -> Iterator[Table]:
    """Each system's share, and each pair's test. `confidences` are by system and image."""
    rows = []
    for system, rated in systems.items():
        row = {"System": system, "Right": rated.figure(), "Count": _count(rated)}
        if confidence := (confidences or {}).get(system):
            row["In the surer half"] = _count(rated.surer_half(confidence))
        rows.append(row | {"Ratings": rated.label()})
    if rows:
        note = f"{MEANING} The interval is Wilson's, at 95%."
        yield Table(name, "Captions that are right", rows, note)
    tests = []
    for first, second in combinations(systems, 2):
        only_first, only_second, p = sign_test(systems[first], systems[second])
        counts = {"Only A right": str(only_first), "Only B right": str(only_second)}
        tests.append({"A": first, "B": second} | counts | {"p": f"{p:.3f}"})
    if tests:
        note = "McNemar's exact test, on the photographs that are rated for both."
        yield Table(f"{name}-paired", "Is one system right more often?", tests, note)


def _count(rated: Rightness) -> str:
    return f"{rated.right} of {len(rated.marks)}"
