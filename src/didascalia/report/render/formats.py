"""A table as Markdown, CSV or plain text. In each of them, text stays text."""

import math
import re
import textwrap
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

from tabulate import tabulate

from didascalia.storage.spreadsheets import csv_text

CODE = re.compile(r"`([^`]+)`")  # in our own sentences


class Figure(str):
    """A number in a table, with any spread over seeds and what follows that."""

    parts: tuple[str, str, str]

    def __new__(cls, value: str, spread: str = "", after: str = "") -> Self:
        """Such as `40.6 ± 1.2 [35.9, 45.8]`."""
        text = " ".join(filter(None, [value, spread and f"± {spread}", after]))
        figure = super().__new__(cls, text)
        figure.parts = value, spread, after
        return figure


def figure(value: float, decimals: int = 1) -> Figure:
    """A score or a count, or else a dash."""
    if math.isnan(value):
        return Figure("–")
    return Figure(f"{value:.{decimals}f}" if decimals else f"{value:,.0f}")


def p_value(p: float) -> Figure:
    """No test can show that one is 0."""
    return Figure("<0.001") if p < 0.001 else figure(p, 3)


@dataclass
class Table:
    """Rows of text under a title. `name` becomes its file's name."""

    name: str
    title: str
    rows: list[dict[str, str]]
    note: str = ""
    footer: int = 0  # how many of the last rows stand under a rule
    bold: set[tuple[int, str]] = field(default_factory=set)  # by a row's number and a column
    # For columns that share a heading with their neighbours: that heading, and their own.
    groups: dict[str, tuple[str, str]] = field(default_factory=dict)
    warning: str = ""  # of a flaw in the figures, which every format shows with them
    is_narrow: bool = False  # in LaTeX, it fits one column of a two-column paper

    def grid(self) -> list[list[str]]:
        """The header, then the rows."""
        header = list(dict.fromkeys(column for row in self.rows for column in row))
        return [header, *([row.get(column, "") for column in header] for row in self.rows)]

    def csv(self) -> str:
        """For a spreadsheet."""
        rows = [row | {"Warning": self.warning} for row in self.rows] if self.warning else self.rows
        return csv_text(replace(self, rows=rows).grid())

    @property
    def footnote(self) -> str:
        """What stands under the table."""
        return f"{self.note} Warning: {self.warning}".lstrip() if self.warning else self.note

    def markdown(self) -> str:
        """For GitHub, with its title and note."""
        header, *rows = ([*map(markdown_text, row)] for row in self.grid())
        for number, column in self.bold:
            place = self.grid()[0].index(column)
            rows[number][place] = f"**{rows[number][place]}**"
        lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
        title, footnote = markdown_text(self.title), markdown_prose(self.footnote)
        return "\n".join([f"## {title}", "", *lines, "", footnote, ""])

    def headings(self) -> tuple[list[tuple[str, int]], list[str]]:
        """The shared headings with how many columns each spans, if any, and each column's own."""
        parts = [self.groups.get(column, ("", column)) for column in self.grid()[0]]
        spans = [(text, len([*same])) for text, same in groupby(part[0] for part in parts)]
        return spans if any(text for text, _ in spans) else [], [part[1] for part in parts]

    def text(self) -> str:
        """For a terminal."""
        (spans, header), (_, *rows) = self.headings(), self.grid()
        above = [[text if n == 0 else "" for text, width in spans for n in range(width)]]
        grid = [*(above if spans else []), header, *rows]
        lines = tabulate(grid, tablefmt="plain", disable_numparse=True)
        shown = (f"  {line}" for line in lines.splitlines())
        return "\n".join([self.title, *shown, wrapped(self.footnote), ""])


def listed(items: list[str], conjunction: str = "and") -> str:
    """Such as `a, b and c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def wrapped(text: str) -> str:
    """For a terminal. A name or a path stays on one line, so that it can be copied."""
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def markdown_text(text: str) -> str:
    """`text` on one line, with Markdown's special characters escaped."""
    return _escaped(" ".join(text.split()))


def markdown_prose(text: str) -> str:
    """Likewise, but what stands in backticks is code."""
    parts = CODE.split(" ".join(text.split()))
    return "".join(f"`{part}`" if n % 2 else _escaped(part) for n, part in enumerate(parts))


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[:]))", r"\\\1", text)
