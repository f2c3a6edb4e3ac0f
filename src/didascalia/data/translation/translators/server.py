"""A language model on the user's own server, asked to translate."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator

from didascalia.data.text.replies import plain_answer
from didascalia.data.text.tokens import tokenize
from didascalia.data.translation.languages import language_name
from didascalia.data.translation.translators.base import Translator
from didascalia.net.chat import ChatServer, checked_address, served_model
from didascalia.settings.lock import Lock
from didascalia.storage.files import read_json, write_json

PROMPT = (
    "Translate this caption of a photograph from {source} into {target}. "
    "Answer with the translation alone.{examples}\n\n{sentence}"
)
EXAMPLES = 20  # in a prompt


class Server(Translator):
    """Any server that speaks OpenAI's chat protocol."""

    kind: Literal["server"]
    address: Annotated[str, AfterValidator(checked_address)]  # http://HOST/v1#MODEL
    tag: str | None = None  # what the prompt calls the language, where its usual name will not do
    paid: ClassVar[bool] = True  # it may charge, and few servers give the same reply twice
    adaptation_file = "translator_examples.json"

    def resolved(self, lock: Lock) -> Self:
        """Pin the model that answers at the address, since its owner may replace it."""
        return self.pinned(lock, f"server {self.address}", needs_network=True)

    def local_state(self) -> str:
        return served_model(self.address)

    def destination(self) -> str:
        return self.address

    def model_name(self, source: str, target: str) -> str:
        return self.address

    def adapt(self, pairs: Sequence[tuple[str, str]], source: str, target: str, file: Path) -> None:
        """Keep the pairs, of which a prompt shows the most similar."""
        write_json(file, pairs)

    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        """A request for each sentence, so that none depends on another."""
        server = ChatServer(self.address)
        languages = {"source": language_name(source), "target": self.tag or language_name(target)}
        examples = Examples(read_json(self._adaptation) if self._adaptation else [], source)
        for sentence in sentences:
            prompt = PROMPT.format(sentence=sentence, examples=examples.like(sentence), **languages)
            yield {sentence: plain_answer(server.complete(prompt), sentence)}


class Examples:
    """People's pairs, found by the rare words that they share with a sentence."""

    def __init__(self, pairs: Sequence[Sequence[str]], language: str) -> None:
        self.language = language
        self.words = {f"\n{a}\n= {b}": {*tokenize(a, language)} for a, b in pairs}
        uses = Counter(word for words in self.words.values() for word in words)
        self.rarity = {word: math.log(1 + len(pairs) / count) for word, count in uses.items()}

    def like(self, sentence: str) -> str:
        """The part of a prompt that shows them, with the most similar last."""
        asked = {*tokenize(sentence, self.language)}

        def likeness(pair: str) -> float:
            shared = math.fsum(self.rarity[word] for word in self.words[pair] & asked)
            return shared / math.sqrt(len(self.words[pair]) + 1)

        shown = "".join(sorted(self.words, key=likeness)[-EXAMPLES:])
        return shown and f" Write as these speakers did:\n{shown}\n\nThe caption to translate:"
