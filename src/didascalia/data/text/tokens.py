"""One tokenizer for captions and for Wikipedia, and its inverse."""

import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import regex

from didascalia.data.text.letters import (
    APOSTROPHES,
    ELIDING,
    base_language,
    has_sign_letters,
    lower,
    one_spelling,
)

# Scripts written without spaces between words are read one grapheme cluster at a time.
UNSPACED = (
    r"[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
# In all but Chinese and Japanese, a space between two clusters ends a phrase, and so is a token.
_PHRASED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
SPACE = "▁"

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{UNSPACED}]"
_WORD = rf"{_LETTER}+(?:(?:[-·]|(?<=\d)[.,:](?=\d)){_LETTER}+)*"
_SIGN = rf"[{APOSTROPHES}+]"
_SIGNED = rf"{_SIGN}*[{_LETTER}&&\p{{L}}](?:{_LETTER}|{_SIGN}|[-·:](?={_SIGN}*{_LETTER}))*"
_CLITIC = r"['’](?i:s|re|ve|ll|d|m)\b"
_is_unspaced = regex.compile(rf"{UNSPACED}|[\u3000-\u303f\uff01-\uff65{SPACE}]").match
_is_clitic = regex.compile(_CLITIC).fullmatch
_is_closing = regex.compile(r"[\p{Term}\p{Pe}\p{Pf}%…]").fullmatch
_is_opening = regex.compile(r"[\p{Ps}\p{Pi}¿¡$£#]").fullmatch
_starts_with_vowel = regex.compile(r"(?i)[aeiouhyœæ\d]").match


@cache
def _pattern(language: str) -> regex.Pattern[str]:
    if base_language(language) in ELIDING:  # sull' + erba
        word = rf"{_WORD}(?:['’](?={_LETTER})|(?<=\b(?i:po|mo))['’])?"
    elif base_language(language) == "en":  # dog + 's, but don't and o'clock
        word = rf"{_CLITIC}|{_WORD}(?:(?!{_CLITIC})['’]{_WORD})*"
    elif has_sign_letters(language):  # ng'ombe, 'āina, ts+k+
        word = rf"{_SIGNED}|{_WORD}"
    else:  # İzmir'de
        word = rf"{_WORD}(?:['’]{_WORD})*"
    gap = rf"(?<={_PHRASED}) (?={_PHRASED})"
    return regex.compile(rf"{word}|{gap}|(?=[^\s\p{{Cf}}\p{{Cc}}])\X", regex.V1)


def split(sentence: str, language: str) -> list[str]:
    """The tokens of `sentence`, spelt as they stand."""
    return [token.strip() or SPACE for token in _pattern(language).findall(_plain(sentence))]


def written_spaces(sentence: str, language: str) -> list[bool]:
    """Whether a space stands before each token of `sentence`."""
    sentence, spaced, end = _plain(sentence), [], 0
    for match in _pattern(language).finditer(sentence):
        spaced.append(" " in sentence[end : match.start()])
        end = match.end()
    return spaced


def _plain(sentence: str) -> str:
    return " ".join(unicodedata.normalize("NFC", sentence).split())


@lru_cache(1 << 18)
def fold(token: str, language: str) -> str:
    """The form under which a token is counted: lower case, and one form of each letter."""
    return one_spelling(lower(token, language), language).replace("’", "'")


def tokenize(sentence: str, language: str) -> list[str]:
    """The tokens of `sentence`, folded for counting."""
    return [fold(token, language) for token in split(sentence, language)]


def usual_spaces(tokens: Sequence[str], language: str) -> list[bool]:
    """Whether a space usually stands before each token. Stored models print by these rules."""
    spaced, quoted, previous = [], False, ""
    for token in tokens:
        in_quotes = quoted and (token in '"“”' or previous in '"„“')
        spaced.append(bool(previous) and not in_quotes and not _touch(previous, token, language))
        quoted ^= token in '"„“”'
        previous = token
    return spaced


def join(tokens: Sequence[str], spaced: Sequence[bool]) -> str:
    """Tokens as a sentence, with a space before those that are `spaced`."""
    shown = (" " if token == SPACE else token for token in tokens)
    pieces = (" " * space + token for space, token in zip(spaced, shown, strict=True))
    return "".join(pieces).strip()


@lru_cache(1 << 16)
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
