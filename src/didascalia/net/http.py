"""HTTP that is patient and polite: back-off, Retry-After, and picking up after a cut.

No download library serves: pooch does not resume, and pypdl only writes whole files,
whereas Wikipedia's dump is read as it arrives and dropped once there is enough text.
"""

import os
import re
import threading
from collections.abc import Iterator
from importlib.metadata import version

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from didascalia.errors import DidascaliaError
from didascalia.settings.machine import machine

TIMEOUT, RETRIES = (15, 60), 6
# Waits of 0, 2, 4, ... seconds, or what the server asks for.
RETRY = Retry(
    total=RETRIES,
    backoff_factor=1,
    backoff_max=300,
    retry_after_max=300,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
)
CURE = "Check the network or set a mirror in local.yaml; the next run picks up from here."
CONTACT = "Some hosts, such as Wikimedia, want an email address: set `contact` in local.yaml. "
_local = threading.local()


class NotFoundError(DidascaliaError):
    """The server says that there is no such file."""


def user_agent(contact: str = "") -> str:
    """Who is asking. Wikimedia refuses a library's default, and wants a way of contact."""
    return f"didascalia/{version('didascalia')} ({contact or 'image captioning research'})"


def new_session(retry: Retry = RETRY) -> requests.Session:
    """Connections that try again."""
    session = requests.Session()
    session.headers["User-Agent"] = user_agent()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def private_session(address: str, retry: Retry = RETRY) -> requests.Session:
    """A session that sends a key and the user's data to `address`, and to nobody else.

    A proxy only relays HTTPS, but it reads plain HTTP, and has no business on this machine.
    """
    session = new_session(retry)
    session.auth = lambda request: request  # or ~/.netrc's password would replace the key
    session.trust_env = address.lower().startswith("https:") and not is_loopback(address)
    session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
    return session


def is_loopback(address: str) -> bool:
    """Whether an address leads to this machine."""
    host = r"([\w-]+\.)*localhost|127(\.\d+)+|0\.0\.0\.0|\[::1?\]"
    return re.match(rf"(?i)\w+://([^/]*@)?({host})(:\d+)?(/|$)", address) is not None


def without_secrets(address: str) -> str:
    """An address without its user name and password, or its query, which may hold a token."""
    return re.sub(r"(?<=://)[^/]*@", "", address).partition("?")[0]


def stream(address: str, offset: int = 0, page: bool = False) -> Iterator[bytes]:
    """The bytes of `address` from `offset` on. Unless `page`, HTML is an error in disguise."""
    shown, tag, cuts = without_secrets(address), None, 0
    while True:  # Retry covers a request until its answer begins, and this loop a cut after that
        start = offset
        try:
            with _get(address, offset) as response:
                if response.status_code == 416:  # we already have all of it
                    return
                if tag not in (None, response.headers.get("ETag")):
                    raise DidascaliaError(f"{shown} changed during the download. Run again.")
                tag = response.headers.get("ETag")
                # A server that ignores Range starts again from the top.
                resumed = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
                position = first = int(resumed[1]) if resumed else 0
                for chunk in response.iter_content(1 << 16):
                    if position == first and not page and _is_html(chunk):
                        raise DidascaliaError(
                            f"{shown} answered with an HTML page instead of the file. "
                            "Sign in to the network or proxy, or set a mirror in local.yaml."
                        )
                    fresh = chunk[max(0, offset - position) :]
                    position += len(chunk)
                    if fresh:
                        offset += len(fresh)
                        yield fresh
                return
        except requests.RequestException as error:
            # A cut after some progress costs no attempt.
            cuts = 0 if offset > start else cuts + 1
            if cuts > RETRIES:
                raise _failed(shown, error) from None


def _get(address: str, offset: int) -> requests.Response:
    if not hasattr(_local, "session"):  # one for each thread
        _local.session = new_session()
    _local.session.trust_env = not is_loopback(address)  # a proxy cannot reach a mirror here
    shown, contact = without_secrets(address), machine().contact
    headers = {"Accept-Encoding": "identity", "User-Agent": user_agent(contact)}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    try:
        response = _local.session.get(address, headers=headers, stream=True, timeout=TIMEOUT)
    except requests.RequestException as error:
        raise _failed(shown, error) from None
    status = response.status_code
    if status in (200, 206) or (status == 416 and offset):
        return response
    response.close()
    kind = NotFoundError if status in (404, 410) else DidascaliaError
    wants_contact = status in (403, 429) and not contact
    raise kind(f"{shown}: HTTP {status}. {CONTACT if wants_contact else ''}{CURE}")


def _failed(address: str, error: Exception) -> DidascaliaError:
    return DidascaliaError(f"{address}: the connection failed ({type(error).__name__}). {CURE}")


def _is_html(start: bytes) -> bool:
    return bool(re.match(rb"(?is)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|!--)", start))
