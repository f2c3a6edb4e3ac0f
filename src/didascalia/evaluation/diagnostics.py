"""Signs of a model that scores and yet says nothing."""

from collections import Counter
from collections.abc import Sequence

from didascalia.data.text.tokens import tokenize

UNKNOWN = "<unk>"
FREQUENT = 20
FUNCTION_WORDS = 10  # in any language, the commonest words are taken to be such as "a" and "in"


def diagnostics(
    candidates: Sequence[str], training: Sequence[str], language: str
) -> dict[str, float]:
    """Shares are percentages of the captions."""
    captions = [_words(candidate.replace(UNKNOWN, " unk "), language) for candidate in candidates]
    training_captions = [_words(sentence, language) for sentence in training]
    uses = Counter(word for sentence in training_captions for word in sentence)
    endings = Counter(sentence[-1] for sentence in training_captions if sentence)
    # Such as "a" or "with": common, and yet hardly ever the last word of a training caption.
    unfinished = {w for w, n in uses.items() if n >= FREQUENT and endings[w] < n / 100}
    function_words = {word for word, _ in uses.most_common(FUNCTION_WORDS)}
    content = [[word for word in words if word not in function_words] for words in captions]
    known, percent = set(training_captions), 100 / len(captions)
    return {
        "distinct": percent * len(set(captions)),
        "commonest": percent * max(Counter(captions).values()),
        "copied": percent * sum(words in known for words in captions),
        "with_unknown": percent * sum(UNKNOWN in candidate for candidate in candidates),
        "unfinished": percent * sum(bool(words) and words[-1] in unfinished for words in captions),
        "stuttering": percent * sum(map(_stutters, captions)),
        "repeating": percent * sum(len(set(words)) < len(words) for words in content),
        "words_used": len({word for words in captions for word in words}),
        "length": sum(map(len, captions)) / len(captions),
    }


def _stutters(words: tuple[str, ...]) -> bool:
    triples = [words[start : start + 3] for start in range(len(words) - 2)]
    return len(set(triples)) < len(triples)


def _words(sentence: str, language: str) -> tuple[str, ...]:
    return tuple(token for token in tokenize(sentence, language) if token[0].isalnum())
