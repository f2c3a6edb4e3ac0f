"""The review page's server, on loopback."""

import threading
import time
from http import HTTPStatus
from itertools import chain, islice, takewhile
from typing import Any

from flask import Flask, abort, request
from flask.typing import ResponseReturnValue

from didascalia.collection.loopback import jpeg_response, new_app
from didascalia.collection.review.contact_sheet import THUMBNAIL, contact_sheet
from didascalia.collection.review.session import Filter, ReviewSession
from didascalia.data.readers.model import MAX_CAPTION, clean

SHEET = 24  # photographs on a page of the contact sheet
SIZES = {"sheet": THUMBNAIL, "page": 1600, "zoom": 6000}  # in pixels


def create_app(session: ReviewSession) -> Flask:
    """The page and its routes. Things are asked for by number, so no request can name a file."""
    app, turn, started = new_app(__name__), threading.Lock(), time.time()

    @app.get("/<any(items, undecided):route>/<int(signed=True):start>")
    def item(route: str, start: int) -> ResponseReturnValue:
        wanted, step = _read_filter(session), -1 if "back" in request.args else 1
        undecided = wanted._replace(show="open") if wanted.show == "all" else wanted
        with turn:
            session.refresh()
            first = session.matching(start, step, undecided) if route == "undecided" else ()
            if (number := next(chain(first, session.matching(start, step, wanted)), None)) is None:
                abort(HTTPStatus.NOT_FOUND, "No caption is like that.")
            # Where Enter and Page Down lead, so that the page can fetch those photographs now.
            ahead = [*islice(session.matching(number + 1, 1, undecided), 2)]
            ahead += islice(session.matching(number + 1, 1, wanted), 1)
            return session.about() | session.view(number) | {"ahead": ahead, "started": started}

    @app.get("/sheet/<int:start>")
    def sheet(start: int) -> ResponseReturnValue:
        wanted, is_back = _read_filter(session), "back" in request.args
        with turn:
            session.refresh()
            numbers = session.matching(start - is_back, -1 if is_back else 1, wanted)
            numbers = takewhile(lambda number: (number < start) == is_back, numbers)
            return session.about() | {"items": [*map(session.view, sorted(islice(numbers, SHEET)))]}

    @app.get("/contact-sheet.html")
    def saved_sheet() -> ResponseReturnValue:
        headers = {"Content-Disposition": "attachment; filename=contact-sheet.html"}
        return contact_sheet(session, _read_filter(session)), headers

    @app.get("/images/<int(signed=True):number>")
    def image(number: int) -> ResponseReturnValue:
        size = SIZES.get(request.args.get("size", ""), SIZES["page"])
        return jpeg_response(session.photograph(number % len(session.items)), size)

    @app.post("/decisions")
    def decide() -> ResponseReturnValue:
        number, text, seen, shown = _read_decision(session)
        is_unusable = session.can_mark_unusable and request.get_json().get("unusable") is True
        with turn:
            saved = session.decide(number, text, seen, is_unusable, shown)
            return session.view(number), HTTPStatus.OK if saved else HTTPStatus.CONFLICT

    return app


def _read_filter(session: ReviewSession) -> Filter:
    _refuse_another_session(session, request.args)
    return Filter(*(request.args.get(*field) for field in Filter._field_defaults.items()))


def _refuse_another_session(session: ReviewSession, sent: Any) -> None:
    """A tab may have been left open since the server ran for another study or language."""
    ours = {"study": session.study, "language": session.language}
    if any(sent.get(name, value) != value for name, value in ours.items()):
        problem = f"The server now reviews {session.language} of {session.study}. Reload."
        abort(HTTPStatus.BAD_REQUEST, problem)


def _read_decision(session: ReviewSession) -> tuple[int, str | None, str | None, dict[str, str]]:
    try:
        sent = request.get_json()
        number, seen = range(len(session.items))[sent["number"]], sent["seen"]
        text = None if sent["text"] is None else clean(sent["text"])
        shown = {**sent.get("shown", {})}
        _refuse_another_session(session, sent)
        # After a restart with other settings, an open tab's numbers mean other captions.
        item = session.items[number]
        about = session.study, session.language, item.image, item.source
        if about != (sent["study"], sent["language"], sent["image"], sent["source"]):
            raise LookupError
    except (LookupError, TypeError, AttributeError, RecursionError):
        abort(HTTPStatus.BAD_REQUEST, "That is not a decision on this study. Reload.")
    if text is not None and not 0 < len(text) <= MAX_CAPTION:
        abort(HTTPStatus.BAD_REQUEST, f"Write 1 to {MAX_CAPTION:,} characters.")
    return number, text, seen, shown
