"""A language model on the user's own server, asked to translate."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator

from didascalia.data.translation.languages import language_name
from didascalia.data.translation.translators.base import Translator
from didascalia.utils.chat import ChatServer, checked_address

PROMPT = (
    "Translate this caption of a photograph from {source} into {target}. "
    "Answer with the translation alone.\n\n{sentence}"
)
QUOTES = ('""', "“”", "„“", "«»")


class Server(Translator):
    """Any server that speaks OpenAI's chat protocol."""

    kind: Literal["server"]
    address: Annotated[str, AfterValidator(checked_address)]  # http://HOST/v1#MODEL
    tag: str | None = None  # what the prompt calls the language, where its usual name will not do
    paid: ClassVar[bool] = True  # it may be, and few servers give the same reply twice

    def destination(self) -> str:
        """The server's address."""
        return self.address

    def name(self, source: str, target: str) -> str:
        """The server, its model and the languages."""
        return f"{self.address} {source} to {self.tag or target}"

    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        """A request for each sentence, so that none depends on another."""
        server = ChatServer(self.address)
        languages = {"source": language_name(source), "target": self.tag or language_name(target)}
        for sentence in sentences:
            reply = server.complete(PROMPT.format(sentence=sentence, **languages))
            yield {sentence: _translation_in(reply, sentence)}


def _translation_in(reply: str, sentence: str) -> str:
    """Without a line that announces it, the notes that follow it, and quotation marks around it."""
    lines = [line.strip() for line in reply.splitlines() if line.strip()]
    text = next((line for line in lines if not line.endswith(":")), lines[0] if lines else "")
    is_quoted = text[:1] + text[-1:] in QUOTES and sentence[:1] + sentence[-1:] not in QUOTES
    return text[1:-1] if is_quoted else text
