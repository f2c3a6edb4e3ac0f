"""METEOR 1.5, started once for any number of systems."""

from collections.abc import Sequence
from typing import NamedTuple

from didascalia.data.text.letters import BARRED_I, GLOTTAL_STOP, base_language, has_sign_letters
from didascalia.evaluation.java import Java, jar, java

System = tuple[str, list[list[str]], list[str]]  # language; tokenised references and candidates
ENGLISH = ("-l", "en", "-norm")  # what pycocoevalcap runs, whatever the language
# Other languages crash with -norm, and the paraphrase tables of some do not come with the jar.
OWN = {
    **{code: ("-l", code) for code in ("da", "fi", "hu", "it", "nl", "no", "pt", "ro", "tr")},
    **{code: ("-l", code, "-m", "exact stem") for code in ("de", "es", "fr", "ru")},
    "cs": ("-l", "cz", "-m", "exact"),
    "nb": ("-l", "no"),
    "sv": ("-l", "se"),
}
OTHER = ("-l", "other")
# `-norm` cuts a word at any letter that it does not know, so use two that it knows and nobody uses.
KNOWN_LETTERS = str.maketrans({GLOTTAL_STOP: "ŉ", BARRED_I: "ĸ"})


class Meteor(NamedTuple):
    """One system's METEOR in each mode, and the modes' signature."""

    scores: dict[str, float]
    signature: str


def meteor_scores(systems: Sequence[System]) -> list[Meteor]:
    """Score each system in English mode, and in its language's own."""
    modes = [
        {"meteor": ENGLISH} | ({} if code == "en" else {"meteor_own": OWN.get(code, OTHER)})
        for code in (base_language(language) for language, _, _ in systems)
    ]
    found = {}
    for mode in sorted({mode for by_name in modes for mode in by_name.values()}):
        program = "-Xmx2G", "-XX:+UseSerialGC", "-jar", jar("meteor/meteor-1.5.jar")
        # Left to find this table by itself, METEOR trips over a space in the path.
        table = ("-a", jar("meteor/data/paraphrase-en.gz")) if mode == ENGLISH else ()
        with java("METEOR", *program, "-", "-", "-stdio", *mode, *table) as process:
            for n, system in enumerate(systems):
                if mode in modes[n].values():
                    found[n, mode] = _score(process, *system)
    return [
        Meteor(
            {name: found[n, mode] for name, mode in by_name.items()},
            "|".join(f"{name}:{_label(mode)}" for name, mode in by_name.items()),
        )
        for n, by_name in enumerate(modes)
    ]


def _label(mode: tuple[str, ...]) -> str:
    return "+".join(["1.5", *(w.lstrip("-") for w in " ".join(mode[1:]).split() if w != "-m")])


def _score(
    process: Java, language: str, references: list[list[str]], candidates: list[str]
) -> float:
    questions = [
        " ||| ".join(["SCORE", *(text.replace("|||", "") for text in [*texts, candidate])])
        for texts, candidate in zip(references, candidates, strict=True)
    ]
    if has_sign_letters(language):
        questions = [question.translate(KNOWN_LETTERS) for question in questions]
    statistics = process.ask(questions, len(questions))
    *_, total = process.ask([" ||| ".join(["EVAL", *statistics])], len(statistics) + 1)
    try:
        return 100 * float(total)
    except ValueError:
        raise process.failure(f"answered {total[:80]!r} instead of a score") from None
