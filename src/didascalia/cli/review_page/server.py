"""The review page's server, on loopback."""

import io
import json
import re
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from didascalia.cli.review_page.session import ReviewSession
from didascalia.data.readers.model import MAX_CAPTION, clean
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.images import open_image

PAGES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
PICTURE_SIZE = 900
MAX_REQUEST = 100_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingHTTPServer):
    """Serves one review session on 127.0.0.1."""

    def __init__(self, session: ReviewSession, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except (OSError, OverflowError) as error:
            raise DidascaliaError(
                f"Port {port} cannot be used ({error}). Give another --port."
            ) from None
        self.session, self.turn = session, threading.Lock()


class Handler(BaseHTTPRequestHandler):
    """Answers one request of the page."""

    server: Server
    timeout = 30

    def do_GET(self) -> None:
        """Send the page, a translation or its photograph."""
        session = self.server.session
        # Things are asked for by number, so no request can name a file.
        asked = re.fullmatch(r"/(items|undecided|images)/(-?\d{1,9})", self.path)
        try:
            if not self._addressed_to_us():
                self._refuse(HTTPStatus.FORBIDDEN, "Open this page as 127.0.0.1 or localhost.")
            elif self.path in PAGES:
                name, kind = PAGES[self.path]
                self._send(files(__package__).joinpath(name).read_bytes(), f"{kind}; charset=utf-8")
            elif not asked:
                self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
            elif asked[1] == "images":
                self._send(
                    self._picture(session.items[int(asked[2]) % len(session.items)].image),
                    "image/jpeg",
                )
            else:
                with self.server.turn:
                    self._answer(session.view(int(asked[2]), asked[1] == "undecided"))
        except DidascaliaError as error:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    def do_POST(self) -> None:
        """Save a decision."""
        # Another site can send a form, but neither with our origin nor, unasked, as JSON.
        ours = f"http://{self.headers['Host']}"
        own_page = self._addressed_to_us() and self.headers.get("Origin", ours) == ours
        if not own_page or self.headers.get_content_type() != "application/json":
            return self._refuse(HTTPStatus.FORBIDDEN, "Only the review page may save decisions.")
        session = self.server.session
        try:
            length = int(self.headers.get("Content-Length", 0))
            sent = json.loads(self.rfile.read(length if 0 < length <= MAX_REQUEST else 0))
            item, text, seen = session.items[sent["number"]], clean(sent["text"]), sent["seen"]
            # After a restart with other settings, an open tab's numbers mean other captions.
            stale = (item.image, item.source) != (sent["image"], sent["source"])
            if stale or self.path != "/decisions":
                raise LookupError
        except (ValueError, LookupError, TypeError, RecursionError):
            return self._refuse(
                HTTPStatus.BAD_REQUEST, "That is not a decision on this study. Reload."
            )
        if not 0 < len(text) <= MAX_CAPTION:
            return self._refuse(HTTPStatus.BAD_REQUEST, f"Write 1 to {MAX_CAPTION:,} characters.")
        try:
            with self.server.turn:
                saved = session.decide(item, text, seen)
                self._answer(
                    {"text": session.text(item)}, HTTPStatus.OK if saved else HTTPStatus.CONFLICT
                )
        except (DidascaliaError, OSError) as error:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are no news."""

    def _addressed_to_us(self) -> bool:
        """A site that points its own name at loopback still sends that name."""
        return bool(re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", self.headers.get("Host", "")))

    def _picture(self, name: str) -> bytes:
        image = open_image(self.server.session.source.photographs([name])[0], PICTURE_SIZE)
        image.thumbnail((PICTURE_SIZE, PICTURE_SIZE))
        image.save(file := io.BytesIO(), "JPEG", quality=85)
        return file.getvalue()

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._answer({"error": message}, status)

    def _answer(self, value: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, content: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        headers = HEADERS | {"Content-Type": kind, "Content-Length": str(len(content))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
