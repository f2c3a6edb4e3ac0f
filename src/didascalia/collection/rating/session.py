"""Several systems' captions of the same photographs, as a rater meets them."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from didascalia.collection.page.session import Item, ReviewSession
from didascalia.data.ratings import Rater, Rating, Ratings, by_image, in_order
from didascalia.data.readers.model import clean
from didascalia.evaluation.rightness import FEWEST, Rightness
from didascalia.report.findings.ratings import RatedSystems
from didascalia.report.render.rating_tables import rating_tables
from didascalia.storage.files import digest

MARKS = {True: "right", False: "wrong", None: "open"}


class Systems(NamedTuple):
    """What is rated."""

    captions: dict[str, dict[str, str]]  # by system and image
    photographs: dict[str, Path]  # by image
    confidences: dict[str, dict[str, float]] = {}


def caption_id(picture: str, text: str) -> str:
    """A short name, which tells nothing of the system, and no spreadsheet takes for a number."""
    return f"c{digest([picture, text])[:12]}"


class RatingSession(ReviewSession):
    """The captions of the first `count` photographs, each distinct one once, in random order."""

    language, marks = "", ("right", "wrong")
    closing_words = "Press Ctrl-C in the terminal for the counts."

    def __init__(self, systems: Systems, ratings: Ratings, rater: Rater, count: int) -> None:
        self.systems, self.ratings, self.rater, self.path = systems, ratings, rater, ratings.path
        ratings.upgrade(systems.photographs.values())
        self.pictures = in_order(ratings.lines, systems.photographs)
        self.by_id: dict[str, Item] = {}
        for image, picture in self.pictures.items():
            texts = {clean(texts.get(image, "")) for texts in systems.captions.values()} - {""}
            for name, text in sorted((caption_id(picture, text), text) for text in texts):
                self.by_id.setdefault(name, Item("captions", image, "", text))
        shown = set([*self.pictures][:count])
        self.items = [item for item in self.by_id.values() if item.image in shown]

    def text(self, number: int) -> None:
        """None, since a rater changes no text."""

    def status(self, number: int) -> str:
        """What this kind of rater has said. A person is not shown a model's opinion."""
        item = self.items[number]
        return MARKS[self.ratings.value((self.pictures[item.image], item.machine, self.rater))]

    def photograph(self, number: int) -> Path:
        return self.systems.photographs[self.items[number].image]

    def refresh(self) -> None:
        self.ratings.reload()

    def lock(self) -> AbstractContextManager[object]:
        return self.ratings.lock()

    def store(self, number: int, text: str | None, mark: str = "") -> None:
        self.ratings.add([self.rating(self.items[number], mark == "right" if mark else None)])

    def rating(self, item: Item, right: bool | None) -> Rating:
        """This rater's verdict on the item. None withdraws one."""
        about = {"image": item.image, "picture": self.pictures[item.image], "text": item.machine}
        return Rating(**about, right=right, by=self.rater)

    def summary(self) -> str:
        """The tables of what has been rated so far, with the systems' names."""
        self.refresh()
        verdicts = by_image(self.ratings.lines, self.systems.photographs)
        found = {n: Rightness.of(texts, verdicts) for n, texts in self.systems.captions.items()}
        rated = {name: rightness for name, rightness in found.items() if rightness}
        tables = rating_tables(RatedSystems.of(rated, self.systems.confidences))
        parts = [table.text() for table in tables]
        if waiting := [name for name in found if name not in rated]:
            parts.append(f"A figure needs {FEWEST} rated photographs: {', '.join(waiting)}.")
        return "\n".join(parts)
