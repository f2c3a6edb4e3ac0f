"""Read a YAML file that a person typed, and name the slip if there is one."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.tokens import FlowEntryToken, ScalarToken

from didascalia.errors import DidascaliaError
from didascalia.storage.files import write_text

BACKSLASH = "in double quotes, a backslash is no part of a path. Write / in its place"
# What a line that the parser stopped at, or the line before, may show.
SLIPS = {
    r"^ *\t": "the line is indented with a tab. Indent it with spaces",
    "\xa0": "the line holds a non-breaking space, as from a web page. Type the spaces again",
    r'"[^"]*\\[^"]*"': BACKSLASH,
    r"^[ -]*[\w-]+:[^\s/\\]": "a colon needs a space after it, as in `epochs: 10`",
    r"^[ -]*[\w-]+: +[^\s'\"{\[#][^#]*:(\s|$)": "the value holds a colon. Put it in single quotes",
}
_WINDOWS_PATH = re.compile(r'"([A-Za-z]:|[^"\\]*[\w.])\\(?!u[0-9a-fA-F]{4})\w')
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.000|(\.\d{3}){2,})")
_COMMA = re.compile(r"^[^#'\"]*?((?<=: )\d+,\d+|\b\d+,0\d+)")  # `dev: 0,2` or `1,000`, not `[1,2]`


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML 1.2 file."""
    stored = path.read_bytes()
    try:
        content = YAML(typ="safe", pure=True).load(stored)
    except (YAMLError, RecursionError, ValueError, TypeError) as error:
        raise DidascaliaError(f"{path}{_explained(error, stored)}.") from None
    for line, problem in _misread(stored):
        raise DidascaliaError(f"{path}, line {line + 1}: {problem}.")
    if not isinstance(content, dict | None):
        raise DidascaliaError(f"{path} must hold `key: value` lines.")
    return content or {}


def write_yaml(path: Path, content: Any, header: str = "") -> None:
    """Write YAML atomically, under a `header` of comments."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.dump(content, text)
    write_text(path, header + text.getvalue())


def _explained(error: Exception, stored: bytes) -> str:
    problem = getattr(error, "problem", None) or " ".join(str(error).split())
    if not (mark := getattr(error, "problem_mark", None)):
        return f": {problem}. Save it as YAML in UTF-8"
    if twice := re.match(r'found duplicate key "(.*?)"', problem):
        return f", line {mark.line + 1}: `{twice[1]}` is set twice in one section. Keep one"
    lines = stored.decode(errors="replace").split("\n")
    for number in (mark.line, mark.line - 1):
        for slip, cure in SLIPS.items():
            if number in range(len(lines)) and re.search(slip, lines[number]):
                return f", line {number + 1}: {cure}"
    return (
        f", line {mark.line + 1}: {problem}. Check the indentation, brackets and quotes up to there"
    )


def _misread(stored: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are valid YAML, and yet mean what nobody would mean."""
    if not re.search(rb"\\|\d,\d|\d\.\d{3}", stored):  # which saves scanning most files again
        return
    lines = stored.decode(errors="replace").split("\n")
    for token in YAML(typ="safe", pure=True).scan(stored):
        line, column = token.start_mark.line, token.start_mark.column
        text = "".join(lines[line : line + 1])
        if isinstance(token, ScalarToken):
            if token.style == '"' and _WINDOWS_PATH.match(text[column:]):
                yield line, BACKSLASH
            elif token.plain and _THOUSANDS.fullmatch(token.value):
                whole = token.value.replace(".", "")
                yield line, f"{token.value} would not be read as {whole}. Write it without points"
        elif isinstance(token, FlowEntryToken) and (number := _COMMA.match(text)):
            yield line, f"{number[1]} would be read as two values. Write it as 1000 or 0.5"
