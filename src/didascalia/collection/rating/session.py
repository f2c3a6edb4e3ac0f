"""Several systems' captions of the same photographs, as a rater meets them."""

from pathlib import Path
from typing import NamedTuple

from didascalia.data.ratings import Rater, Rating, Ratings, by_image, in_order
from didascalia.data.readers.model import clean
from didascalia.evaluation.rightness import FEWEST, Rightness
from didascalia.report.findings.ratings import RatedSystems
from didascalia.report.render.rating_tables import rating_tables
from didascalia.storage.files import digest


class Systems(NamedTuple):
    """What is rated."""

    captions: dict[str, dict[str, str]]  # by system and image
    photographs: dict[str, Path]  # by image
    confidences: dict[str, dict[str, float]] = {}


class Item(NamedTuple):
    """A caption of a photograph. Nothing in it tells whose it is."""

    image: str
    picture: str  # its fingerprint
    text: str

    @property
    def id(self) -> str:
        """A short name, which no spreadsheet takes for a number."""
        return f"c{digest([self.picture, self.text])[:12]}"


class RatingSession:
    """The captions of the first `count` photographs, each distinct one once, in random order."""

    def __init__(self, systems: Systems, ratings: Ratings, rater: Rater, count: int) -> None:
        self.systems, self.ratings, self.rater = systems, ratings, rater
        ratings.upgrade(systems.photographs.values())
        self.pictures = in_order(ratings.lines, systems.photographs)
        self.all_items = {item.id: item for image in self.pictures for item in self._items(image)}
        shown = set([*self.pictures][:count])
        self.items = [item for item in self.all_items.values() if item.image in shown]

    def mark(self, item: Item) -> bool | None:
        """What this kind of rater has said. A person is not shown a model's opinion."""
        return self.ratings.value((item.picture, item.text, self.rater))

    def marks(self) -> dict[str, bool | None]:
        """Each item's mark by its id, with those that an import has added meanwhile."""
        with self.ratings.lock():
            return {item.id: self.mark(item) for item in self.items}

    def rating(self, item: Item, right: bool | None) -> Rating:
        """This rater's verdict on the item. None withdraws one."""
        return Rating(**item._asdict(), right=right, by=self.rater)

    def summary(self) -> str:
        """The tables of what has been rated so far, with the systems' names."""
        self.ratings.reload()
        verdicts = by_image(self.ratings.lines, self.systems.photographs)
        found = {n: Rightness.of(texts, verdicts) for n, texts in self.systems.captions.items()}
        rated = {name: rightness for name, rightness in found.items() if rightness}
        parts = [
            table.text()
            for table in rating_tables(RatedSystems.of(rated, self.systems.confidences))
        ]
        if waiting := [name for name in found if name not in rated]:
            parts.append(f"A figure needs {FEWEST} rated photographs: {', '.join(waiting)}.")
        return "\n".join(parts)

    def _items(self, image: str) -> list[Item]:
        texts = {clean(texts.get(image, "")) for texts in self.systems.captions.values()} - {""}
        items = (Item(image, self.pictures[image], text) for text in texts)
        return sorted(items, key=lambda item: item.id)
