"""The page's routes."""

import threading
from http import HTTPStatus
from itertools import chain, islice, takewhile

from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue

from didascalia.collection.page.contact_sheet import THUMBNAIL, contact_sheet
from didascalia.collection.page.loopback import jpeg_bytes, new_app
from didascalia.collection.page.session import Filter, ReviewSession
from didascalia.data.readers.model import MAX_CAPTION, clean

SHEET = 24  # photographs on a page of the contact sheet
SIZES = {"sheet": THUMBNAIL, "page": 1600, "zoom": 6000}  # in pixels


def create_app(session: ReviewSession) -> Flask:
    """The page and its routes. Things are asked for by number, so no request can name a file."""
    app, turn = new_app(), threading.Lock()

    @app.get("/<any(items, undecided):route>/<int(signed=True):start>")
    def item(route: str, start: int) -> ResponseReturnValue:
        wanted, step = _read_filter(), -1 if "back" in request.args else 1
        undecided = wanted._replace(show="open") if wanted.show == "all" else wanted
        with turn:
            session.refresh()
            first = session.matching(start, step, undecided) if route == "undecided" else ()
            if (number := next(chain(first, session.matching(start, step, wanted)), None)) is None:
                abort(HTTPStatus.NOT_FOUND, "No caption is like that.")
            # Where Enter and Page Down lead, so that the page can fetch those photographs now.
            ahead = [*islice(session.matching(number + 1, 1, undecided), 2)]
            ahead += islice(session.matching(number + 1, 1, wanted), 1)
            return session.about() | session.view(number) | {"ahead": ahead}

    @app.get("/sheet/<int:start>")
    def sheet(start: int) -> ResponseReturnValue:
        wanted, is_back = _read_filter(), "back" in request.args
        with turn:
            session.refresh()
            numbers = session.matching(start - is_back, -1 if is_back else 1, wanted)
            numbers = takewhile(lambda number: (number < start) == is_back, numbers)
            return session.about() | {"items": [*map(session.view, sorted(islice(numbers, SHEET)))]}

    @app.get("/contact-sheet.html")
    def saved_sheet() -> ResponseReturnValue:
        headers = {"Content-Disposition": "attachment; filename=contact-sheet.html"}
        return contact_sheet(session, _read_filter()), headers

    @app.get("/images/<int(signed=True):number>")
    def image(number: int) -> ResponseReturnValue:
        size = SIZES.get(request.args.get("size", ""), SIZES["page"])
        photograph = session.photograph(number % len(session.items))
        return Response(jpeg_bytes(photograph, size), mimetype="image/jpeg")

    @app.post("/decisions")
    def decide() -> ResponseReturnValue:
        try:
            sent = request.get_json()
            number, seen = range(len(session.items))[sent["number"]], sent["seen"]
            text, shown = sent["text"] and clean(sent["text"]), {**sent.get("shown", {})}
            mark = {each: each for each in ("", *session.marks)}[sent.get("mark", "")]
        except (LookupError, TypeError, AttributeError, RecursionError):
            abort(HTTPStatus.BAD_REQUEST, "That is not a decision. Reload.")
        if text is not None and not (text and len(text) <= MAX_CAPTION):
            abort(HTTPStatus.BAD_REQUEST, f"Write 1 to {MAX_CAPTION:,} characters.")
        with turn:
            saved = session.decide(number, text, seen, mark, shown)
            return session.view(number), HTTPStatus.OK if saved else HTTPStatus.CONFLICT

    return app


def _read_filter() -> Filter:
    return Filter(*(request.args.get(*field) for field in Filter._field_defaults.items()))
