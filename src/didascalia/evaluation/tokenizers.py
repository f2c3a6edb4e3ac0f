"""The words that metrics count. They are not the model's tokens, so any system can be scored."""

import unicodedata
from collections.abc import Sequence

import regex
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS

from didascalia.data.text.letters import has_sign_letters, lower_i, one_spelling
from didascalia.data.text.tokens import UNSPACED, tokenize
from didascalia.evaluation.java import jar, java

SAMPLE = 2000  # captions looked at to tell the script
_LAST_LINE = "end"
_RESIDUE = regex.compile(r"\x1b\[[0-9;]*m|\x00")  # a terminal's colours, and padding
_SPECIAL_TOKEN = regex.compile(
    r"(?i)<[|/]?(start|end|[bes]os|s|pad|endoftext)\|?>|\[(cls|sep|pad)\]|\b(start|end)seq\b"
)
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_PTB_LIKE = regex.compile(
    r"<\w+>|\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\bcan(?=not\b)|\b(?:\p{L}\.){2,}"
    r"|\b[dlo]'\w{2,}|\b[dlj]'|\w+[aeiouy]'[aeiou]\w*|\w+(?:(?:[-/]|(?<=\d)[.,:](?=\d))\w+)*"
    r"|[^\w\s\"“”„«»‘–—…]"
)


def _share(script: str, sentences: Sequence[str]) -> float:
    letters = "".join(regex.findall(r"\p{L}", "".join(sentences[:SAMPLE])))
    return len(regex.findall(script, letters)) / max(1, len(letters))


def is_unspaced(sentences: Sequence[str]) -> bool:
    """Whether most of the letters are of a script that has no spaces between words."""
    return _share(UNSPACED, sentences) > 0.5


def choose_tokenizer(references: Sequence[str], language: str, with_java: bool) -> str:
    """Stanford's tokenizer, as in pycocoevalcap, for the writing that it was made for."""
    if has_sign_letters(language):
        return "unicode+signs"
    if _share(r"[^\p{Latin}\p{Cyrillic}\p{Greek}]", references) > 0.5:
        return "unicode"
    return "ptb" if with_java else "ptb-like"


def spelling_warnings(references: Sequence[str], candidates: Sequence[str]) -> list[str]:
    """What lowers the scores although no reader would see a difference."""
    warnings = []
    for side, sentences in (("references", references), ("candidates", candidates)):
        if marks := [found[0] for found in map(_SPECIAL_TOKEN.search, sentences) if found]:
            warnings.append(
                f"{len(marks):,} {side} hold a model's mark such as {marks[0]}, which counts as a "
                "word and changes every score. Remove the marks."
            )
    return warnings


def as_read(sentence: str, language: str) -> str:
    """`sentence` on one line, in one form for all the ways of typing it that look alike."""
    # Java ends a line at a carriage return or U+2028, which would shift every later caption.
    line = " ".join(unicodedata.normalize("NFC", sentence).split())
    return one_spelling(_RESIDUE.sub("", line), language)


def tokenized(sentences: Sequence[str], tokenizer: str, language: str = "en") -> list[str]:
    """Each sentence as lower-case words between single spaces, without punctuation."""
    lines = [lower_i(as_read(sentence, language), language) for sentence in sentences]
    if tokenizer.startswith("unicode"):
        tokens = (tokenize(line, language if has_sign_letters(language) else "") for line in lines)
        return [" ".join(token for token in line if regex.match(r"\w", token)) for line in tokens]
    words = _ptb(lines) if tokenizer == "ptb" else map(_ptb_like, lines)
    return [" ".join(word for word in line if word not in PUNCTUATIONS) for line in words]


def _ptb(lines: list[str]) -> list[list[str]]:
    program = jar("tokenizer/stanford-corenlp-3.4.1.jar"), "edu.stanford.nlp.process.PTBTokenizer"
    options = "-preserveLines", "-lowerCase"
    with java("tokenizer", "-XX:TieredStopAtLevel=1", "-cp", *program, *options) as process:
        *answers, last = process.ask([*lines, _LAST_LINE], len(lines) + 1, last=True)
        if last != _LAST_LINE:
            raise process.failure("lost count of the captions")
    return [answer.rstrip().split(" ") for answer in answers]


def _ptb_like(line: str) -> list[str]:
    """The usual cases of Stanford's rules, for a machine without Java."""
    return [_BRACKETS.get(word, word) for word in _PTB_LIKE.findall(line.lower().replace("’", "'"))]
