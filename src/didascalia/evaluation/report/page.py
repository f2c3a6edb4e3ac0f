"""The report in the order in which it is read: for a terminal, for GitHub, and as a web page."""

import textwrap
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from didascalia.evaluation.report.formats import Table, markdown_text


@dataclass
class Page:
    """What a report says."""

    study: str
    verdicts: list[str]
    warnings: list[str]
    main: list[Table]
    statistics: list[Table]
    conditions: str
    method: str = ""  # of the tests among the statistics

    def text(self) -> str:
        """The verdicts and the main tables."""
        closing = [self.conditions, *(f"Warning: {each}" for each in self.warnings)]
        before, after = (
            [textwrap.fill(t, 100) + "\n" for t in p] for p in (self.verdicts, closing)
        )
        return "\n".join([*before, *(table.text() for table in self.main), *after])

    def markdown(self) -> str:
        """All but the gallery, since the photographs are not ours to publish."""

        def paragraphs(*texts: str) -> list[str]:
            return [markdown_text(text) + "\n" for text in texts if text]

        parts = [f"# {markdown_text(self.study)}\n"]
        parts += paragraphs(*self.verdicts, *(f"Warning: {each}" for each in self.warnings))
        parts += [table.markdown() for table in self.main]
        parts += ["![CIDEr against training pairs](plots/cider.png)\n", "## Conditions\n"]
        parts += paragraphs(self.conditions, self.method)
        return "\n".join(parts + [table.markdown() for table in self.statistics])

    def html(
        self, panels: dict[str, bytes], plots: dict[str, bytes], judge: str, gallery: dict[str, Any]
    ) -> str:
        """One file that holds its pictures."""
        loader = PackageLoader(__package__, "")
        jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        jinja.filters["base64"] = lambda content: b64encode(content).decode()
        pictures = {"panels": panels, "plots": plots, "judge": judge, "gallery": gallery}
        return jinja.get_template("report.html").render(vars(self) | pictures)
