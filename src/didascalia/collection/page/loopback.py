"""Serving on 127.0.0.1: the guards, the errors and the photographs."""

import io
import json
import logging
import re
import secrets
import socket
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from didascalia.errors import DidascaliaError, describe_error
from didascalia.images.opening import open_image

MAX_REQUEST = 100_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


def new_app() -> Flask:
    """An app that answers only its own page. The `static/` folder is served at `/`."""
    app = Flask(__name__, static_url_path="")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.add_url_rule("/", "page", lambda: app.send_static_file("page.html"))
    app.before_request(_refuse_strangers)
    app.after_request(_with_headers)
    for kind in (HTTPException, DidascaliaError, OSError):
        app.register_error_handler(kind, _explain)
    return app


def open_server(app: Flask, port: int, secret: str) -> BaseWSGIServer:
    """A server that listens on 127.0.0.1, and answers only below `/SECRET/`. Port 0 is any."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # requests are no news
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise DidascaliaError(
            f"Port {port} cannot be used ({error}). Give another --port."
        ) from None
    with listener:
        return make_server("127.0.0.1", port, _behind(secret, app), True, fd=listener.fileno())


def serve(app: Flask, port: int, saved_in: Path) -> None:
    """Print the page's address, and serve it until Ctrl-C."""
    secret = secrets.token_urlsafe(24)
    server = open_server(app, port, secret)
    with server, suppress(KeyboardInterrupt):
        print(f"Open http://127.0.0.1:{server.port}/{secret}/", flush=True)
        print(f"Each decision is saved in {saved_in}. Ctrl-C stops.", flush=True)
        server.serve_forever()


def jpeg_bytes(photograph: Path, size: int) -> bytes:
    """The photograph upright, without its metadata, and at most `size` pixels a side."""
    picture = open_image(photograph, size * 9 // 16)  # about its shorter side
    picture.thumbnail((size, size))
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _behind(secret: str, app: Flask) -> WSGIApplication:
    """The app below `/SECRET/`. A cookie would also be sent to other users' ports."""
    stranger = {"error": "Open the address that the command printed. It changes on each start."}
    refusal = Response(json.dumps(stranger), HTTPStatus.FORBIDDEN, mimetype="application/json")

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given = shift_path_info(environ) or ""
        is_known = secrets.compare_digest(given.encode(), secret.encode())
        return (app if is_known else refusal)(environ, start_response)

    return guarded


def _refuse_strangers() -> None:
    # A site that points its own name at 127.0.0.1 still sends that name as the Host.
    host = request.headers.get("Host", "")
    if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host):
        abort(HTTPStatus.FORBIDDEN, "Open this page as 127.0.0.1 or localhost.")
    # Another site can post a form here, but it cannot give our origin or send JSON.
    is_ours = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
    if request.method == "POST" and not (is_ours and request.mimetype == "application/json"):
        abort(HTTPStatus.FORBIDDEN, "Only this server's page may save decisions.")


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response


def _explain(error: HTTPException | DidascaliaError | OSError) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or HTTPStatus.BAD_REQUEST
    return {"error": describe_error(error)}, HTTPStatus.INTERNAL_SERVER_ERROR
