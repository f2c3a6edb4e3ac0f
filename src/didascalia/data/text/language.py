"""Tell sentences from other text, and notice those that are in the wrong language."""

from collections import Counter
from collections.abc import Sequence

import regex

from didascalia.data.text.letters import base_language
from didascalia.data.text.tokens import UNSPACED
from didascalia.data.translation.languages import same_language, script_of

SAMPLE, FEWEST = 200, 3  # distinct sentences
# A language is wrong if SURE of the sentences are in one other, and at most STRAY are in it.
SURE, STRAY = 0.5, 0.05
# Groups whose members short sentences do not tell apart.
ALIKE = (
    "bs hr sr",
    "co it",
    "cs sk",
    "da nn no",
    "es gl",
    "gl pt",
    "en sco",
    "id ms",
    "bh hi mr ne sa",
    "nr ss xh zu",
    "nso st tn",
    "rn rw",
    "crs ht mfe",
    "bo dz",
    "fa ks ps sd ur",
)
_WORD = regex.compile(r"(?<!\S)\p{P}?(\p{L}[\p{L}\p{M}'’_\u200c\u200d-]*)\p{P}{0,2}(?!\S)")
_UNREADABLE = regex.compile(r"[\p{Cc}\p{Cn}\p{Cs}]")  # the detector raises on these


def is_sentence(text: str) -> bool:
    """Whether `text` is plainly a sentence, and not an id, a date, a place or a person's name."""
    if len(regex.findall(rf"(?={UNSPACED})\p{{L}}", text)) > 4:
        return True
    words = _WORD.findall(text)
    if len(words) < 2 or text.count(",") > len(words) / 2:  # or a list of keywords
        return False
    uncapitalised = sum(not word[0].isupper() for word in words)
    if len(words) == 2:  # "A goat", but not "Ann Lee" or "ann lee"
        return (words[0].istitle() and uncapitalised == 1) or text.rstrip().endswith((".", "।"))
    return uncapitalised > 0 or len(words) > 4


def wrong_language(sentences: Sequence[str], language: str) -> str | None:
    """The code of the language that `sentences` are in, if that is surely not `language`."""
    distinct = list(dict.fromkeys(sentences))
    if len(distinct) < FEWEST or not (alike := taken_for(language)):
        return None
    sample = distinct[:: 1 + len(distinct) // SAMPLE]
    votes = Counter(filter(None, map(detected, sample)))
    if sum(votes[each] for each in alike) > STRAY * len(sample):
        return None
    return next((found for found, count in votes.items() if count >= SURE * len(sample)), None)


def taken_for(language: str) -> set[str]:
    """The codes that the detector gives to sentences in `language`.

    It would take a language or a script that it does not know for the nearest that it does, so
    there are none for those.
    """
    import pycld2

    if script_of(language) != script_of(code := base_language(language)):
        return set()
    known = {base_language(c) for name, c in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
    ours = {code} if code in known else {c for c in known if same_language(code, c)}
    return ours.union(*(group.split() for group in ALIKE if ours.intersection(group.split())))


def detected(text: str, is_sure: bool = True) -> str | None:
    """The code of the language of `text`. With `is_sure`, None rather than a guess."""
    import pycld2

    readable = _UNREADABLE.sub(" ", text)
    is_reliable, _, found = pycld2.detect(readable, isPlainText=True, bestEffort=not is_sure)
    return base_language(found[0][1]) if is_reliable or not is_sure else None
