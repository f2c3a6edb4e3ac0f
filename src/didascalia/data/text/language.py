"""Tell sentences from other text, and notice those that are in the wrong language."""

from collections.abc import Sequence

import regex

from didascalia.data.text.tokens import UNSPACED, base_language
from didascalia.data.translation.languages import script_of

SAMPLE = 300  # sentences
ENOUGH = 1000  # characters, below which letter statistics mislead
ENGLISH = frozenset("a an the of in on at with and is are".split())
# Groups whose members letter statistics confuse.
ALIKE = (
    "cs sk",
    "da no sv",
    "es pt",
    "hr sl sr",
    "id ms",
    "ga gd",
    "be bg mk ru sr uk",
    "ar fa ur",
)
# The languages that chardet has statistics for.
KNOWN = frozenset(
    "ar be bg br cs cy da de el en eo es et fa fi fr ga gd he hr hu id is it ja kk ko lt lv mk ms "
    "mt nl no pl pt ro ru sk sl sr sv tg th tr uk ur vi zh".split()
)
# Where Unicode's property is not the script's code.
_SCRIPTS = {"Hans": "Han", "Hant": "Han", "Jpan": "Han Hiragana Katakana", "Aran": "Arab"}
_SCRIPTS |= {"Latf": "Latn", "Latg": "Latn", "Cyrs": "Cyrl"}
_WORD = regex.compile(r"(?<!\S)\p{P}?(\p{L}[\p{L}\p{M}'’_\u200c\u200d-]*)\p{P}{0,2}(?!\S)")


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
    """What `sentences` look like, if that is plainly not `language`."""
    import chardet
    from langcodes import tag_is_valid

    text, code = " ".join(sentences[:: 1 + len(sentences) // SAMPLE]), base_language(language)
    letters, words = regex.findall(r"\p{L}", text), text.lower().split()
    # The usual script of a language without a two-letter code is too often a guess.
    if len(code) == 2 and tag_is_valid(code):
        scripts = _SCRIPTS.get(script_of(language), script_of(language)).split()
        in_script = regex.findall("|".join(rf"\p{{sc={script}}}" for script in scripts), text)
        if len(in_script) < len(letters) / 10 and code != "sr":  # Serbian is written in two
            return "another script"
    is_english = sum(word in ENGLISH for word in words) > len(words) / 4 and "the" in words
    if is_english:
        return None if code == "en" else "English"
    if code in KNOWN and len(text) >= ENOUGH:
        found = chardet.detect(text.encode())["language"] or code
        if found != code and not any({found, code} <= set(group.split()) for group in ALIKE):
            return f"the language `{found}`"
    return None
