"""A table as Markdown, LaTeX, CSV or plain text. In each of them, text stays text."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from tabulate import tabulate

from didascalia.utils.spreadsheets import csv_text

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "×": r"$\times$", "–": "--", "−": "$-$"},
}
_FIGURE = re.compile(r"[\d.,–]*")
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=15mm,landscape]{geometry}
\usepackage{booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\LTleft}{0pt}
\begin{document}
\small
"""


@dataclass
class Table:
    """Rows of text under a title. `name` becomes its file's name.

    Neighbouring columns such as `paper: BLEU-4` and `paper: CIDEr` share a heading where they can.
    """

    name: str
    title: str
    rows: list[dict[str, str]]
    note: str = ""
    footer: int = 0  # how many of the last rows stand under a rule
    bold: set[tuple[int, str]] = field(default_factory=set)  # by a row's number and a column

    def grid(self) -> list[list[str]]:
        """The header, then the rows."""
        header = list(dict.fromkeys(column for row in self.rows for column in row))
        return [header, *([row.get(column, "") for column in header] for row in self.rows)]

    def csv(self) -> str:
        """For a spreadsheet."""
        return csv_text(self.grid())

    def markdown(self) -> str:
        """For GitHub, with its title and note."""
        header, *rows = ([*map(markdown_text, row)] for row in self.grid())
        for number, column in self.bold:
            place = self.grid()[0].index(column)
            rows[number][place] = f"**{rows[number][place]}**"
        lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
        return "\n".join(
            [f"## {markdown_text(self.title)}", "", *lines, "", markdown_text(self.note), ""]
        )

    def headings(self) -> tuple[list[tuple[str, int]], list[str]]:
        """The shared headings with how many columns each spans, if any, and each column's own."""
        parts = [column.rpartition(": ") for column in self.grid()[0]]
        spans = [(text, len([*same])) for text, same in groupby(part[0] for part in parts)]
        return spans if any(text for text, _ in spans) else [], [part[2] for part in parts]

    def latex(self, environment: str = "tabular") -> str:
        """A booktabs table, with figures to the right."""
        (spans, header), (_, *rows) = self.headings(), self.grid()
        sides = "".join(
            "r" if all(_FIGURE.fullmatch(cell) for cell in column[1:]) else "l"
            for column in zip(header, *rows, strict=True)
        )
        lines = [" & ".join(map(latex_text, row)) + r" \\" for row in [header, *rows]]
        if self.footer:
            lines.insert(-self.footer, r"\midrule")
        lines.insert(1, r"\midrule")
        if spans:
            ends = list(accumulate(width for _, width in spans))
            cells = [rf"\multicolumn{{{n}}}{{c}}{{{latex_text(text)}}}" for text, n in spans]
            ruled = [(end - n + 1, end) for (text, n), end in zip(spans, ends, strict=True) if text]
            rules = [rf"\cmidrule(lr){{{start}-{end}}}" for start, end in ruled]
            lines = [" & ".join(cells) + r" \\", " ".join(rules), *lines]
        start, end = rf"\begin{{{environment}}}{{{sides}}}", rf"\end{{{environment}}}"
        return "\n".join([start, r"\toprule", *lines, r"\bottomrule", end, ""])

    def text(self) -> str:
        """For a terminal."""
        (spans, header), (_, *rows) = self.headings(), self.grid()
        above = [[text if n == 0 else "" for text, width in spans for n in range(width)]]
        grid = [*(above if spans else []), header, *rows]
        lines = tabulate(grid, tablefmt="plain", disable_numparse=True)
        shown = (f"  {line}" for line in lines.splitlines())
        return "\n".join([self.title, *shown, *textwrap.wrap(self.note, 100), ""])


def markdown_text(text: str) -> str:
    """`text` on one line, with Markdown's special characters escaped."""
    return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[:]))", r"\\\1", " ".join(text.split()))


def latex_text(text: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so those go by their code points."""
    return "".join(
        _LATEX.get(
            each,
            each
            if each.isascii() or ("À" <= each <= "ÿ" and each not in "ÐðÞþ")
            else f"U+{ord(each):04X}",
        )
        for each in " ".join(text.split())
    )


def latex_input(table: Table, conditions: str) -> str:
    """The bare table, for `\\input`. What its caption should say comes first, as comments."""
    about = textwrap.wrap(latex_text(f"{table.title}. {table.note} {conditions}"), 98)
    return "".join(f"% {line}\n" for line in about) + table.latex()


def latex_document(tables: Sequence[Table], conditions: str) -> str:
    """A whole document that holds the tables."""
    sections = [
        f"\\section*{{{latex_text(each.title)}}}\n{each.latex('longtable')}{latex_text(each.note)}\n"
        for each in tables
    ]
    return "\n".join([PREAMBLE, latex_text(conditions), *sections, "\\end{document}\n"])
