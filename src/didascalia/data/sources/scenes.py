"""A random scene of one or two shapes, drawn and described in English or Italian."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

from didascalia.errors import DidascaliaError

SIZE = 224
# English: (colour, Italian masculine, Italian feminine)
COLOURS = {
    "red": ("#d62828", "rosso", "rossa"),
    "green": ("#2a9d3f", "verde", "verde"),
    "blue": ("#1d4ed8", "blu", "blu"),
    "yellow": ("#f4d01f", "giallo", "gialla"),
    "purple": ("#9333ea", "viola", "viola"),
}
BACKGROUNDS = {"white": ("#f8f8f4", "bianco"), "black": ("#141414", "nero")}
# English: (Italian, whether it is feminine, the radii of its corners)
SHAPES = {
    "circle": ("cerchio", False, (0.9,) * 48),
    "square": ("quadrato", False, (1.1,) * 4),
    "triangle": ("triangolo", False, (1.1,) * 3),
    "star": ("stella", True, (1.15, 0.45) * 5),
}
# Parallel templates: the same draw picks a sentence and its translation.
ALONE = (
    ("{a} on a {ground} background.", "{a} su uno sfondo {ground}."),
    ("there is {a} on a {ground} background.", "c'è {a} su uno sfondo {ground}."),
    ("a {ground} picture with {a}.", "un quadro {ground} con {a}."),
    ("{a} is alone in the picture.", "nell'immagine c'è solo {a}."),
)
TOGETHER = (
    ("{a} and {b} on a {ground} background.", "{a} e {b} su uno sfondo {ground}."),
    ("{a} next to {b}.", "{a} accanto a {b}."),
    ("there is {a} near {b}.", "c'è {a} vicino a {b}."),
    ("a {ground} picture with {a} and {b}.", "un quadro {ground} con {a} e {b}."),
)


class Figure(NamedTuple):
    """One coloured shape in a scene."""

    shape: str
    colour: str
    radius: float
    x: float
    y: float

    def phrase(self, language: str) -> str:
        """Such as `a red star`."""
        if language == "en":
            return f"a {self.colour} {self.shape}"
        noun, feminine, _ = SHAPES[self.shape]
        return f"{'una' if feminine else 'un'} {noun} {COLOURS[self.colour][1 + feminine]}"

    def corners(self) -> list[tuple[float, float]]:
        """Its outline, in pixels."""
        radii = [self.radius * share for share in SHAPES[self.shape][2]]
        angles = [math.tau * (corner + 0.5) / len(radii) for corner in range(len(radii))]
        polar = zip(radii, angles, strict=True)
        return [(self.x + r * math.sin(a), self.y + r * math.cos(a)) for r, a in polar]


@dataclass(frozen=True)
class Scene:
    """One or two figures on a plain background."""

    name: str
    background: str
    figures: list[Figure]  # the larger first

    @classmethod
    def named(cls, name: str) -> "Scene":
        """The scene that this name always gives."""
        random = Random(name)

        def figure(radius: float, x: float, y: float) -> Figure:
            place = (SIZE * (share + random.uniform(-0.04, 0.04)) for share in (x, y))
            return Figure(random.choice([*SHAPES]), random.choice([*COLOURS]), radius, *place)

        if random.random() < 0.6:
            figures = [figure(random.uniform(45, 70), 0.5, 0.5)]
        else:
            large, small = random.choice([(0.36, 0.77), (0.64, 0.23)])
            figures = [figure(48, large, 0.5), figure(24, small, random.uniform(0.3, 0.7))]
        return cls(name, random.choice([*BACKGROUNDS]), figures)

    def draw(self) -> Image.Image:
        """Its picture."""
        image = Image.new("RGB", (SIZE, SIZE), BACKGROUNDS[self.background][0])
        for figure in self.figures:
            ImageDraw.Draw(image).polygon(figure.corners(), COLOURS[figure.colour][0])
        return image

    def caption(self, language: str, number: int) -> str:
        """One of its four descriptions."""
        if language not in ("en", "it"):
            raise DidascaliaError(
                f"The shapes are described in en and it, not in {language}. "
                "Give that language a machine `translator` in params.yaml."
            )
        templates = Random(self.name).sample(ALONE if len(self.figures) == 1 else TOGETHER, k=4)
        english, italian = templates[number]
        text = (english if language == "en" else italian).format(
            a=self.figures[0].phrase(language),
            b=self.figures[-1].phrase(language),
            ground=self.background if language == "en" else BACKGROUNDS[self.background][1],
        )
        return text[0].upper() + text[1:]
