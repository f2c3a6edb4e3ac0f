from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.pipeline.study import load_study
from didascalia.storage.yaml_files import read_yaml

PARAMS = """\
study: mine
studies:
  mine:
    source: {kind: shapes}
    grid: [{languages: en, shards: 1}]
    recipes:
      frugal:
        training:
          epochs: 10
          %s
          clip: 5
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min_updates: 1.000", "line 10: 1.000 would not be read as 1000"),
        ("min_updates: 1.000.000", "line 10: 1.000.000 would not be read as 1000000"),
        ("min_updates: 2.300", "2.3 is no whole number. Write thousands without a point"),
        ("seeds: [1,000]", "line 10: 1,000 would be read as two values"),
        ("source: {dev: 0,2}", "line 10: 0,2 would be read as two values"),
        (
            "\n        search: {beam:3}\n        vocabulary: {}\n      other:\n        training:",
            "`beam:3` needs a space after its colon",
        ),
        ("patience:3", "line 10: a colon needs a space after it"),
        ("\n\tpatience: 3", "line 11: the line is indented with a tab"),
        ("epochs: 20", "line 10: `epochs` is set twice"),
        ("file: Italian: checked.csv", "line 10: the value holds a colon"),
        (r'file: "texts\new.csv"', "line 10: in double quotes, a backslash"),
        (r'file: "texts\it.csv"', "line 10: in double quotes, a backslash"),
        (r'file: "C:\texts\a.csv"', "line 10: in double quotes, a backslash"),
    ],
)
def test_a_slip_is_named(line, message):
    Path("params.yaml").write_text(PARAMS % line)
    with pytest.raises(DidascaliaError, match=message):
        load_study()


def test_what_only_looks_like_a_slip_is_read():
    lines = ["a: [1,2,10]", r'b: "\t"', "c: 0.001", "d: 1.125  # or 1,000", r'e: "caf\u00e9"']
    Path("a.yaml").write_text("\n".join([*lines, "f: '1.000'"]))
    assert [*read_yaml(Path("a.yaml")).values()] == [
        [1, 2, 10],
        "\t",
        0.001,
        1.125,
        "café",
        "1.000",
    ]


def test_a_path_may_have_windows_backslashes():
    Path("texts").mkdir()
    Path("texts/new.csv").touch()
    languages = "    languages: {it: {existing: {file: 'texts\\new.csv'}}}\n"
    Path("params.yaml").write_text(PARAMS % "" + languages)
    assert load_study()[1].language("it").existing.file == Path("texts/new.csv")
