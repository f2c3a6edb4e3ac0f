"""A model on the user's own server, such as Ollama, through OpenAI's chat protocol.

The `openai` library is not used, because it retries a silent server as often as a busy one.
"""

import os
import re
import time
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from didascalia.cache.store import Store
from didascalia.errors import DidascaliaError, some
from didascalia.net.resources import is_address
from didascalia.progress import log
from didascalia.storage.files import digest

if TYPE_CHECKING:  # slow to import, and most runs ask no server
    import requests

# Not OPENAI_API_KEY, which would then go to whatever server is named.
KEY_VARIABLE = "DIDASCALIA_API_KEY"
EXAMPLE = "http://localhost:11434/v1#MODEL"
TIMEOUT = (10, 300)  # a server may first have to load its model
# A reply that is cut is asked for again in the next way: without thinking, then with room for it.
WAYS: tuple[dict[str, Any], ...] = (
    {"max_tokens": 400},
    {"max_tokens": 400, "reasoning_effort": "none"},
    {"max_tokens": 8000},
)
REFUSED = (400, 413, 422)  # this one question, and perhaps no other
MOST_REFUSALS = 5  # in a row
LATER = "Its replies so far are kept: run the same command again."
_THOUGHTS = re.compile(
    r"(?s)^.*(</think(ing)?>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>)"
)
_OPEN_THOUGHT = re.compile(r"(?s)(<think(ing)?>|\[THINK\]|◁think▷).*")


class RefusedError(DidascaliaError):
    """The server will not answer this question."""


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


def served_model(address: str) -> str:
    """The `ChatServer.identity` of the model at `address`."""
    return ChatServer(address).identity


class ChatServer:
    """Each question is put once, ever. Nothing goes anywhere but to the address."""

    def __init__(self, address: str) -> None:
        from didascalia.net.http import RETRY, private_session

        base, _, model = checked_address(address).partition("#")
        base = base.rstrip("/").removesuffix("/chat/completions")
        self.base = base if base.count("/") > 2 else f"{base}/v1"
        self._model = unquote(model)
        # A server that is not running, or is stuck, is not waited for as long as a busy one.
        self.session = private_session(self.base, RETRY.new(connect=1, read=1))
        self._way, self._refusals = WAYS[0], 0
        self._objections: set[str] = set()  # the options that this server does not take

    @cached_property
    def model(self) -> str:
        """The one after the `#`, or else the server's only one."""
        if not self._model and len(self._listing) != 1:
            raise DidascaliaError(
                f"Name the model after a #, as in {self.base}#MODEL. "
                f"The server lists {some(self._listing, 8) or 'none'}."
            )
        return self._model or next(iter(self._listing))

    @cached_property
    def identity(self) -> str:
        """A digest of what the server says of its model, which changes when that is replaced."""
        listed = self._listing.get(self.model) or self._listing.get(f"{self.model}:latest")
        if not listed and len(self._listing) == 1:  # llama.cpp answers to any name
            (listed,) = self._listing.values()
        about = {key: (listed or {}).get(key) for key in ("id", "root", "created", "digest")}
        about |= {key: ((listed or {}).get("meta") or {}).get(key) for key in ("n_params", "size")}
        # Ollama's `created` is when the model changed. These servers give the current time.
        is_now = isinstance(about["created"], int) and abs(about["created"] - time.time()) < 3
        if is_now or (listed or {}).get("owned_by") in ("llamacpp", "vllm", "sglang"):
            about["created"] = None
        return f"{about['id'] or self.model} {digest(about)[:12]}"

    def ask(self, content: str | list[dict[str, Any]]) -> str:
        """The reply to one message, or "" if there is no whole one. Only a reply is remembered."""
        key = digest(content)

        def compute(_keys: list[str]) -> Iterator[dict[str, bytes]]:
            if reply := self.complete(content):
                yield {key: reply.encode()}

        store = Store.named("replies", [self.base, self.model, self.identity], 2)
        return store.memoize([key], compute).get(key, b"").decode()

    def complete(self, content: str | list[dict[str, Any]]) -> str:
        """As `ask`, but without the cache."""
        first, *others = sorted(WAYS, key=lambda way: way is not self._way)
        for way in [first, *(way for way in others if way is not WAYS[0])]:
            try:
                reply, is_cut = self._reply(content, way)
            except RefusedError as error:
                if way is first:
                    return self._pass_over(error)
            else:
                self._refusals = 0
                if not is_cut:
                    self._way = way
                    return reply
        log.warning(f"The server at {self.base} gave a reply that does not end. It is left out.")
        return ""

    @cached_property
    def _listing(self) -> dict[str, dict[str, Any]]:
        """The server's models by name. Not every server lists them."""
        response = self._request("GET", "models")
        if response.status_code in (401, 403) and not self._model:
            raise self._refusal(response)
        try:
            return {str(model["id"]): model for model in response.json()["data"]}
        except (ValueError, LookupError, TypeError):
            if response.status_code in (429, 502, 503, 504):
                raise self._refusal(response) from None
            return {}

    def _reply(self, content: Any, way: dict[str, Any]) -> tuple[str, bool]:
        """The reply's text without any reasoning, and whether it was cut short."""
        messages = [{"role": "user", "content": content}]
        body = way | {"model": self.model, "messages": messages, "stream": False}
        # OpenAI's reasoning models take no temperature, and have another name for the limit.
        if "temperature" not in self._objections:
            body["temperature"] = 0
        if "max_completion_tokens" in self._objections:
            body["max_completion_tokens"] = body.pop("max_tokens")
        response = self._request("POST", "chat/completions", body)
        named = {name for name in ("temperature", "max_completion_tokens") if name in response.text}
        if response.status_code == 400 and named - self._objections:
            self._objections |= named
            return self._reply(content, way)
        if response.status_code != 200:
            raise self._refusal(response)
        try:
            choice = response.json()["choices"][0]
            text = choice["message"].get("content") or ""
            if isinstance(text, list):  # parts, among which are the thoughts
                text = "".join(part["text"] for part in text if part["type"] == "text")
            text = _OPEN_THOUGHT.sub("", _THOUGHTS.sub("", text))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise DidascaliaError(
                f"{urlsplit(self.base).netloc} does not answer as an OpenAI-compatible server "
                f"does. Write its address as {EXAMPLE}."
            ) from None
        is_cut = choice.get("finish_reason") in ("length", "content_filter")
        return text.encode(errors="ignore").decode().strip(), is_cut

    def _pass_over(self, refusal: RefusedError) -> str:
        self._refusals += 1
        if self._refusals >= MOST_REFUSALS:
            raise refusal
        log.warning(refusal)
        return ""

    def _request(self, method: str, route: str, body: Any = None) -> "requests.Response":
        import requests

        try:
            return self.session.request(
                method,
                f"{self.base}/{route}",
                json=body,
                headers={"Authorization": f"Bearer {key}"} if (key := _key()) else {},
                timeout=TIMEOUT,
                allow_redirects=False,  # the photograph would follow one to any host
            )
        except (requests.RequestException, ValueError) as error:
            is_slow = "timed out" in str(error)
            problem = f"gave no answer in {TIMEOUT[1]} s" if is_slow else "cannot be reached"
            raise DidascaliaError(
                f"The server at {self.base} {problem}. Check that it runs. {LATER}"
            ) from None

    def _refusal(self, response: "requests.Response") -> DidascaliaError:
        status, reason = response.status_code, " ".join(response.text.split())
        if status in (401, 403):  # its words may quote part of the key
            reason, hint = "", f"Set {KEY_VARIABLE} to its key."
        elif status in (408, 429, 502, 503, 504):
            hint = LATER
        else:
            hint = "Check the address, the model's name, and that the model takes such input."
        reason = reason.replace(_key(), "…") if _key() else reason
        said = f" ({reason[:300]})" if reason else ""
        kind = RefusedError if status in REFUSED else DidascaliaError
        return kind(f"The server at {self.base} answered HTTP {status}{said}. {hint}")


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise DidascaliaError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
    return key
