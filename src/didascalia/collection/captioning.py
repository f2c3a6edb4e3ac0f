"""A run of models over a collection, which `caption` and `review` share."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from didascalia.collection.entry import Entry
from didascalia.collection.locate import Located, Paths, locate
from didascalia.collection.record import Row
from didascalia.collection.sidecars import KINDS, Offer
from didascalia.collection.table import CaptionTable
from didascalia.data.readers.model import clean
from didascalia.data.readers.xmp import Neighbours
from didascalia.errors import DidascaliaError, describe_error
from didascalia.images.finding import scan_images
from didascalia.models.captioner import Captioner, RatedCaption, caption_batches
from didascalia.progress import Progress
from didascalia.storage.spreadsheets import CHECKED

# Of photographs like the training ones, one in twenty counts as unfamiliar.
MANY_UNFAMILIAR, FEWEST_UNFAMILIAR = 0.2, 3
# Control characters, bytes that are no text, and a space at either end, which reading trims.
UNFIT_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]|^\s|\s$")
WARNINGS = {  # each follows its count
    "unfamiliar": "of the {total:,} photographs are unlike those that this model learnt from, so "
    "expect wrong captions. Train on photographs like these.",
    "cut": "captions were cut short. Raise the recipe's `search.max_length`.",
    "blank": "captions are left blank: their confidence is under {least}.",
    "in doubt": "unchecked captions are kept: no record says that a model wrote them, so a person "
    "may have. Delete their rows to have them captioned again.",
}


def find_photographs(places: Sequence[Path]) -> list[Path]:
    """The files that are given, and the images in the folders that are."""
    paths = []
    for path in places:
        names, notes = scan_images(path) if path.is_dir() else ([""], [])
        for note in notes:
            print(f"note: {note}", file=sys.stderr)
        if not names:
            raise DidascaliaError(f"{path} holds no images. Name a folder of photographs.")
        paths += [path / name for name in names]
    return paths


class Captioning:
    """Captions photographs, and counts what the user should hear of."""

    def __init__(self, models: Sequence[Captioner], least: float = 0) -> None:
        """Captions with a confidence under `least` are left blank."""
        self.models, self.least = models, least
        self.languages = [model.language for model in self.models]
        self.codes = [language.lower() for language in self.languages]
        self.counts: Counter[str] = Counter()
        if least and (names := [model.name for model in models if not model.confidence]):
            problem = f"The model {names[0]} gives no confidence."
            raise DidascaliaError(f"{problem} Leave out --min-confidence.")

    def refuse_a_repeated_language(self) -> None:
        """Raise if two models would write to the same place."""
        if twice := [code for code, count in Counter(self.codes).items() if count > 1]:
            raise DidascaliaError(f"Two models caption in `{twice[0]}`. Give one of them.")

    def batches(self, paths: Sequence[Path]) -> Iterator[list[tuple[Path, list[Entry]]]]:
        """Batches of photographs with an entry from each model. A bad one is named and left out."""
        with Progress("photographs", len(paths)) as progress:
            waiting = iter(paths)
            for batch in caption_batches(self.models, paths):
                done = []
                for outcome, path in zip(batch, waiting, strict=False):
                    if isinstance(outcome, DidascaliaError):
                        self.fail(outcome)
                    elif not all(clean(rated.caption) for rated in outcome):
                        self.fail(DidascaliaError(f"{path}: the model gave no caption. Run again."))
                    else:
                        is_unfamiliar = any(rated.is_unfamiliar for rated in outcome)
                        self.counts.update(captioned=1, unfamiliar=is_unfamiliar)
                        done.append((path, [*map(self._entry, self.models, outcome)]))
                progress.clear()
                yield done
                progress.update(len(batch))

    def _entry(self, model: Captioner, rated: RatedCaption) -> Entry:
        is_unsure = (rated.confidence or 0) < self.least
        self.counts.update(cut=rated.is_cut, blank=is_unsure)
        text = "" if is_unsure else clean(rated.caption)
        unfamiliar = CHECKED if rated.is_unfamiliar else ""
        return Entry(text, rated.confidence, author=clean(model.name), unfamiliar=unfamiliar)

    def open_table(self, path: Path) -> CaptionTable:
        """The table that these models' captions go to."""
        self.refuse_a_repeated_language()
        return CaptionTable(path, self.languages)

    def fill(self, table: CaptionTable, paths: Sequence[Path], redo: bool = False) -> Located:
        """Caption what `table` lacks and, with `redo`, what nobody has touched. Gives the rows."""
        located = locate(table, self._named(table, paths))

        def is_due(row: Row, code: str) -> bool:
            return row.lacks(code) or (redo and row.is_machines(code))

        due = [path for path, row in located.items() if any(is_due(row, c) for c in self.codes)]
        # What these models have done already comes last, so that an interrupted --redo goes on.
        names = {clean(model.name) for model in self.models}
        due.sort(key=lambda path: any(e.author in names for e in located[path].entries.values()))
        self.counts["in doubt"] = redo and sum(
            not (is_due(row, code) or row.entries[code].is_persons)
            for row in located.values()
            for code in self.codes
        )
        for batch in self.batches(due):
            changes = []
            for path, entries in batch:
                row = located[path]
                self.counts["redone"] += not any(map(row.lacks, self.codes))
                changes += [
                    (row, c, e) for c, e in zip(self.codes, entries, strict=True) if is_due(row, c)
                ]
            table.put(changes, by_model=True)
        table.sync()
        return {path: row for path, row in located.items() if row.entries}

    def _named(self, table: CaptionTable, photographs: Sequence[Path]) -> dict[Path, str]:
        """Each photograph's name in the table, once."""
        paths, named = Paths(table.path), dict[str, tuple[Path, str]]()
        for photograph in photographs:
            if UNFIT_NAME.search(name := paths.name(photograph)):
                self.fail(DidascaliaError(f"No table can hold the name {name!r}. Rename it."))
            else:
                named.setdefault(paths.place(name), (photograph, name))
        return dict(named.values())

    def fill_sidecars(self, paths: Sequence[Path], kinds: Sequence[str]) -> None:
        """Without a table: caption the photographs whose sidecars lack a language."""
        self.refuse_a_repeated_language()
        neighbours, due = Neighbours(), dict[Path, list[str]]()
        for path, kind in product(paths, kinds):
            with self.going_on():
                if any(map(KINDS[kind](path, neighbours).lacks, self.codes)):
                    due.setdefault(path, []).append(kind)
        for batch in self.batches([*due]):
            for path, entries in batch:
                for kind in due[path]:
                    with self.going_on():
                        sidecar = KINDS[kind](path, neighbours)
                        for code, entry in zip(self.codes, entries, strict=True):
                            if entry.text and sidecar.lacks(code):
                                sidecar.put(Offer(code, entry.text))
                        sidecar.save()

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Report an error in the block, and carry on after it."""
        try:
            yield
        except (DidascaliaError, OSError) as error:
            self.fail(error)

    def fail(self, error: DidascaliaError | OSError) -> None:
        """Name a photograph's fault. The rest go on."""
        self.counts["failed"] += 1
        Progress.write(f"error: {describe_error(error)}", file=sys.stderr)

    def warn(self) -> None:
        """Say what is doubtful about the captions as a whole."""
        counts = self.counts.copy()
        if counts["unfamiliar"] < max(FEWEST_UNFAMILIAR, MANY_UNFAMILIAR * counts["captioned"]):
            del counts["unfamiliar"]
        for kind, warning in WARNINGS.items():
            if counts[kind]:
                text = warning.format(total=counts["captioned"], least=self.least)
                print(f"warning: {counts[kind]:,} {text}", file=sys.stderr)
