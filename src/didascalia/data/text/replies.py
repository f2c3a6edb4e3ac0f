"""Take the sentences that were asked for out of a chat model's reply."""

import regex

QUOTES = ('""', "“”", "„“", "«»")
_END = regex.compile(r"\p{Sentence_Terminal}[\"”“»)*]*(?=\s|$)|[。！？]")
_LABEL = regex.compile(r"(?i)^(caption|translation):[\s*]*")
_ASIDE = regex.compile(r"(?i)\(|notes?\b.{0,20}:")
ABBREVIATION = regex.compile(
    r"\b([A-Z]|([A-Za-z]\.)+[A-Za-z]|St|Mt|Ft|Dr|Mr|Mrs|Ms|Prof|Jr|Sr|Gen|Lt|Sgt|Capt|Rev|Ave|Blvd"
    r"|Rd|No|Co|Inc|Ltd|Bros|vs)$"
)
SENTENCE_OPENER = regex.compile(r"(An?|The|Th(is|ere|ese|ey)|Its?|He|She|In|On)\b")


def plain_answer(reply: str, source: str = "") -> str:
    """A model may announce its answer, quote it, set it in bold, wrap it, and add notes to it.

    The answer goes on over lines until it has as many sentences as the `source` that it translates.
    """
    lines = [line.strip(" \t*#>") for line in reply.splitlines()]
    start = next((n for n, line in enumerate(lines) if line and not line.endswith(":")), None)
    if start is None:
        return " ".join(lines).strip() if source.endswith(":") else ""
    text = _LABEL.sub("", lines[start])
    wanted = max(1, len(_END.findall(f"{source.rstrip('.!? ')}.")))
    for line in lines[start + 1 :]:
        if not line or _ASIDE.match(line) or _is_quoted(text) or len(_END.findall(text)) >= wanted:
            break
        text += f" {line}"
    return text[1:-1] if _is_quoted(text) and not _is_quoted(source) else text


def first_sentence(answer: str) -> str:
    """The answer up to its first full stop. One that runs on is cut at its last comma."""
    text = " ".join(answer.split())
    for stop in regex.finditer(r"([.!?])([\"”]?)(?: |$)", text):
        before, after = text[: stop.start()], text[stop.end() :]
        is_abbreviation = ABBREVIATION.search(before) and not SENTENCE_OPENER.match(after)
        if not (after and (is_abbreviation or after[0].islower())):
            text = before + stop[2]
            break
    else:
        text = text.rsplit(", ", 1)[0].rstrip(",")
    return f"{text[:1].upper()}{text[1:]}." if any(map(str.isalpha, text)) else ""


def _is_quoted(text: str) -> bool:
    return text[:1] + text[-1:] in QUOTES and not any(mark in text[1:-1] for mark in '"“»')
