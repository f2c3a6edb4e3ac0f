"""Azure Translator v3, the successor of the Bing service that the paper used.

Azure's own library has moved on to another version of the protocol.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import NonNegativeInt

from didascalia.data.translation.translators.base import Translator
from didascalia.errors import DidascaliaError
from didascalia.settings.lock import Lock
from didascalia.storage.files import digest

if TYPE_CHECKING:  # slow to import, and most runs ask no service
    import requests

ENDPOINT = "https://api.cognitive.microsofttranslator.com"
MAX_TEXTS = 1000
# A request may hold 50,000, but the free tier allows 33,300 a minute and would refuse it for ever.
MAX_CHARACTERS = 10_000
TOO_LARGE = frozenset({400050, 400072, 400077})
LATER = "What is translated is kept: run again later."
HINTS = {
    401000: "Check AZURE_TRANSLATOR_KEY and AZURE_TRANSLATOR_REGION.",
    401001: "Check AZURE_TRANSLATOR_KEY and AZURE_TRANSLATOR_REGION. If they worked before, the "
    "free quota may be spent. What is translated is kept.",
    403001: "The quota is spent. What is translated is kept: run again when it renews.",
}


class Azure(Translator):
    """A paid service. Its key comes from the environment."""

    kind: Literal["azure"]
    tag: str | None = None  # Azure's code for the language, where it is not ours
    max_characters: NonNegativeInt = 2_000_000  # the free tier's month
    unkeyed: ClassVar[frozenset[str]] = frozenset({"max_characters"})
    paid: ClassVar[bool] = True

    def resolved(self, lock: Lock) -> Self:
        """Another endpoint may be another translator."""
        return self.pinned(lock, "AZURE_TRANSLATOR_ENDPOINT")

    def local_state(self) -> str:
        """An endpoint of the user's own by its digest, since it may name their account."""
        return ENDPOINT if _endpoint() == ENDPOINT else digest(_endpoint())[:16]

    def cache_key(self, source: str, target: str) -> list[str]:
        """All that the service is told, and no more, so that nothing is paid for twice."""
        return [self.name(source, target), self.local_state()]

    def destination(self) -> str:
        """A cloned project would spend the key of whoever runs it."""
        return "azure"

    def character_limit(self) -> int:
        return self.max_characters

    def model_name(self, source: str, target: str) -> str:
        return "Azure Translator"

    def translate(
        self, sentences: Sequence[str], source: str, target: str
    ) -> Iterator[dict[str, str]]:
        """Send the largest batches that the service accepts."""
        from didascalia.net.http import RETRY, private_session

        # Enough doublings to outlast the free tier's one-minute window several times over.
        session = private_session(_endpoint(), RETRY.new(total=9))
        start, most = 0, MAX_TEXTS
        while start < len(sentences):
            batch = _fitting(sentences[start : start + most])
            answers = _request(session, batch, source, self.tag or target)
            if answers is None:
                most = len(batch) // 2
            else:
                yield dict(zip(batch, answers, strict=True))
                start += len(batch)


def _endpoint() -> str:
    return (os.environ.get("AZURE_TRANSLATOR_ENDPOINT") or ENDPOINT).rstrip("/")


def _route() -> str:
    """A resource's own endpoint serves several services, each under a path."""
    base = _endpoint().removesuffix("/translate")
    is_bare = re.fullmatch(r"(?i)https://[\w-]+\.(cognitiveservices|services\.ai)\.[^/]+", base)
    return f"{base}/translator/text/v3.0/translate" if is_bare else f"{base}/translate"


def _fitting(sentences: Sequence[str]) -> Sequence[str]:
    total = 0
    for count, sentence in enumerate(sentences):
        total += len(sentence)
        if total > MAX_CHARACTERS and count:
            return sentences[:count]
    return sentences


def _headers() -> dict[str, str]:
    key = os.environ.get("AZURE_TRANSLATOR_KEY", "").strip()
    if not (key.isascii() and key.isprintable() and key):
        raise DidascaliaError(
            "Set AZURE_TRANSLATOR_KEY to the key of your Azure Translator resource, "
            "and AZURE_TRANSLATOR_REGION too unless the resource is global."
        )
    region = os.environ.get("AZURE_TRANSLATOR_REGION", "").strip()
    return {"Ocp-Apim-Subscription-Key": key} | (
        {"Ocp-Apim-Subscription-Region": region} if region else {}
    )


def _request(
    session: "requests.Session", batch: Sequence[str], source: str, target: str
) -> list[str] | None:
    """The batch's translations, or None if Azure wants a smaller one."""
    import requests

    from didascalia.net.http import RETRY, TIMEOUT

    try:
        response = session.post(
            _route(),
            params={"api-version": "3.0", "from": source, "to": target},
            json=[{"Text": sentence} for sentence in batch],
            headers=_headers(),
            timeout=TIMEOUT,
            allow_redirects=False,  # the key would follow a redirect to any host
        )
    except requests.RequestException as error:
        reason = type(error).__name__
        raise DidascaliaError(f"Azure Translator cannot be reached ({reason}). {LATER}") from None
    if response.status_code == 200:
        return _translations(response, len(batch))
    code, message = _error(response)
    if code in TOO_LARGE and len(batch) > 1:
        return None
    hint = HINTS.get(code, "Check the translator's `tag` and AZURE_TRANSLATOR_ENDPOINT.")
    if response.status_code in RETRY.status_forcelist:
        hint = LATER
    raise DidascaliaError(f"Azure Translator refused with error {code}: {message} {hint}")


def _translations(response: "requests.Response", count: int) -> list[str]:
    try:
        texts = [str(item["translations"][0]["text"]) for item in response.json()]
    except (ValueError, LookupError, TypeError):
        texts = []
    if len(texts) != count:
        raise DidascaliaError(
            f"Azure Translator's answer does not hold {count} translations. "
            "Check AZURE_TRANSLATOR_ENDPOINT and any proxy."
        )
    return texts


def _error(response: "requests.Response") -> tuple[int, str]:
    try:
        error: dict[str, Any] = response.json()["error"]
        code, message = int(error["code"]), str(error["message"])
    except (ValueError, LookupError, TypeError):
        code, message = response.status_code * 1000, f"{response.reason}."
    return code, message.replace(_headers()["Ocp-Apim-Subscription-Key"], "…")
