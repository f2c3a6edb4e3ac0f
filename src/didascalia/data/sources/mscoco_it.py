"""MSCOCO-it, the paper's Italian translation of COCO 2014, as published."""

from collections.abc import Mapping
from pathlib import Path

from didascalia.data.captions import Caption
from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.json_files import identifier, parse_json, read_coco
from didascalia.data.readers.model import clean
from didascalia.errors import DidascaliaError
from didascalia.net.fetch import fetch
from didascalia.net.resources import Resource

CHECKSUMS = {
    "trainingset_train2014": "git:a6cc1531cfc6f5a5fa594b9ca1facf72aa65cbfe",
    "trainingset_val2014": "git:d7d73b5fe1d63984ec141b6b517a90afa2f67984",
    "devset_unvalidated": "sha256:3150d4e9ae40ebe0ff4e8752d921ebb0aa4b0111e1a402b2ca43d760c4d38364",
    "devset_validated": "sha256:b1ae6ce06217b8fe6f7434d16d1c90bb1576b2119150ab7bb01838fcdf56ff9c",
    "testset_unvalidated": "sha256:3f149cb7f6aac79da092cc3e884d6632443692d959031b3ff84ac96c8bedadc6",  # noqa: E501
    "testset_validated": "sha256:2ddc16d7988a45bfea32acab03f2c0af310630bb254504e6e292407cf809a0b0",
}


def files(checksums: Mapping[str, str]) -> dict[str, Resource]:
    """The six published files, by their short names."""
    return {
        name: Resource("mscoco-it", f"captions_ita_{name}.json.gz", checksum).expecting(checksums)
        for name, checksum in CHECKSUMS.items()
    }


def read_annotations(path: Path) -> tuple[dict[str, str], list[tuple[str, str, str]]]:
    """A COCO captions file: names by image id, and (caption id, image id, text) in order."""
    coco = read_coco(path, parse_json(path, read_text(path)[0]))
    if unnumbered := [row.number for row in coco.annotations if not row.id]:
        raise DidascaliaError(f"{path}, entry {unnumbered[0]} of `annotations`: no `id`. Add it.")
    rows = ((row.id, row.image_id, clean(row.caption)) for row in coco.annotations)
    return dict(coco.images), [(key, image, text) for key, image, text in rows if text]


def load(checksums: Mapping[str, str]) -> dict[str, list[Caption]]:
    """The Italian captions by split. `Caption.image` is the image's COCO id."""
    splits: dict[str, list[Caption]] = {"train": [], "dev": [], "test": []}
    for name, resource in files(checksums).items():
        split = next(split for split in splits if name.startswith(split))
        _, rows = read_annotations(fetch(resource))
        splits[split] += [Caption(*row, human=name.endswith("_validated")) for row in rows]
    return splits


def image_id(name: str) -> str:
    """`42` for COCO_val2014_000000000042.jpg."""
    return identifier(name.rsplit(".", 1)[0].rsplit("_", 1)[-1])
