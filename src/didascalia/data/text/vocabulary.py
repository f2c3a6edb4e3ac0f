"""The words that a model knows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from didascalia.data.captions import read_captions
from didascalia.data.text.spacing import learn_spacing, spaces
from didascalia.data.text.tokens import fold, join, split, tokenize, written_spaces
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import check_format, read_json, write_json
from didascalia.utils.progress import log

FILE, FORMAT = "vocabulary.json", 1
SPECIAL_TOKENS = ("<s>", "</s>", "<unk>")
START, END, UNKNOWN = range(3)


class Vocabulary:
    """Words by number. They are matched in lower case, and printed in their usual spelling."""

    def __init__(
        self, spellings: Sequence[str], language: str, spacing: Iterable[Iterable[str]] = ()
    ) -> None:
        self.spellings, self.language = list(spellings), language
        self.spacing = [set(table) for table in spacing]
        self.words = [fold(spelling, language) for spelling in spellings]
        self.token_ids = {word: token_id for token_id, word in enumerate(self.words)}

    @classmethod
    def count(cls, sentences: Iterable[str], language: str, min_count: int) -> "Vocabulary":
        """The words seen `min_count` times or more, the most frequent first."""
        opening: Counter[str] = Counter()
        inside: Counter[str] = Counter()
        sentences = list(sentences)
        for sentence in sentences:
            tokens = split(sentence, language)
            opening.update(tokens[:1])
            inside.update(tokens[1:])
        counts: Counter[str] = Counter()
        for token, count in (opening + inside).items():
            counts[fold(token, language)] += count
        # A capital at the start of a sentence says nothing; elsewhere it marks a German noun.
        usual = {
            fold(t, language): _uncapitalised(t, language) for t, _ in opening.most_common()[::-1]
        }
        usual |= {fold(token, language): token for token, _ in reversed(inside.most_common())}
        words = sorted(counts, key=lambda word: (-counts[word], word))
        kept = [usual[word] for word in words if counts[word] >= min_count]
        vocabulary = cls([*SPECIAL_TOKENS, *kept], language)
        spelt = (
            [vocabulary.spellings[n] for n in vocabulary.encode(sentence)] for sentence in sentences
        )
        written = zip(
            spelt, (written_spaces(sentence, language) for sentence in sentences), strict=True
        )
        vocabulary.spacing = learn_spacing(written, language)
        return vocabulary

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, sentence: str) -> list[int]:
        """A sentence as token ids, without the start and end tokens."""
        return [self.token_ids.get(word, UNKNOWN) for word in tokenize(sentence, self.language)]

    def decode(self, token_ids: Iterable[int]) -> str:
        """Token ids as a sentence."""
        spelt = [self.spellings[token_id] for token_id in token_ids]
        return join(spelt, spaces(spelt, self.language, self.spacing), self.language)

    def save(self, folder: Path) -> None:
        """Write it into a job's or a model's folder."""
        stored = {"format": FORMAT, "language": self.language, "words": self.spellings}
        if any(self.spacing):
            stored["spacing"] = [sorted(table) for table in self.spacing]
        write_json(folder / FILE, stored)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        """Read it from such a folder."""
        stored = read_json(folder / FILE)
        check_format(folder / FILE, stored, FORMAT)
        return cls(stored["words"], stored["language"], stored.get("spacing", ()))


def _uncapitalised(token: str, language: str) -> str:
    """A sentence's first word as it would stand elsewhere: `l’` for `L’`, but `PC` as it is."""
    has_capitals = token[1:] != token[1:].lower()
    return token if has_capitals else fold(token[0], language) + token[1:]


def build_vocabulary(output: Path, captions: list[Path], language: str, min_count: int) -> None:
    """Count the words of these parts' captions, and store the vocabulary."""
    sentences = (caption.text for folder in captions for caption in read_captions(folder))
    vocabulary = Vocabulary.count(sentences, language, min_count)
    if len(vocabulary) == len(SPECIAL_TOKENS):
        raise DidascaliaError(
            f"No word of the {language} captions is seen {min_count} times. "
            "Lower the recipe's `vocabulary.min_count` in params.yaml, or use more shards."
        )
    log.info(f"{len(vocabulary) - len(SPECIAL_TOKENS):,} words seen {min_count} times or more")
    vocabulary.save(output)
