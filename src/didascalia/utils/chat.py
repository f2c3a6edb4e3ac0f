"""A model on the user's own server, such as Ollama, through OpenAI's chat protocol."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from didascalia.utils.cache import Store
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.files import digest

if TYPE_CHECKING:  # slow to import, and most runs ask no server
    import requests

# Not OPENAI_API_KEY, which would then go to whatever server is named.
KEY_VARIABLE = "DIDASCALIA_API_KEY"
EXAMPLE = "http://localhost:11434/v1#MODEL"
TIMEOUT = (10, 300)  # a server may first have to load its model
MAX_TOKENS = 400
LATER = "Its replies so far are kept: run the same command again."


def is_address(name: str) -> bool:
    """Whether a model's name is a server's."""
    return name.lower().startswith(("http://", "https://"))


def checked_address(address: str) -> str:
    """`address`, if it can be one and holds no secret: it is written to settings and tables."""
    if "@" in address.partition("#")[0] or "?" in address.partition("#")[0]:
        raise DidascaliaError(
            f"A server's address may hold no password and no query. Put the key in {KEY_VARIABLE}."
        )
    if not re.fullmatch(r"(?i)https?://[^/#\s]+[^#\s]*(#.*)?", address):
        raise DidascaliaError(f"{address!r} is no server's address. Write it as {EXAMPLE}.")
    return address


def checked_name(name: str) -> str:
    """A model's name, which is checked if it is an address."""
    return checked_address(name) if is_address(name) else name


class ChatServer:
    """Each question is put once, ever. Nothing goes anywhere but to the address."""

    def __init__(self, address: str) -> None:
        from didascalia.utils.download.http import RETRY, new_session

        base, _, model = checked_address(address).partition("#")
        base = base.rstrip("/").removesuffix("/chat/completions")
        self.base = base if base.count("/") > 2 else f"{base}/v1"
        self._model = unquote(model)
        # A server that is not running, or is stuck, is not waited for as long as a busy one.
        self.session = new_session(RETRY.new(connect=1, read=1))

    @cached_property
    def model(self) -> str:
        """The one after the `#`, or else the server's only one."""
        if self._model:
            return self._model
        listing = self._request("GET", "models")
        try:
            names = [str(model["id"]) for model in listing["data"]]
        except (LookupError, TypeError):
            names = []
        if len(names) != 1:
            raise DidascaliaError(
                f"Name the model after a #, as in {self.base}#MODEL. "
                f"The server lists {some(names, 8) or 'none'}."
            )
        return names[0]

    def ask(self, content: str | list[dict[str, Any]]) -> str:
        """The reply to one message, or "" if it is empty. An empty one is not remembered."""
        key = digest(content)

        def compute(_keys: list[str]) -> Iterator[dict[str, bytes]]:
            if reply := self.complete(content):
                yield {key: reply.encode()}

        store = Store.named("replies", [self.base, self.model], 1)
        return store.memoize([key], compute).get(key, b"").decode()

    def complete(self, content: str | list[dict[str, Any]]) -> str:
        """As `ask`, past the cache."""
        question = {"model": self.model, "messages": [{"role": "user", "content": content}]}
        options = {"temperature": 0, "max_tokens": MAX_TOKENS, "stream": False}
        answer = self._request("POST", "chat/completions", question | options)
        try:
            reply = answer["choices"][0]["message"]["content"] or ""
            reply = re.sub(r"(?s)<think>.*?(</think>|$)", "", reply)
        except (LookupError, TypeError):
            raise self._not_chat() from None
        return reply.encode(errors="ignore").decode().strip()

    def _request(self, method: str, route: str, body: Any = None) -> Any:
        import requests

        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise DidascaliaError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        try:
            response = self.session.request(
                method,
                f"{self.base}/{route}",
                json=body,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=TIMEOUT,
                allow_redirects=False,  # the photograph would follow one to any host
            )
        except (requests.RequestException, ValueError) as error:
            is_slow = "timed out" in str(error)
            problem = f"gave no answer in {TIMEOUT[1]} s" if is_slow else "cannot be reached"
            raise DidascaliaError(
                f"The server at {self.base} {problem}. Check that it runs. {LATER}"
            ) from None
        if response.status_code != 200:
            raise self._refusal(response, key)
        try:
            return response.json()
        except ValueError:
            raise self._not_chat() from None

    def _refusal(self, response: "requests.Response", key: str) -> DidascaliaError:
        status, reason = response.status_code, " ".join(response.text.split())
        if status in (401, 403):  # its words may quote part of the key
            reason, hint = "", f"Set {KEY_VARIABLE} to its key."
        elif status in (408, 429, 502, 503, 504):
            hint = LATER
        else:
            hint = "Check the address, the model's name, and that the model takes such input."
        reason = reason.replace(key, "…") if key else reason
        said = f" ({reason[:300]})" if reason else ""
        return DidascaliaError(f"The server at {self.base} answered HTTP {status}{said}. {hint}")

    def _not_chat(self) -> DidascaliaError:
        host = urlsplit(self.base).netloc
        return DidascaliaError(
            f"{host} does not answer as an OpenAI-compatible server does. "
            f"Write its address as {EXAMPLE}."
        )
