"""A captions file together with its folder of images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from didascalia.cache.store import remembered_digests
from didascalia.data.duplicates import Duplicates, Prints
from didascalia.data.readers import read_pairs
from didascalia.data.readers.matching import follow_pictures, match_images
from didascalia.data.readers.model import Layout, Pair, Reading
from didascalia.errors import some
from didascalia.images.finding import scan_images

SPLITS = ("train", "dev", "test")  # a photograph that is in two belongs to the later


@dataclass
class Collection:
    """Captions whose image names have been matched to the files of a folder."""

    reading: Reading
    folder: Path
    files: list[str]  # every image in the folder
    pairs: list[Pair]  # under their files' names, where they have one

    @classmethod
    def read(
        cls, captions: Path, folder: Path, layout: Layout, language: str | None = None
    ) -> Self:
        """Read `captions`, and look for their images in `folder`."""
        reading = read_pairs(captions, layout, language)
        files, passed_over = scan_images(folder)
        reading.notes += passed_over
        if matched := follow_pictures(reading, folder, files):
            # Whatever has the name of a photograph that is gone is another photograph.
            if gone := reading.pictures.keys() - matched.keys():
                note = f"rows whose picture is not in {folder} are left out: {some(sorted(gone))}"
                reading.notes.append(f"{captions}: {note}")
            reading.pairs = [pair for pair in reading.pairs if pair.image not in gone]
        by_name = replace(reading, pairs=[p for p in reading.pairs if p.image not in matched])
        if not (matched := matched | match_images(by_name, files)):
            first = reading.pairs[0]
            problem = f"neither {first.image} nor any other image named there is in"
            hint = "Name the folder that holds them."
            raise reading.error(first.place, f"{problem} {folder.resolve()}. {hint}")
        pairs = [pair._replace(image=matched.get(pair.image, pair.image)) for pair in reading.pairs]
        return cls(reading, folder, files, pairs)

    def present(self) -> list[str]:
        """The captioned images that have a file."""
        return sorted({pair.image for pair in self.pairs}.intersection(self.files))

    def test_pairs(self) -> list[Pair]:
        """The pairs that the file marks as test, or else all of them."""
        return [pair for pair in self.pairs if pair.split == "test"] or self.pairs

    def copies(self) -> list[list[str]]:
        """Groups of captioned files with the same bytes."""
        names, groups = self.present(), defaultdict(list)
        digests = remembered_digests(self.folder / name for name in names)
        for name, digest in zip(names, digests, strict=True):
            groups[digest].append(name)
        return [group for group in groups.values() if len(group) > 1]

    def prints(self, names: Iterable[str]) -> Prints:
        """The fingerprints of the named images that have a file."""
        return Prints.of({n: self.folder / n for n in sorted({*names}.intersection(self.files))})

    def leaks(self, split_of: Mapping[str, str], duplicates: Duplicates) -> dict[str, str]:
        """Each training or dev image that has a twin in a later split, and that twin."""
        train, dev, test = ([n for n in split_of if split_of[n] == split] for split in SPLITS)
        found = self.prints(train).copies_in(self.prints(dev + test), duplicates)
        return found | self.prints(dev).copies_in(self.prints(test), duplicates)
