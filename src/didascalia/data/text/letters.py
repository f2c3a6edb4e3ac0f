"""What counts as a letter in a language, and the one form under which each letter is counted."""

import regex

ELIDING = frozenset({"it", "fr", "ca", "co", "oc", "sc", "scn", "vec", "nap", "fur", "rm"})
# In these, an apostrophe is punctuation. In any other language it may well be a letter, as in
# Hawaiian 'āina and Maya ja', and so may the + of Wixarika and the colon of Mohawk.
PUNCTUATING = ELIDING | frozenset(
    "af ar az bg bn bs cs cy da de el en es et eu fa fi ga gl gu hi hr hu hy id is ja ka km kn ko "
    "lo lt lv mk ml mr ms my nb ne nl nn no pa pl pt ro ru sk sl sq sr sv ta te th tl tr ur vi "
    "zh".split()
)
DOTTED_I = frozenset({"tr", "az"})  # İ is the capital of i, and I of ı
APOSTROPHES = "'’‘‛`´′ʹʻʼʽꞌꞋ＇׳"  # as keyboards and word processors type it
GLOTTAL_STOP, BARRED_I = "ʼ", "ɨ"  # the letters that an apostrophe and + stand for
_SIGNS = str.maketrans(dict.fromkeys(APOSTROPHES, GLOTTAL_STOP) | {"+": BARRED_I})
# Arabic keyboards give another yeh and kaf, and older ones a cedilla for Romanian's comma.
_TWINS = dict.fromkeys(("fa", "ur"), str.maketrans("يك", "یک")) | {
    "ro": str.maketrans("şţŞŢ", "șțȘȚ")
}
_SIGNED_WORD = regex.compile(rf"[{APOSTROPHES}+]*\p{{L}}[\p{{L}}\p{{M}}{APOSTROPHES}+]*")


def base_language(language: str) -> str:
    """`pt` for `pt-BR`, and `de` for a label such as `de-human`."""
    return language.split("-")[0].lower()


def has_sign_letters(language: str) -> bool:
    """Whether an apostrophe or + that touches a word is a letter. False without a language."""
    return bool(language) and base_language(language) not in PUNCTUATING


def one_spelling(text: str, language: str) -> str:
    """`text` with one form for each letter that can be typed in several ways."""
    if has_sign_letters(language):
        return _SIGNED_WORD.sub(lambda word: word[0].translate(_SIGNS), text)
    twins = _TWINS.get(base_language(language))
    return text.translate(twins) if twins else text


def lower_i(text: str, language: str) -> str:
    """`text` with İ and I in lower case, where the language's rule differs from Unicode's."""
    if base_language(language) in DOTTED_I:
        return text.replace("İ", "i").replace("I", "ı")
    return text


def lower(text: str, language: str) -> str:
    """`text` in the language's lower case."""
    return lower_i(text, language).lower()


def capitalised(text: str, language: str) -> str:
    """`text` as it begins a sentence: `İki`, Dutch `IJs`, Hawaiian `ʻElua`, and still `iPhone`."""
    start, code = len(text) - len(text.lstrip(APOSTROPHES)), base_language(language)
    mark, rest = text[:start], text[start:]
    if (mark and not has_sign_letters(language)) or regex.match(r"\p{Ll}+\p{Lu}", rest):
        return text
    if code == "nl" and rest.startswith("ij"):
        return f"IJ{rest[2:]}"
    return mark + ("İ" if code in DOTTED_I and rest[:1] == "i" else rest[:1].title()) + rest[1:]
