"""A table as Markdown, LaTeX, CSV or plain text. In each of them, text stays text."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

from didascalia.utils.spreadsheets import csv_text

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "×": r"$\times$", "–": "--", "−": "$-$"},
}
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=15mm,landscape]{geometry}
\usepackage{booktabs,longtable}
\setlength{\parindent}{0pt}
\begin{document}
\small
"""


@dataclass
class Table:
    """Rows of text under a title. `name` becomes its file's name."""

    name: str
    title: str
    rows: list[dict[str, str]]
    note: str = ""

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
        lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
        return "\n".join(
            [f"## {markdown_text(self.title)}", "", *lines, "", markdown_text(self.note), ""]
        )

    def latex(self) -> str:
        """A section with a booktabs table."""
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in self.grid())
        start = rf"\begin{{longtable}}[l]{{{'l' * len(self.grid()[0])}}}"
        body = [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{longtable}"]
        return "\n".join(
            [rf"\section*{{{latex_text(self.title)}}}", *body, latex_text(self.note), ""]
        )

    def text(self) -> str:
        """For a terminal."""
        lines = tabulate(self.grid(), tablefmt="plain", disable_numparse=True).splitlines()
        return "\n".join(
            [self.title, *(f"  {line}" for line in lines), *textwrap.wrap(self.note, 100), ""]
        )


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


def latex_document(tables: Sequence[Table]) -> str:
    """A whole document that holds the tables."""
    return PREAMBLE + "\n".join(table.latex() for table in tables) + "\\end{document}\n"
