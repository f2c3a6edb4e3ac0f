"""How many of each system's captions are right, and whether two systems differ in that."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

from pydantic import BaseModel

from didascalia.evaluation.rightness import Rightness, Tally, sign_test
from didascalia.report.findings.calibration import Calibration
from didascalia.report.findings.entries import Inputs, ModelEntry, of_language

NAMES = {"human": "a person", "draft": "drafts"}  # a language has one of each


class RatedSystems(BaseModel):
    """The systems of one language that have ratings, on one test set."""

    language: str = ""
    test_set: str = ""
    tallies: dict[str, Tally]
    tests: list[tuple[str, str, int, int, float]]  # two systems, and their `sign_test`

    @classmethod
    def of(
        cls,
        systems: Mapping[str, Rightness],
        confidences: Mapping[str, Mapping[str, float | None]],
        **place: str,
    ) -> "RatedSystems":
        """`confidences` are by system and image."""
        tallies = {name: rated.tally(confidences.get(name, {})) for name, rated in systems.items()}
        tests = [(a, b, *sign_test(systems[a], systems[b])) for a, b in combinations(systems, 2)]
        return cls(tallies=tallies, tests=tests, **place)


class RatedPair(NamedTuple):
    """Two systems' counts, how many more the second has right, and the test of that."""

    first: Tally
    second: Tally
    gain: int
    p: float


def rated_pairs(ratings: Iterable[RatedSystems]) -> dict[tuple[str, str], RatedPair]:
    """Each two systems that are rated on the study's own split, by their names in either order."""
    pairs = {}
    for rated in (each for each in ratings if not each.test_set):
        for a, b, only_a, only_b, p in rated.tests:
            pairs[a, b] = RatedPair(rated.tallies[a], rated.tallies[b], only_b - only_a, p)
            pairs[b, a] = RatedPair(rated.tallies[b], rated.tallies[a], only_a - only_b, p)
    return pairs


def rated_systems(inputs: Inputs) -> Iterator[RatedSystems]:
    """Each language's rated systems, on the scored split and then on each other test set."""
    own = {model.name: model for model in inputs.models}
    test_sets = dict.fromkeys(model.test_set for model in inputs.models)
    for test_set, language in product(test_sets, inputs.languages):
        systems, confidences = {}, {}
        for entry in of_language([*inputs.models, *inputs.baselines], language, test_set):
            if rated := entry.rightness(inputs.split):
                name = NAMES.get(entry.system, entry.name.removesuffix(f"@{test_set}"))
                systems[name] = rated
                if isinstance(entry, ModelEntry) and entry.recipe.prior:
                    confidences[name] = Calibration(own[name]).values(entry)
        if systems:
            yield RatedSystems.of(systems, confidences, language=language, test_set=test_set)
