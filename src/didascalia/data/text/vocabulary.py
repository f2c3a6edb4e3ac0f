"""The words that a model knows."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from didascalia.data.captions import read_usable
from didascalia.data.text.capitals import Table, learn_capitals, usual_spellings, with_capitals
from didascalia.data.text.spacing import learn_spacing, spaces
from didascalia.data.text.tokens import fold, join, split, tokenize, written_spaces
from didascalia.errors import DidascaliaError
from didascalia.progress import log
from didascalia.storage.files import check_format, read_json, write_json

FILE, FORMAT = "vocabulary.json", 2
COUNTED = "counted.json"  # what a job's vocabulary was made from
SPECIAL_TOKENS = ("<s>", "</s>", "<unk>")
START, END, UNKNOWN = range(3)


class Vocabulary:
    """Words by number. They are matched in lower case, and printed in their usual spelling."""

    def __init__(
        self,
        spellings: Sequence[str],
        language: str,
        spacing: Iterable[Iterable[str]] = (),
        capitals: Sequence[Table] = (),
    ) -> None:
        self.spellings, self.language = list(spellings), language
        self.spacing, self.capitals = [set(table) for table in spacing], capitals
        self.words = [fold(spelling, language) for spelling in spellings]
        self.token_ids = {word: token_id for token_id, word in enumerate(self.words)}

    @classmethod
    def count(cls, sentences: Iterable[str], language: str, min_count: int) -> "Vocabulary":
        """The words seen `min_count` times or more, the most frequent first."""
        sentences = list(sentences)
        tokens = [[*map(sys.intern, split(sentence, language))] for sentence in sentences]
        counts = Counter(fold(token, language) for sentence in tokens for token in sentence)
        words = sorted(counts, key=lambda word: (-counts[word], word))
        usual = usual_spellings(tokens, language)
        kept = {word: usual[word] for word in words if counts[word] >= min_count}
        vocabulary = cls([*SPECIAL_TOKENS, *kept.values()], language)
        vocabulary.capitals = learn_capitals(tokens, kept, language)
        spelt = ([vocabulary.spellings[n] for n in vocabulary.encode(text)] for text in sentences)
        spaced = (written_spaces(text, language) for text in sentences)
        vocabulary.spacing = learn_spacing(zip(spelt, spaced, strict=True), language)
        return vocabulary

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, sentence: str) -> list[int]:
        """A sentence as token ids, without the start and end tokens."""
        return [self.token_ids.get(word, UNKNOWN) for word in tokenize(sentence, self.language)]

    def decode(self, token_ids: Iterable[int]) -> str:
        """Token ids as a sentence."""
        spelt = [self.spellings[token_id] for token_id in token_ids]
        cased = with_capitals(spelt, self.language, self.capitals)
        return join(cased, spaces(spelt, self.language, self.spacing))

    def save(self, folder: Path) -> None:
        """Write it into a job's or a model's folder."""
        stored = {"format": FORMAT, "language": self.language, "words": self.spellings}
        if any(self.spacing):
            stored["spacing"] = [sorted(table) for table in self.spacing]
        if any(self.capitals):
            stored["capitals"] = self.capitals
        write_json(folder / FILE, stored)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        """Read it from such a folder."""
        stored = read_json(folder / FILE)
        check_format(folder / FILE, stored, FORMAT)
        tables = (stored.get(name, ()) for name in ("spacing", "capitals"))
        return cls(stored["words"], stored["language"], *tables)


def build_vocabulary(
    output: Path, captions: list[Path], language: str, min_count: int, is_whole_split: bool = False
) -> None:
    """Count the words of these parts' captions, and store the vocabulary."""
    sentences = [caption.text for caption in read_usable(captions)]
    vocabulary = Vocabulary.count(sentences, language, min_count)
    if len(vocabulary) == len(SPECIAL_TOKENS):
        raise DidascaliaError(
            f"No word of the {language} captions is seen {min_count} times. "
            "Lower the recipe's `vocabulary.min_count` in params.yaml, or use more shards."
        )
    words = len(vocabulary) - len(SPECIAL_TOKENS)
    log.info(f"{words:,} words seen {min_count} times or more")
    vocabulary.save(output)
    facts = {"words": words, "min_count": min_count, "captions": len(sentences)}
    write_json(output / COUNTED, facts | {"is_whole_split": is_whole_split})
