"""One cap on what a whole run sends to a paid translator, however many jobs share the work."""

from collections import Counter
from pathlib import Path

from filelock import FileLock

from didascalia.data.translation.translators.base import Translator
from didascalia.errors import DidascaliaError
from didascalia.storage.files import read_json, write_json


class Budget:
    """The characters that each kind of translator has been sent."""

    ledger: Path | None = None  # where a run's jobs keep them. A command keeps its own in memory.

    def __init__(self) -> None:
        self.spent: Counter[str] = Counter()

    def spend(self, translator: Translator, characters: int) -> None:
        """Count these characters, or raise if they would pass the cap."""
        if translator.character_limit() is None:
            return None
        if not self.ledger:
            return self._add(translator, characters)
        with FileLock(f"{self.ledger}.lock"):
            self.spent = Counter(read_json(self.ledger) if self.ledger.exists() else {})
            self._add(translator, characters)
            return write_json(self.ledger, self.spent)

    def _add(self, translator: Translator, characters: int) -> None:
        check_limit(translator, self.spent[translator.kind] + characters)
        self.spent[translator.kind] += characters


def check_limit(translator: Translator, characters: int) -> None:
    """Raise if one run may not send the translator so many characters."""
    if (limit := translator.character_limit()) is not None and characters > limit:
        raise DidascaliaError(
            f"This run would send {characters:,} characters to {translator.kind}, which is more "
            f"than its cap of {limit:,}. What is translated is kept. To allow more, raise "
            "`max_characters` of each such translator under `languages` in params.yaml."
        )


BUDGET = Budget()
