"""The rating page's routes. Things are asked for by id, so no request can name a file."""

from http import HTTPStatus

from flask import Flask, abort, request
from flask.typing import ResponseReturnValue

from didascalia.collection.loopback import jpeg_response, new_app
from didascalia.collection.rating.session import Item, RatingSession


def create_app(session: RatingSession) -> Flask:
    """The page, its captions and photographs, and the saving of a rating."""
    app = new_app(__name__)

    def find(name: str) -> Item:
        if name not in session.all_items:
            abort(HTTPStatus.NOT_FOUND, "The server now has other captions to rate. Reload.")
        return session.all_items[name]

    @app.get("/captions")
    def captions() -> ResponseReturnValue:
        return [{"id": i.id, "photograph": i.picture, "text": i.text} for i in session.items]

    @app.get("/ratings")
    def ratings() -> ResponseReturnValue:
        return session.marks()

    @app.get("/images/<name>")
    def image(name: str) -> ResponseReturnValue:
        return jpeg_response(session.systems.photographs[find(name).image], 1400)

    @app.post("/ratings/<name>")
    def rate(name: str) -> ResponseReturnValue:
        sent = request.get_json()
        right = sent.get("right", 0) if isinstance(sent, dict) else 0
        if not isinstance(right, bool | None):
            abort(HTTPStatus.BAD_REQUEST, "That is not a rating. Reload.")
        session.ratings.add([session.rating(find(name), right)])
        return {"right": right}

    return app
