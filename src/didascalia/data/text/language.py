"""Tell sentences from other text, and notice those that are in the wrong language."""

from collections import Counter
from collections.abc import Sequence

import regex

from didascalia.data.text.letters import base_language
from didascalia.data.text.tokens import UNSPACED
from didascalia.data.translation.languages import same_language, script_of

SAMPLE, FEWEST = 200, 3  # distinct sentences
# The shares of them that must surely be in one other language, and that may be in the stated one.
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
    """The code of the language that `sentences` are in, if that is surely not `language`.

    The detector would take a language or a script that it does not know for the nearest that it
    does, so it has no say on those.
    """
    import pycld2

    distinct, code = list(dict.fromkeys(sentences)), base_language(language)
    if len(distinct) < FEWEST or script_of(language) != script_of(code):
        return None
    known = {base_language(c) for name, c in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
    if not (ours := {c for c in known if same_language(code, c)} if code not in known else {code}):
        return None
    alike = ours.union(*(group.split() for group in ALIKE if ours.intersection(group.split())))
    sample = distinct[:: 1 + len(distinct) // SAMPLE]
    verdicts = (pycld2.detect(_UNREADABLE.sub(" ", text), isPlainText=True) for text in sample)
    votes = Counter(base_language(found[0][1]) for is_sure, _, found in verdicts if is_sure)
    if sum(votes[each] for each in alike) > STRAY * len(sample):
        return None
    return next((found for found, count in votes.items() if count >= SURE * len(sample)), None)
