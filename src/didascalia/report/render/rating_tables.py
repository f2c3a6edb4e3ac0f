"""The tables of how many captions are right."""

from didascalia.report.findings.ratings import RatedSystems
from didascalia.report.render.formats import Table, figure, p_value

MEANING = "A right caption has the main subject and action, says nothing false, and makes sense."
SHARE = "{:.0f}% [{:.0f}, {:.0f}]"


def rating_tables(rated: RatedSystems) -> list[Table]:
    """Each system's share, and each pair's test."""
    name = "-".join(filter(None, [rated.language, rated.test_set, "right"]))
    where, rows = rated.language and f" in {rated.language}", []
    where += rated.test_set and f" on {rated.test_set}"
    for system, tally in rated.tallies.items():
        row = {"System": system, "Right": SHARE.format(tally.percent, tally.low, tally.high)}
        row["Count"] = f"{tally.right} of {tally.total}"
        if any(each.surer for each in rated.tallies.values()):
            row["In the surer half"] = "{} of {}".format(*tally.surer) if tally.surer else "–"
        rows.append(row | {"Ratings": tally.raters})
    tests = [
        {
            "A": a,
            "B": b,
            "Only A right": figure(only_a, 0),
            "Only B right": figure(only_b, 0),
            "p": p_value(p),
        }
        for a, b, only_a, only_b, p in rated.tests
    ]
    notes = (
        f"{MEANING} The interval is Wilson's, at 95%.",
        "McNemar's exact test, on the photographs that are rated for both.",
    )
    tables = [
        Table(name, f"Captions that are right{where}", rows, notes[0]),
        Table(f"{name}-paired", f"Is one system right more often{where}?", tests, notes[1]),
    ]
    return [table for table in tables if table.rows]
