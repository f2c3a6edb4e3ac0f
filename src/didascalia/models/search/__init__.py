"""What the searches of several kinds of model share."""

from typing import NamedTuple


class Hypothesis(NamedTuple):
    """A caption as token ids, without the start and end tokens."""

    words: list[int]
    score: float  # the logarithm of its probability
