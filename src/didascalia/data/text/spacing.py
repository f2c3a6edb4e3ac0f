"""Where a language's captions put their spaces, learnt as exceptions to the usual rules."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import regex

from didascalia.data.text.letters import has_sign_letters, one_spelling
from didascalia.data.text.tokens import UNSPACED, usual_spaces

# How many tokens each side of a gap a table looks at. The first sees only their kinds, so that
# what is learnt of `%40` holds for `%7`; each later table corrects those before it.
WIDTHS = (0, 1, 2, 4)
WORD, NUMBER, CHARACTER = "a", "0", "字"
UNKNOWN = "<unk>"
Sentence = tuple[Sequence[str], Sequence[bool]]  # tokens, and whether a space precedes each


@dataclass
class Gap:
    """The place before `tokens[index]`, and whether it has a space."""

    tokens: Sequence[str]
    index: int
    printed: bool
    written: bool = False

    def context(self, width: int) -> str:
        """Its surroundings, as in `blue␣/` for a space and `blue‿/` for none."""
        before = self.tokens[max(0, self.index - (width or 1)) : self.index]
        after = self.tokens[self.index : self.index + (width or 1)]
        if not width:
            before, after = [_kind(before[0])], [_kind(after[0])]
        return " ".join(before) + ("␣" if self.printed else "‿") + " ".join(after)


def learn_spacing(sentences: Iterable[Sentence], language: str) -> list[set[str]]:
    """For each of `WIDTHS`, the contexts in which the spacing so far is mostly wrong."""
    gaps = []
    for tokens, written in sentences:
        for gap in _gaps(tokens, usual_spaces(tokens, language), language):
            gap.written = written[gap.index]
            if UNKNOWN not in tokens[gap.index - 1 : gap.index + 1]:  # a rare word, or a rare sign
                gaps.append(gap)
    _forgive_loose_punctuation(gaps)
    tables = []
    for width in WIDTHS:
        votes = Counter(gap.context(width) for gap in gaps if gap.printed != gap.written)
        if not votes:
            break
        contexts = [gap.context(width) for gap in gaps]
        totals = Counter(context for context in contexts if context in votes)
        tables.append({context for context, wrong in votes.items() if 2 * wrong > totals[context]})
        for gap, context in zip(gaps, contexts, strict=True):
            gap.printed ^= context in tables[-1]
    return tables


def spaces(tokens: Sequence[str], language: str, tables: Sequence[set[str]]) -> list[bool]:
    """Whether to print a space before each token."""
    spaced = usual_spaces(tokens, language)
    for gap in _gaps(tokens, spaced, language):
        for width, table in zip(WIDTHS, tables, strict=False):
            gap.printed ^= gap.context(width) in table
        spaced[gap.index] = gap.printed
    return spaced


def _gaps(tokens: Sequence[str], spaced: Sequence[bool], language: str) -> list[Gap]:
    """The gaps that may go either way. Two words always have a space between them."""
    tokens = [_as_word(token, language) for token in tokens]
    is_word = [_kind(token) in (WORD, NUMBER) for token in tokens]
    return [
        Gap(tokens, index, spaced[index])
        for index in range(1, len(tokens))
        if not (is_word[index - 1] and is_word[index])
    ]


def _forgive_loose_punctuation(gaps: list[Gap]) -> None:
    """A space before a full stop is a slip or, as in Flickr8k's `A dog 's toy .`, a tokenizer's."""
    stops = [gap.written for gap in gaps if gap.tokens[gap.index] == "."]
    is_tokenised = sum(stops) > len(stops) / 2
    for gap in gaps:
        if gap.written and not gap.printed:
            left, right = gap.tokens[gap.index - 1], gap.tokens[gap.index]
            is_loose = is_tokenised and CHARACTER not in (_kind(left), _kind(right))
            gap.written = not (is_loose or right in ".,")


@cache
def _as_word(token: str, language: str) -> str:
    """Respell a sign that is a letter in this language, so that the token is spaced as a word."""
    is_word = _kind(token) == WORD
    return token if is_word or not has_sign_letters(language) else one_spelling(token, language)


@cache
def _kind(token: str) -> str:
    if regex.match(rf"(?={UNSPACED})\p{{L}}", token):
        return CHARACTER
    if regex.fullmatch(r"[\p{L}\p{N}](.*[^'’])?", token):
        return NUMBER if token[0].isdigit() else WORD
    return token
