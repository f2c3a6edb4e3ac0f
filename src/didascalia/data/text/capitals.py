"""Where a language's captions put their capitals, learnt as exceptions to each word's spelling."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import regex

from didascalia.data.text.letters import capitalised, lower
from didascalia.data.text.tokens import fold

STYLES: dict[str, Callable[[str, str], str]] = {
    "usual": lambda word, language: word,
    "capital": capitalised,
    "lower": lower,
    "upper": lambda word, language: word.upper(),
}
# Which of the places from two before a word to one after it each table looks at. The first two
# are for what follows a sign: `. The`, and then `approx . two`. The others are for `New York`.
# Each corrects those before it.
PLACES = ((1,), (0, 1), (2, 3), (1, 2), (1, 2, 3))
Window = tuple[str, ...]  # those four tokens, folded
Table = dict[str, str]  # a style for each context
_is_stop = regex.compile(r"[\p{Sentence_Terminal}¿¡]").fullmatch


def usual_spellings(sentences: Iterable[Sequence[str]], language: str) -> dict[str, str]:
    """How each word is mostly written inside a sentence, by its folded form.

    A capital that opens a sentence says nothing; elsewhere it marks a name or a German noun.
    """
    opening: Counter[str] = Counter()
    inside: Counter[str] = Counter()
    for tokens in sentences:
        opens, previous, is_telling = True, "", _has_telling_capitals(tokens)
        for token in tokens:
            (inside if is_telling and not opens else opening)[token] += 1
            if _is_word(token):
                opens = False
            elif _is_stop(token):
                opens = not (previous.istitle() and len(previous) < 3)  # St. Olwen
            previous = token
    usual = {fold(t, language): _uncapitalised(t, language) for t, _ in opening.most_common()[::-1]}
    return usual | {fold(token, language): token for token, _ in inside.most_common()[::-1]}


def learn_capitals(
    sentences: Iterable[Sequence[str]], usual: dict[str, str], language: str
) -> list[Table]:
    """For each of `PLACES`, the contexts in which another style is right more often."""
    seen: Counter[tuple[Window, str]] = Counter()
    for tokens in filter(_has_telling_capitals, sentences):
        words = [fold(token, language) for token in tokens]
        seen.update((window, tokens[n]) for n, window in _windows(words) if window[2] in usual)

    @cache
    def right_styles(word: str, written: str) -> list[str]:
        return [name for name, style in STYLES.items() if style(usual[word], language) == written]

    cases = [(window, right_styles(window[2], written), n) for (window, written), n in seen.items()]
    printed, tables = ["usual"] * len(cases), []
    for places in PLACES:
        contexts = [_context(window, places) for window, _, _ in cases]
        gains: dict[str, Counter[str]] = defaultdict(Counter)  # of a style, in words put right
        for context, (_, right, count), style in zip(contexts, cases, printed, strict=True):
            if context and style not in right:
                gains[context].update(dict.fromkeys(right, count))
        for context, (_, right, count), style in zip(contexts, cases, printed, strict=True):
            if context in gains and style in right:
                gains[context].subtract(dict.fromkeys(STYLES.keys() - right, count))
        best = {context: max(STYLES, key=gain.__getitem__) for context, gain in gains.items()}
        tables.append({c: style for c, style in sorted(best.items()) if gains[c][style] > 0})
        printed = [tables[-1].get(c, style) for c, style in zip(contexts, printed, strict=True)]
    return tables


def with_capitals(tokens: Sequence[str], language: str, tables: Sequence[Table]) -> list[str]:
    """Tokens in their usual spelling, as they stand in a sentence."""
    cased = [*(capitalised(first, language) for first in tokens[:1]), *tokens[1:]]
    for n, window in _windows([fold(token, language) for token in tokens]):
        for places, table in zip(PLACES, tables, strict=False):
            if style := table.get(_context(window, places)):
                cased[n] = STYLES[style](tokens[n], language)
    return cased


def _windows(words: Sequence[str]) -> Iterator[tuple[int, Window]]:
    """The place and surroundings of each word but the first, which always has a capital."""
    padded = ("", "", *words, "")
    return ((n, padded[n : n + 4]) for n in range(1, len(words)) if _is_word(words[n]))


def _context(window: Window, places: Sequence[int]) -> str:
    """The tokens at `places`. Empty if the table is for what follows a sign, and none precedes."""
    if 2 not in places and _is_word(window[1]):
        return ""
    return " ".join(window[place] for place in places)


def _has_telling_capitals(tokens: Sequence[str]) -> bool:
    """False for a caption IN CAPITALS or In Title Case, whose capitals say nothing."""
    return any(token[0].isalpha() and not token[0].isupper() for token in tokens)


def _uncapitalised(token: str, language: str) -> str:
    """A sentence's first word as it would stand elsewhere: `l’` for `L’`, but `PC` as it is."""
    small = lower(token, language)
    return small if capitalised(small, language) == token else token


@cache
def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))
