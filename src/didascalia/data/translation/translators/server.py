"""A language model on the user's own server, asked to translate."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator

from didascalia.data.text.replies import plain_answer
from didascalia.data.translation.languages import language_name
from didascalia.data.translation.translators.base import Translator
from didascalia.net.chat import ChatServer, checked_address, served_model
from didascalia.settings.lock import Lock

PROMPT = (
    "Translate this caption of a photograph from {source} into {target}. "
    "Answer with the translation alone.\n\n{sentence}"
)


class Server(Translator):
    """Any server that speaks OpenAI's chat protocol."""

    kind: Literal["server"]
    address: Annotated[str, AfterValidator(checked_address)]  # http://HOST/v1#MODEL
    tag: str | None = None  # what the prompt calls the language, where its usual name will not do
    paid: ClassVar[bool] = True  # it may be, and few servers give the same reply twice

    def resolved(self, lock: Lock) -> Self:
        """Pin the model that answers at the address, since its owner may replace it."""
        return self.pinned(lock, f"server {self.address}", needs_network=True)

    def local_state(self) -> str:
        return served_model(self.address)

    def destination(self) -> str:
        return self.address

    def model_name(self, source: str, target: str) -> str:
        return self.address

    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        """A request for each sentence, so that none depends on another."""
        server = ChatServer(self.address)
        languages = {"source": language_name(source), "target": self.tag or language_name(target)}
        for sentence in sentences:
            reply = server.complete(PROMPT.format(sentence=sentence, **languages))
            yield {sentence: plain_answer(reply, sentence)}
