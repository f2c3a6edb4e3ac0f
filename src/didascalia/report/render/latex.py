"""Tables in LaTeX. They need only booktabs, and none is wider than the page."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from didascalia.report.render.formats import CODE, Figure, Table

ARTICLE_WIDTH, LANDSCAPE_WIDTH = 345, 700  # of the text, in points
FONT_SIZE, PADDING = 9.25, 4  # in points: an em of \small, and \tabcolsep
LINE_LENGTHS = (60, 40, 28, 20)  # of a cell, in characters. A shorter one may save a split.
# Computer Modern's widths in ems, rounded up. Digits and other letters have a half.
_EMS = {" .,:'()[]!-fijl": 0.33, "rst": 0.4, "bdhknpquvwxy": 0.56, "±−+=<>": 0.78, "mw%#&@MW": 1.0}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "×": r"$\times$", "–": "--", "−": "$-$"},
}
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=15mm,landscape]{geometry}
\usepackage{booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\LTleft}{0pt}
\begin{document}
\raggedright
"""


def latex_input(table: Table, conditions: str) -> str:
    """The bare table, for `\\input`. What its caption should say comes first, as comments."""
    about = textwrap.wrap(latex_text(f"{table.title}. {table.note} {conditions}"), 98)
    body = _fitted(table, "tabular", ARTICLE_WIDTH)
    if table.is_narrow:
        body = body.replace(r"\small", r"\footnotesize", 1).replace(" / ", r"\,/\,")
    if table.warning:  # in print, where it cannot be overlooked as a comment can
        warning = latex_prose(f"Warning: {table.warning}")
        body += f"\\par{{\\footnotesize\\raggedright {warning}\\par}}\n"
    return "".join(f"% {line}\n" for line in about) + body


def latex_document(tables: Sequence[Table], conditions: str) -> str:
    """A whole document that holds the tables."""
    sections = [
        f"\\section*{{{latex_text(table.title)}}}\n"
        f"{_fitted(table, 'longtable', LANDSCAPE_WIDTH)}{latex_prose(table.footnote)}\n"
        for table in tables
    ]
    return "\n".join([PREAMBLE, latex_text(conditions), *sections, "\\end{document}\n"])


def latex_text(text: str) -> str:
    """`text` on one line, with LaTeX's special characters escaped."""
    return "".join(_ESCAPES.get(character, character) for character in _printable(text))


def latex_prose(text: str) -> str:
    """Likewise, but what stands in backticks is code."""
    return CODE.sub(r"\\texttt{\1}", latex_text(text))


def _printable(text: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so those go by their code points."""
    return re.sub(r"[^ -~À-ÿ±–−]|[ÐðÞþ]", lambda m: f"U+{ord(m[0]):04X}", " ".join(text.split()))


@dataclass
class _Column:
    """A column, with each of its cells broken into lines."""

    group: str  # the heading that it shares with its neighbours
    heading: list[str]
    cells: list[list[str]]
    is_bold: list[bool]
    side: str  # `r` for bare figures, and `l` for text

    @classmethod
    def of(cls, table: Table, name: str, length: int) -> "_Column":
        group, heading = table.groups.get(name, ("", name))
        values = [row.get(name, "") for row in table.rows]
        cells = [_lines(value, length) for value in values]
        words = [*heading.split(), *(line for cell in cells for line in cell)]
        heading_length = min(length, max(map(len, words), default=1))
        is_bold = [(number, name) in table.bold for number in range(len(cells))]
        is_bare = all(isinstance(v, Figure) and not v.parts[2] for v in filter(None, values))
        return cls(group, _lines(heading, heading_length), cells, is_bold, "r" if is_bare else "l")

    @property
    def width(self) -> float:
        cells = zip([self.heading, *self.cells], [False, *self.is_bold], strict=True)
        widths = (_width(line) * (1.15 if bold else 1) for cell, bold in cells for line in cell)
        return max(widths, default=0) + 2 * PADDING


def _fitted(table: Table, environment: str, width: int) -> str:
    """One tabular, or else several, one below another, that share out the columns."""
    layouts = (
        _split([_Column.of(table, name, length) for name in table.grid()[0]], width)
        for length in LINE_LENGTHS
    )
    parts = min(layouts, key=lambda parts: (max(map(_total_width, parts)) > width, len(parts)))
    body = "\\par\\medskip\\noindent\n".join(_tabular(p, table.footer, environment) for p in parts)
    return f"\\noindent{{\\small\\setlength{{\\tabcolsep}}{{{PADDING}pt}}%\n{body}}}\n"


def _split(columns: list[_Column], width: int) -> list[list[_Column]]:
    """Each part after the first begins with the leading columns that tell the rows apart."""
    labels: list[_Column] = []
    for column in columns[:-1]:
        if _distinct_rows(labels) == len(column.cells) or column.group:
            break
        if _distinct_rows([*labels, column]) > _distinct_rows(labels):
            labels.append(column)
    parts: list[list[_Column]] = [[]]
    for group, members in groupby(columns, lambda column: column.group):
        together = [*members]
        stays_whole = group and _total_width(labels + together) <= width
        for unit in [together] if stays_whole else [[column] for column in together]:
            if parts[-1] and _total_width(parts[-1] + unit) > width:
                parts.append([label for label in labels if any(label is c for c in parts[-1])])
            parts[-1] += unit
    return parts


def _distinct_rows(columns: list[_Column]) -> int:
    rows = zip(*(map(tuple, column.cells) for column in columns), strict=True)
    return len(set(rows)) or 1


def _total_width(columns: list[_Column]) -> float:
    """A shared heading may be wider than its columns."""
    total = -2.0 * PADDING
    for group, members in groupby(columns, lambda column: column.group):
        heading = max(map(_width, _lines(group, LINE_LENGTHS[-1])), default=0) + 2 * PADDING
        total += max(heading, sum(column.width for column in members))
    return total


def _tabular(columns: list[_Column], footer: int, environment: str) -> str:
    rows = [[_stacked(column.heading, column.side, "b") for column in columns]]
    for number in range(len(columns[0].cells)):
        rows.append([_stacked(c.cells[number], "l", "t", c.is_bold[number]) for c in columns])
    lines = [" & ".join(row) + r" \\" for row in rows]
    if footer:
        lines.insert(-footer, r"\midrule")
    lines.insert(1, r"\midrule")
    if any(column.group for column in columns):
        headings, rules, end = [], [], 0
        for group, members in groupby(columns, lambda column: column.group):
            start, end = end + 1, end + len([*members])
            heading = _stacked(_lines(group, LINE_LENGTHS[-1]), "c", "b")
            headings.append(rf"\multicolumn{{{end - start + 1}}}{{c}}{{{heading}}}")
            rules += [rf"\cmidrule(lr){{{start}-{end}}}"] if group else []
        lines = [" & ".join(headings) + r" \\", " ".join(rules), *lines]
    begin = rf"\begin{{{environment}}}{{@{{}}{''.join(c.side for c in columns)}@{{}}}}"
    return "\n".join([begin, r"\toprule", *lines, r"\bottomrule", rf"\end{{{environment}}}%", ""])


def _stacked(lines: list[str], side: str, edge: str, is_bold: bool = False) -> str:
    text = r"\\".join(rf"\textbf{{{text}}}" if is_bold else text for text in map(_set, lines))
    if len(lines) < 2:
        return text
    return rf"\begin{{tabular}}[{edge}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _set(line: str) -> str:
    """The spread over seeds is set small, as papers do."""
    if not (isinstance(line, Figure) and line.parts[1]):
        return latex_text(line)
    value, spread, after = map(latex_text, line.parts)
    return rf"{value}$_{{\pm{spread}}}$ {after}".strip()


def _lines(text: str, length: int) -> list[str]:
    if isinstance(text, Figure):
        *together, after = text.parts
        return [Figure(*together), after] if after and len(text) > length else [text]
    return textwrap.wrap(_printable(text), length)


def _width(text: str) -> float:
    """An estimate in points, on the high side."""

    def ems(character: str) -> float:
        listed = [size for characters, size in _EMS.items() if character in characters]
        return max(listed, default=0.79 if character.isupper() else 0.5)

    return FONT_SIZE * sum(
        map(ems, ".".join(filter(None, text.parts)) if isinstance(text, Figure) else text)
    )
