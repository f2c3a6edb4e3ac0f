"""Folders laid out like the real hosts, from made-up or from real data."""

import bz2
import csv
import gzip
import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

from didascalia.data.sources.scenes import Scene

HELD_OUT = ("devset_validated", "devset_unvalidated", "testset_validated", "testset_unvalidated")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content.encode() if isinstance(content, str) else content
    squeeze = {".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)
    path.write_bytes(squeeze(content))
    return path


def put_zip(path, members):
    with zipfile.ZipFile(put(path, b""), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def checksums(root):
    files = [*root.rglob("*.zip"), *root.rglob("*.json.gz")]
    return {path.name: f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}" for path in files}


def dump(pages):
    """A MediaWiki dump of (namespace, wiki text) pages."""
    body = "".join(
        f"<page><title>t</title><ns>{space}</ns><revision><text>{escape(text)}</text></revision></page>"
        for space, text in pages
    )
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{body}</mediawiki>'


def coco_name(folder, number):
    return f"COCO_{folder}_{number:012}.jpg"


def coco_file(folder, numbers, language, as_text=False):
    spelt = str if as_text else int
    return json.dumps(
        {
            "images": [{"id": n, "file_name": coco_name(folder, n)} for n in numbers],
            "annotations": [
                {
                    "id": spelt(10 * n + k),
                    "image_id": spelt(n),
                    "caption": Scene.named(str(n)).caption(language, k) + "\n",
                }
                for n in numbers
                for k in range(3)
            ],
        }
    )


def small_mirror(root):
    """COCO, MSCOCO-it and two Wikipedias: 60 + 20 training images, and 5 in each held-out file."""
    images = {"train2014": range(1, 61), "val2014": range(101, 141)}
    files = {f"annotations/captions_{f}.json": coco_file(f, own, "en") for f, own in images.items()}
    put_zip(root / "coco/annotations/annotations_trainval2014.zip", files)
    for folder, numbers in images.items():
        (root / "coco" / folder).mkdir()
        for number in numbers:
            Scene.named(str(number)).draw().save(root / "coco" / folder / coco_name(folder, number))
    # As in the real files, an image of COCO is absent; and a held-out one is repeated, as a trap.
    italian = {"trainingset_train2014": range(2, 61), "trainingset_val2014": range(101, 122)}
    italian |= {name: range(121 + 5 * n, 126 + 5 * n) for n, name in enumerate(HELD_OUT)}
    for name, numbers in italian.items():
        folder = "train2014" if "train2014" in name else "val2014"
        content = coco_file(folder, numbers, "it", as_text=name.endswith("_validated"))
        put(root / f"mscoco-it/captions_ita_{name}.json.gz", content)
    for code in ("en", "it"):
        pages = [(0, Scene.named(f"page {n}").caption(code, 0)) for n in range(400)]
        put(
            root / f"wikipedia/{code}wiki/latest/{code}wiki-latest-pages-articles.xml.bz2",
            dump(pages),
        )


def multi30k_mirror(root, translations, descriptions):
    """Rows with image, en, de...; and rows with image and caption. All go in Multi30k's `train`."""
    by_image = {}
    for row in descriptions:
        by_image.setdefault(row["image"], []).append(row["caption"])

    def write(path, split, lines):
        put(
            root / path,
            "".join(f"{' '.join(line.split())}\n" for line in lines if split == "train"),
        )

    def number(image):
        return f"{Path(image).stem.split('_')[0]}.jpg"

    for split in ("train", "val", "test_2016_flickr"):
        write(
            f"task1/image_splits/{split}.txt", split, [number(row["image"]) for row in translations]
        )
        for code in translations[0].keys() - {"image"}:
            write(f"task1/raw/{split}.{code}.gz", split, [row[code] for row in translations])
    for split in ("train", "val", "test_2016"):
        write(f"task2/image_splits/{split}_images.txt", split, map(number, by_image))
        for n in range(5):
            write(
                f"task2/raw/{split}.{n + 1}.de.gz", split, [texts[n] for texts in by_image.values()]
            )


def xm3600(root, pictures):
    """Crossmodal-3600's two archives, with captions in two of its languages."""
    texts = {"en": "A grey picture called {}.", "de": "Ein graues Bild namens {}."}
    rows = (
        {"image/key": key, "image/locale": "de"}
        | {code: {"caption": [text.format(key), text.format("so")]} for code, text in texts.items()}
        for key in pictures
    )
    with zipfile.ZipFile(put(root / "captions.zip", b""), "w") as archive:
        archive.writestr(zipfile.ZipInfo("captions.jsonl"), "\n".join(map(json.dumps, rows)))
    with tarfile.open(root / "images.tgz", "w:gz") as archive:
        for key, content in pictures.items():
            (entry := tarfile.TarInfo(f"../{key}.jpg")).size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def flickr8k(root, train, held_out):
    """Flickr8k unpacked, with drawn scenes and five captions of each."""
    sizes = {"train": train, "dev": held_out, "test": held_out}
    splits = {split: [f"{n}_{split}.jpg" for n in range(size)] for split, size in sizes.items()}
    (root / "Images").mkdir(parents=True)
    lines = []
    for split, names in splits.items():
        put(root / f"Flickr_8k.{split}Images.txt", "\n".join(names))
        for name in names:
            scene = Scene.named(name)
            scene.draw().save(root / "Images" / name)
            lines += [f"{name}#{n}\t{scene.caption('en', n % 4)}\n" for n in range(5)]
    put(root / "Flickr8k.token.txt", "".join(lines))
