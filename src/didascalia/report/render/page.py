"""The report in the order in which it is read: for a terminal, for GitHub, and as a web page."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined

from didascalia.data.sources.flickr8k_cn import Kind
from didascalia.data.translation.languages import language_name
from didascalia.report.findings.results import Results
from didascalia.report.render.answers import Answer
from didascalia.report.render.formats import (
    CODE,
    Table,
    listed,
    markdown_prose,
    markdown_text,
    wrapped,
)
from didascalia.report.render.verdict import Decision

SOURCES = {"shapes": "drawn shapes", "coco": "COCO 2014", "flickr8k": "Flickr8k"}
SOURCES |= {"multi30k": "Multi30k"} | dict.fromkeys(get_args(Kind), "Flickr8k-CN")
LONG_WORD = 24  # characters. On a web page, a longer one may break anywhere.
DIGIT = 0.68  # ems


class Plot(NamedTuple):
    """A PNG, and what it shows."""

    title: str
    picture: bytes


@dataclass
class Page:
    """What a report says."""

    study: str
    split: str
    title: str
    answers: list[Answer]
    decisions: list[Decision]
    warnings: list[str]
    main: list[Table]
    statistics: list[Table]
    conditions: str
    method: str = ""  # of the tests among the statistics

    def text(self) -> str:
        """The verdicts, the main tables, and what to do."""

        def paragraphs(*texts: str) -> list[str]:
            return [wrapped(text) + "\n" for text in texts]

        parts = paragraphs(*map(" ".join, self.answers), *(d.verdict for d in self.decisions))
        parts += [table.text() for table in self.main]
        parts += paragraphs(self.conditions, *(f"Warning: {text}" for text in self.warnings))
        for decision in self.decisions:
            answer = f"{decision.question} {decision.answer} {decision.reason} {decision.usage}"
            parts.append(f"{wrapped(answer)}\n  {decision.command}".rstrip() + "\n")
        return "\n".join(parts)

    def markdown(self, plots: dict[str, str]) -> str:
        """All but the gallery, whose photographs are not ours to publish. `plots` are by file."""

        def paragraphs(*texts: str) -> list[str]:
            return [markdown_prose(text) + "\n" for text in texts if text]

        parts = [f"# {markdown_text(self.title)}\n", f"The study `{self.study}`.\n"]
        parts += [f"**{markdown_text(q)}** {markdown_text(a)}\n" for q, a in self.answers]
        for decision in self.decisions:
            parts.append(f"## {markdown_text(decision.question)}\n")
            parts.append(f"**{decision.answer}** {markdown_prose(decision.reason)}\n")
            parts += paragraphs(decision.usage)
            parts += [f"    {decision.command}\n"] if decision.command else []
            parts += paragraphs(decision.verdict)
        parts += paragraphs(*(f"Warning: {text}" for text in self.warnings))
        parts += [table.markdown() for table in self.main]
        parts += [f"![{markdown_text(title)}]({file})\n" for file, title in plots.items()]
        parts += ["## Conditions\n", markdown_text(self.conditions) + "\n"]
        parts += paragraphs(self.method)
        return "\n".join(parts + [table.markdown() for table in self.statistics])

    def html(self, gallery: dict[str, Any] | None, plots: list[Plot]) -> str:
        """One file that holds its pictures."""
        loader = PackageLoader(__package__, "")
        jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        jinja.filters["base64"] = lambda content: b64encode(content).decode()
        jinja.filters["split_code"] = CODE.split  # every second part is code
        jinja.filters["least_width"] = _least_width
        jinja.tests["unbroken"] = lambda text: len(text) <= LONG_WORD
        pictures = {"gallery": gallery, "plots": plots}
        return jinja.get_template("report.html").render(vars(self) | pictures)


def page_title(results: Results) -> str:
    """Such as `Captioning in English, learnt from 2,300 captions of Flickr8k`."""
    languages = dict.fromkeys(map(language_name, results.scores["language"].unique()))
    source, pairs = results.settings["source"], results.scores["pairs"]
    origin = f"of {SOURCES.get(source['kind'], source['kind'])}"
    if source["kind"] == "own":
        origin = f"in {PurePath(source['captions']).name}"
    count = f"{'up to ' * (pairs.nunique() > 1)}{pairs.max():,}"
    return f"Captioning in {listed([*languages])}, learnt from {count} captions {origin}"


def _least_width(table: Table) -> float:
    """How many ems wide a table is in a wide font, once its headings and long cells wrap."""

    def digits(text: str) -> float:
        return min(LONG_WORD, len(text) - sum(map(text.count, " .,[]")) / 2)

    columns = zip(table.headings()[1], *table.grid()[1:], strict=True)
    widths = (max(map(digits, [*heading.split(), *cells])) for heading, *cells in columns)
    return round(sum(DIGIT * width + 1 for width in widths), 1)
