"""One tokenizer for captions and for Wikipedia, and its inverse."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import regex

# Scripts written without spaces between words are read one grapheme cluster at a time.
UNSPACED = (
    r"[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
# A space between two such clusters carries meaning (in Thai it ends a phrase), so it is a token.
SPACE = "▁"
ELIDING = frozenset({"it", "fr", "ca", "co", "oc", "sc", "scn", "vec", "nap", "fur", "rm"})
DOTTED_I = frozenset({"tr", "az"})  # İ is the capital of i, and I of ı

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{UNSPACED}]"
_WORD = rf"{_LETTER}+(?:(?:[-·]|(?<=\d)[.,:](?=\d)){_LETTER}+)*"
_CLITIC = r"['’](?i:s|re|ve|ll|d|m)\b"
_is_unspaced = regex.compile(rf"{UNSPACED}|[\u3000-\u303f\uff01-\uff65{SPACE}]").match
_is_clitic = regex.compile(_CLITIC).fullmatch
_is_closing = regex.compile(r"[\p{Term}\p{Pe}\p{Pf}%…]").fullmatch
_is_opening = regex.compile(r"[\p{Ps}\p{Pi}¿¡$£#]").fullmatch
_starts_with_vowel = regex.compile(r"(?i)[aeiouhyœæ\d]").match


def base_language(language: str) -> str:
    """`pt` for `pt-BR`, and `de` for a label such as `de-human`."""
    return language.split("-")[0].lower()


@cache
def _pattern(language: str) -> regex.Pattern[str]:
    if base_language(language) in ELIDING:  # sull' + erba
        word = rf"{_WORD}(?:['’](?={_LETTER})|(?<=\b(?i:po|mo))['’])?"
    elif base_language(language) == "en":  # dog + 's, but don't and o'clock
        word = rf"{_CLITIC}|{_WORD}(?:(?!{_CLITIC})['’]{_WORD})*"
    else:  # Swahili ng'ombe
        word = rf"{_WORD}(?:['’]{_WORD})*"
    gap = rf"(?<={UNSPACED}) (?={UNSPACED})"
    return regex.compile(rf"{word}|{gap}|(?=[^\s\p{{Cf}}\p{{Cc}}])\X", regex.V1)


def split(sentence: str, language: str) -> list[str]:
    """The tokens of `sentence`, spelt as they stand."""
    sentence = " ".join(unicodedata.normalize("NFC", sentence).split())
    return [token.strip() or SPACE for token in _pattern(language).findall(sentence)]


def fold(token: str, language: str) -> str:
    """The form under which a token is counted: lower case, one kind of apostrophe."""
    if base_language(language) in DOTTED_I:
        token = token.replace("İ", "i").replace("I", "ı")
    return token.lower().replace("’", "'")


def tokenize(sentence: str, language: str) -> list[str]:
    """The tokens of `sentence`, folded for counting."""
    return [fold(token, language) for token in split(sentence, language)]


def join(tokens: Sequence[str], language: str) -> str:
    """Tokens as a sentence that a person would write."""
    pieces, quoted, previous = [], False, ""
    for token in tokens:
        closes_quote = quoted and token in '"“”'
        opened_quote = quoted and previous in '"„“'
        if previous and not (closes_quote or opened_quote or _touch(previous, token, language)):
            pieces.append(" ")
        pieces.append(" " if token == SPACE else token)
        quoted ^= token in '"„“”'
        previous = token
    sentence = "".join(pieces).strip()
    first = "İ" if sentence[:1] == "i" and base_language(language) in DOTTED_I else sentence[:1]
    return first.title() + sentence[1:]


def _touch(left: str, right: str, language: str) -> bool:
    """Whether two tokens are written with no space between them."""
    if base_language(language) in ELIDING and len(left) > 1 and left[-1] in "'’":
        truncated = left[:-1].lower() in ("po", "mo")
        if not truncated and _starts_with_vowel(unicodedata.normalize("NFD", right)):
            return True
    return bool(
        _is_closing(right)
        or (_is_opening(left) and left != "“")
        or _is_clitic(right)
        or (_is_unspaced(left) and (_is_unspaced(right) or right.isdigit()))
        or (left.isdigit() and _is_unspaced(right))
    )
