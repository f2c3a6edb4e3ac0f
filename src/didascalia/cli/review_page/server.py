"""The review page's server, on loopback."""

import io
import logging
import re
import socket
import threading
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, abort, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from didascalia.cli.review_page.session import Filter, ReviewSession
from didascalia.data.readers.model import MAX_CAPTION, clean
from didascalia.utils.errors import DidascaliaError, describe_error
from didascalia.utils.images import open_image

PICTURE_SIZE = 900
MAX_REQUEST = 100_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def open_server(session: ReviewSession, port: int) -> BaseWSGIServer:
    """A server for `session` that listens on 127.0.0.1."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # requests are no news
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise DidascaliaError(
            f"Port {port} cannot be used ({error}). Give another --port."
        ) from None
    with listener:
        return make_server("127.0.0.1", port, create_app(session), True, fd=listener.fileno())


def create_app(session: ReviewSession) -> Flask:
    """The page and its routes. Things are asked for by number, so no request can name a file."""
    app, turn = Flask(__name__, static_url_path=""), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(_refuse_strangers)
    app.after_request(_with_headers)
    for kind in (HTTPException, DidascaliaError, OSError):
        app.register_error_handler(kind, _explain)

    @app.get("/")
    def page() -> ResponseReturnValue:
        return app.send_static_file("page.html")

    @app.get("/<any(items, undecided):route>/<int(signed=True):start>")
    def item(route: str, start: int) -> ResponseReturnValue:
        _refuse_another_session(session, request.args)
        wanted = Filter(*(request.args.get(*each) for each in Filter._field_defaults.items()))
        step = -1 if "back" in request.args else 1
        with turn:
            session.refresh()
            number = None
            if route == "undecided" and wanted.show == "all":
                number = session.find(start, step, wanted._replace(show="open"))
            if number is None:
                number = session.find(start, step, wanted)
            if number is None:
                abort(HTTPStatus.NOT_FOUND, "No caption is like that.")
            return session.view(number)

    @app.get("/images/<int(signed=True):number>")
    def image(number: int) -> ResponseReturnValue:
        picture = open_image(session.photograph(number % len(session.items)), PICTURE_SIZE)
        picture.thumbnail((PICTURE_SIZE, PICTURE_SIZE))
        picture.save(file := io.BytesIO(), "JPEG", quality=85)
        return send_file(io.BytesIO(file.getvalue()), "image/jpeg")

    @app.post("/decisions")
    def decide() -> ResponseReturnValue:
        number, text, seen = _read_decision(session)
        with turn:
            saved = session.decide(number, text, seen)
            return {"text": session.text(number)}, HTTPStatus.OK if saved else HTTPStatus.CONFLICT

    return app


def _refuse_strangers() -> None:
    # A site that points its own name at loopback still sends that name.
    host = request.headers.get("Host", "")
    if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host):
        abort(HTTPStatus.FORBIDDEN, "Open this page as 127.0.0.1 or localhost.")
    # Another site can send a form, but neither with our origin nor, unasked, as JSON.
    is_own = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
    if request.method == "POST" and not (is_own and request.mimetype == "application/json"):
        abort(HTTPStatus.FORBIDDEN, "Only the review page may save decisions.")


def _refuse_another_session(session: ReviewSession, sent: Any) -> None:
    """A tab may have been left open since the server ran for another study or language."""
    ours = {"study": session.study, "language": session.language}
    if any(sent.get(name, value) != value for name, value in ours.items()):
        problem = f"The server now reviews {session.language} of {session.study}. Reload."
        abort(HTTPStatus.BAD_REQUEST, problem)


def _read_decision(session: ReviewSession) -> tuple[int, str | None, str | None]:
    try:
        sent = request.get_json()
        number, seen = range(len(session.items))[sent["number"]], sent["seen"]
        text = None if sent["text"] is None else clean(sent["text"])
        _refuse_another_session(session, sent)
        # After a restart with other settings, an open tab's numbers mean other captions.
        item = session.items[number]
        if (item.image, item.source) != (sent["image"], sent["source"]):
            raise LookupError
        if not ({"study", "language"} <= sent.keys() or (text and session.fits(number, text))):
            raise LookupError
    except (LookupError, TypeError, AttributeError, RecursionError):
        abort(HTTPStatus.BAD_REQUEST, "That is not a decision on this study. Reload.")
    if text is not None and not 0 < len(text) <= MAX_CAPTION:
        abort(HTTPStatus.BAD_REQUEST, f"Write 1 to {MAX_CAPTION:,} characters.")
    return number, text, seen


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response


def _explain(error: HTTPException | DidascaliaError | OSError) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or HTTPStatus.BAD_REQUEST
    return {"error": describe_error(error)}, HTTPStatus.INTERNAL_SERVER_ERROR
