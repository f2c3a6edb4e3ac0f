"""The review page's server, on loopback."""

import threading
from http import HTTPStatus
from typing import Any

from flask import Flask, abort, request
from flask.typing import ResponseReturnValue

from didascalia.collection.loopback import jpeg_response, new_app
from didascalia.collection.review.session import Filter, ReviewSession
from didascalia.data.readers.model import MAX_CAPTION, clean


def create_app(session: ReviewSession) -> Flask:
    """The page and its routes. Things are asked for by number, so no request can name a file."""
    app, turn = new_app(__name__), threading.Lock()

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
        return jpeg_response(session.photograph(number % len(session.items)))

    @app.post("/decisions")
    def decide() -> ResponseReturnValue:
        number, text, seen = _read_decision(session)
        with turn:
            saved = session.decide(number, text, seen)
            return {"text": session.text(number)}, HTTPStatus.OK if saved else HTTPStatus.CONFLICT

    return app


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
