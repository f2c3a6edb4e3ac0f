"""Take the sentences that were asked for out of a chat model's reply."""

import regex

QUOTES = ('""', "“”", "„“", "«»")
_END = regex.compile(r"\p{Sentence_Terminal}[\"”“»)*]*(?=\s|$)|[。！？]")
_LABEL = regex.compile(r"(?i)^(caption|translation):[\s*]*")
_ASIDE = regex.compile(r"(?i)\(|notes?\b.{0,20}:")


def plain_answer(reply: str, source: str = "") -> str:
    """A model may announce its answer, quote it, set it in bold, wrap it, and add notes to it.

    The answer goes on over lines until it has as many sentences as the `source` that it translates.
    """
    lines = [line.strip(" \t*#>") for line in reply.splitlines()]
    start = next((n for n, line in enumerate(lines) if line and not line.endswith(":")), None)
    if start is None:
        return " ".join(lines).strip() if source.endswith(":") else ""
    text, wanted = (
        _LABEL.sub("", lines[start]),
        max(1, len(_END.findall(f"{source.rstrip('.!? ')}."))),
    )
    for line in lines[start + 1 :]:
        if not line or _ASIDE.match(line) or _is_quoted(text) or len(_END.findall(text)) >= wanted:
            break
        text += f" {line}"
    return text[1:-1] if _is_quoted(text) and not _is_quoted(source) else text


def _is_quoted(text: str) -> bool:
    return text[:1] + text[-1:] in QUOTES and not any(mark in text[1:-1] for mark in '"“»')
