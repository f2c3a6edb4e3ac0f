"""A run of models over a collection, which `caption` and `review --model` share."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from didascalia.collection.table import CaptionTable, Entry
from didascalia.models.batches import AnyCaptioner, caption_batches
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.images import scan_images
from didascalia.utils.progress import Progress

# Of photographs like the training ones, one in twenty counts as unfamiliar.
MANY_UNFAMILIAR, FEWEST_UNFAMILIAR = 0.2, 3
# Control characters, bytes that are no text, and a space at either end, which reading trims.
UNFIT_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]|^\s|\s$")


def find_photographs(given: Sequence[Path]) -> list[Path]:
    """The files that are given, and the images in the folders that are."""
    paths = []
    for path in given:
        names, notes = scan_images(path) if path.is_dir() else ([""], [])
        for note in notes:
            print(f"note: {note}", file=sys.stderr)
        if not names:
            raise DidascaliaError(f"{path} holds no images. Name a folder of photographs.")
        paths += [path / name for name in names]
    return paths


class Captioning:
    """Captions photographs, and counts what the user should hear of."""

    def __init__(self, models: Sequence[AnyCaptioner], least: float = 0) -> None:
        """Captions with a confidence under `least` are left blank."""
        self.models, self.least = models, least
        self.languages = [model.language for model in self.models]
        self.counts: Counter[str] = Counter()
        for model in models:
            if least and not model.has_confidence:
                raise DidascaliaError(
                    f"The model {model.name} gives no confidence. Leave out --min-confidence."
                )

    def refuse_a_repeated_language(self) -> None:
        """Raise if two models would write to the same place."""
        if twice := [code for code, count in Counter(self.languages).items() if count > 1]:
            raise DidascaliaError(f"Two models caption in `{twice[0]}`. Give one of them.")

    def batches(self, paths: Sequence[Path]) -> Iterator[list[tuple[Path, list[Entry]]]]:
        """Batches of photographs with an entry from each model. A bad one is named and left out."""
        with Progress("photographs", len(paths)) as progress:
            for batch in caption_batches(self.models, paths):
                done = []
                for path, outcome in batch:
                    if isinstance(outcome, DidascaliaError):
                        self.fail(outcome)
                        continue
                    if not all(rated.caption for rated in outcome):
                        self.fail(DidascaliaError(f"{path}: the model gave no caption. Run again."))
                        continue
                    entries = [Entry(each.caption, each.confidence) for each in outcome]
                    unsure = [(entry.confidence or 0) < self.least for entry in entries]
                    self.counts.update(
                        captioned=1,
                        unfamiliar=any(each.is_unfamiliar for each in outcome),
                        cut=sum(each.is_cut for each in outcome),
                        blank=sum(unsure),
                    )
                    marked = zip(entries, unsure, strict=True)
                    done.append((path, [e._replace(text="") if u else e for e, u in marked]))
                progress.clear()
                yield done
                progress.update(len(batch))

    def fill(self, table: CaptionTable, paths: Sequence[Path]) -> dict[Path, str]:
        """Caption what `table` lacks, and return each photograph's name in it."""
        self.refuse_a_repeated_language()
        names = {}
        for path in paths:
            if UNFIT_NAME.search(name := table.name(path)):
                self.fail(DidascaliaError(f"No table can hold the name {name!r}. Rename it."))
            else:
                names[path] = name
        new = [p for p, n in names.items() if not all(table.get(n, c) for c in self.languages)]
        for batch in self.batches(new):
            table.put(
                (names[path], language, entry)
                for path, entries in batch
                for language, entry in zip(self.languages, entries, strict=True)
                if not table.get(names[path], language)
            )
        if table.pending:
            table.save()
        return names

    def fail(self, error: Exception) -> None:
        """Name a photograph's fault. The rest go on."""
        self.counts["failed"] += 1
        Progress.write(f"error: {error}", file=sys.stderr)

    def warn(self) -> None:
        """Say what is doubtful about the captions as a whole."""
        unfamiliar, total = self.counts["unfamiliar"], self.counts["captioned"]
        lines = []
        if unfamiliar >= max(FEWEST_UNFAMILIAR, MANY_UNFAMILIAR * total):
            lines.append(
                f"{unfamiliar:,} of the {total:,} photographs are unlike those that this model "
                "learnt from, so expect wrong captions. Train on photographs like these."
            )
        if cut := self.counts["cut"]:
            lines.append(
                f"{cut:,} captions were cut short. Raise the recipe's `search.max_length`."
            )
        if blank := self.counts["blank"]:
            lines.append(
                f"{blank:,} captions are left blank: their confidence is under {self.least}."
            )
        for line in lines:
            print(f"warning: {line}", file=sys.stderr)
