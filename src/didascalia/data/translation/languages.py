"""From a language code to a translation model, its language tag and a Wikipedia."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from didascalia.data.text.letters import base_language
from didascalia.errors import DidascaliaError

if TYPE_CHECKING:  # its tables are slow to load, and most commands need none
    from langcodes import Language

NLLB = "facebook/nllb-200-distilled-600M"
NLLB_TERMS = "a download of 2.5 GB; its licence, CC BY-NC 4.0, is non-commercial"
# Well-resourced languages with an Opus-MT model of their own to and from English.
OPUS_LANGUAGES = frozenset("ca cs da de es et fi fr hu id it nl ru sv uk".split())
T5_NAMES = {"de": "German", "fr": "French", "ro": "Romanian"}
WIKIPEDIAS = {"nb": "no", "fil": "tl", "yue": "zh_yue"}
# The members that NLLB has of these macrolanguages, where Unicode's tables name no dominant one.
MEMBERS = {"ff": "fuv", "no": "nb", "ps": "pbt", "qu": "quy", "tw": "twi"}


@cache
def _parse(code: str) -> "Language":
    """Our code or a model's tag, less any label: `de-human` is German, and `zh-hk` is `zh-HK`."""
    from langcodes import Language, tag_is_valid

    first, *rest = re.split("[-_]", code)
    tag = MEMBERS.get(first, first)
    for subtag in rest:
        if re.fullmatch(r"[A-Za-z]{2}|[A-Za-z]{4}|\d{3}", subtag) and tag_is_valid(
            f"{tag}-{subtag}"
        ):
            tag += f"-{subtag}"
    return Language.get(tag if tag_is_valid(tag) else "und").prefer_macrolanguage()


def script_of(language: str) -> str:
    """Such as `Hant` for `zh-HK`: the script that the code names, or else the usual one."""
    script = _parse(language).maximize().script or "Latn"
    return "Hang" if script == "Kore" else script


def language_name(language: str) -> str:
    """Such as `Portuguese, Brazil` for `pt-BR`, in the words of the registry of language tags."""
    # A number is a label, as in `de-400`. Only Latin America's is in use as a region.
    parsed = _parse(re.sub(r"-(?!419\b)\d+\b", "", language))
    subtags = {"language": base_language(language), "script": parsed.script}
    subtags["region"] = parsed.territory
    names = [
        re.sub(r" \((macrolanguage|individual language|[\d-]+)\)", "", description)
        for description in map(_descriptions().get, subtags.items())
        if description
    ]
    return ", ".join(names) or language


@cache
def _descriptions() -> dict[tuple[str, str | None], str]:
    """By type and subtag. Reading the registry is slow, and a report names its languages often."""
    from langcodes.registry_parser import parse_registry

    entries = (entry for entry in parse_registry() if "Subtag" in entry)
    return {(entry["Type"], entry["Subtag"]): entry["Description"][0] for entry in entries}


def same_language(code: str, other: str) -> bool:
    """Whether two codes or tags name one language, in whatever script."""
    return code == other or (_parse(code).language or code) == _parse(other).language


def find_tag(language: str, tags: Iterable[str]) -> str | None:
    """Which of a model's tags, such as `it`, `ita` or `ita_Latn`, stands for `language`.

    A code that implies a script, as `sr-Latn` and `zh-HK` do, never gets a tag of another.
    """
    wanted, script, base = _parse(language), script_of(language), base_language(language)
    candidates = [tag for tag in sorted(tags) if same_language(language, tag)]
    if wanted.script or script != script_of(base):
        candidates = [tag for tag in candidates if script_of(tag) == script]

    def fit(tag: str) -> tuple[bool, ...]:
        region = _parse(tag).territory
        is_named = tag.split("_")[0] == MEMBERS.get(base, base)  # Twi counts as Akan otherwise
        return script_of(tag) == script, region == wanted.territory, not region, is_named

    return max(candidates, key=fit, default=None)


def nllb_tag(language: str) -> str:
    """Such as `swh_Latn` for `sw`, from the list in NLLB's tokenizer. It needs no download."""
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    if tag := find_tag(language, FAIRSEQ_LANGUAGE_CODES):
        return tag
    raise DidascaliaError(
        f"No translator is known for the language code `{language}`, in the script "
        f"{script_of(language)}. Check the code, or give it a `translator` with a `model` "
        "and a `tag`, or existing captions, under `languages` in params.yaml."
    )


def check_nllb(source: str, target: str, tag: str | None = None) -> None:
    """Raise, before anything is downloaded, unless NLLB knows both languages."""
    for language in [source] if tag else [source, target]:
        nllb_tag(language)


def default_model(source: str, target: str, tag: str | None = None) -> str:
    """Opus-MT where it has a good model for the pair, and otherwise NLLB."""
    pair = base_language(source), base_language(target)
    if "en" in pair and OPUS_LANGUAGES.intersection(pair):
        return "Helsinki-NLP/opus-mt-{}-{}".format(*pair)
    check_nllb(source, target, tag)
    return NLLB


def wikipedia_name(language: str) -> str:
    """Such as `itwiki` for `it`."""
    code = base_language(language)
    return f"{WIKIPEDIAS.get(code, code)}wiki"
