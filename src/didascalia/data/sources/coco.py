"""COCO 2014, fetching only the photographs that are asked for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import PositiveInt

from didascalia.cache.store import remembered_digests
from didascalia.data.captions import Caption
from didascalia.data.sources import mscoco_it
from didascalia.data.sources.base import Source, Splits, by_split, photograph_sizes
from didascalia.errors import DidascaliaError
from didascalia.net.fetch import plain_name, unpack
from didascalia.net.resources import Resource, find_local, local_mirror
from didascalia.progress import Progress
from didascalia.settings.machine import machine
from didascalia.storage.files import digest, read_json, write_bytes

ANNOTATIONS = Resource(
    "coco",
    "annotations/annotations_trainval2014.zip",
    "sha256:031296bbc80c45a1d1f76bf9a90ead27e94e99ec629208449507a4917a3bf009",
)
ZIP_CHECKSUMS = {
    "train2014": "sha256:ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775",
    "val2014": "sha256:fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0",
}
KARPATHY = Resource("karpathy", "caption_datasets.zip")
CAPTION_FILES = [f"captions_{folder}.json" for folder in ZIP_CHECKSUMS]
CONNECTIONS = 8


class Coco(Source):
    """COCO 2014, in one of three published splits."""

    kind: Literal["coco"]
    split: Literal["mscoco-it", "im2txt", "karpathy"] = "mscoco-it"
    # Train only on captions that MSCOCO-it has too, so that its Italian has the same pairs.
    only_translated: bool = True
    train_images: PositiveInt | None = None  # train on this many, each with all of its captions

    def credit(self) -> str:
        sample = f", {self.train_images:,} of its training images" if self.train_images else ""
        return f"COCO 2014 (Lin et al. 2014), {self.split} split{sample}"

    def training_pairs(self) -> int:
        if self.train_images:
            return 5 * self.train_images
        if self.split == "karpathy":
            return 561_000 if self.only_translated else 566_747
        return 581_286 if self.only_translated else 586_368

    def downloads(self) -> list[Resource]:
        """The captions, and MSCOCO-it where it decides the split or the pairs."""
        resources = [ANNOTATIONS.expecting(self.checksums)]
        if self._needs_italian():
            resources += mscoco_it.files(self.checksums).values()
        return resources

    def lock_name(self) -> str:
        """Karpathy's split has a file of its own."""
        return "coco karpathy" if self.split == "karpathy" else "coco"

    def fingerprint(self) -> Any:
        files = _unpacked_captions()
        karpathy = find_local("karpathy", "dataset_coco.json", KARPATHY.name)
        if karpathy and self.split == "karpathy":
            files.append(karpathy)
        sizes = [photograph_sizes(_unpacked_images(name), "COCO_*.jpg") for name in ZIP_CHECKSUMS]
        return remembered_digests(files), sizes

    def load(self) -> Splits:
        """The English captions, under COCO's annotation ids."""
        files = _unpacked_captions() or unpack(ANNOTATIONS.expecting(self.checksums), CAPTION_FILES)
        (train, train_rows), (val, val_rows) = map(mscoco_it.read_annotations, files)
        names = train | val
        italian = mscoco_it.load(self.checksums) if self._needs_italian() else {}
        held_out = self._held_out(list(val), italian)
        split_of = {name: held_out.get(image, "train") for image, name in names.items()}
        rows = train_rows + val_rows
        splits = by_split(
            (Caption(n, names.get(image, ""), text) for n, image, text in rows), split_of
        )
        if self.only_translated:
            known = {(c.id, c.image) for captions in italian.values() for c in captions}
            ids = {name: image for image, name in names.items()}
            shared = [c for c in splits["train"] if (c.id, ids[c.image]) in known]
            if len(shared) < len(splits["train"]) / 2:
                raise DidascaliaError(
                    f"Only {len(shared):,} of the {len(splits['train']):,} training captions in "
                    f"{files[0].parent} have their id in MSCOCO-it. Use COCO's official files, or "
                    "set `source.only_translated: false` and give Italian a translator."
                )
            splits["train"] = shared
        if self.train_images:
            images = {caption.image for caption in splits["train"]}
            sample = set(sorted(images, key=digest)[: self.train_images])
            splits["train"] = [caption for caption in splits["train"] if caption.image in sample]
        return splits

    def _needs_italian(self) -> bool:
        return self.only_translated or self.split == "mscoco-it"

    def _held_out(self, val: list[str], italian: Splits) -> dict[str, str]:
        """`dev` or `test` by image id."""
        if self.split == "mscoco-it":
            return {caption.image: split for split in ("dev", "test") for caption in italian[split]}
        if self.split == "im2txt":  # by position in val2014's captions file
            dev, test = int(0.85 * len(val)), int(0.90 * len(val))
            return dict.fromkeys(val[dev:test], "dev") | dict.fromkeys(val[test:], "test")
        file = find_local("karpathy", "dataset_coco.json")
        file = file or unpack(KARPATHY.expecting(self.checksums), ["dataset_coco.json"])[0]
        return {
            str(image["cocoid"]): "dev" if image["split"] == "val" else "test"
            for image in read_json(file)["images"]
            if image["split"] in ("val", "test")
        }

    def photographs(self, names: Sequence[str]) -> list[Path]:
        """From a local folder or zip, or else downloaded one by one."""
        paths: dict[str, Path] = {}
        for folder, checksum in ZIP_CHECKSUMS.items():
            wanted = [plain_name(n) for n in names if ("train2014" in n) == (folder == "train2014")]
            archive = Resource("coco", f"zips/{folder}.zip", checksum).expecting(self.checksums)
            if unpacked := _unpacked_images(folder):
                found = [unpacked / name for name in wanted]
            elif archive.local():
                found = unpack(archive, wanted)
            else:
                found = self._download(folder, wanted)
            paths.update(zip(wanted, found, strict=True))
        return [paths[name] for name in names]

    def _download(self, folder: str, names: list[str]) -> list[Path]:
        # Beside the annotations' checksum, so that a sample's images never pass for COCO's.
        identity = digest(ANNOTATIONS.expecting(self.checksums).checksum)[:16]
        cache = machine().cache / "coco" / identity
        paths = [cache / folder / name for name in names]
        missing = [path for path in paths if not path.exists()]
        if missing and (local := local_mirror("coco")):
            raise DidascaliaError(
                f"{local} stands in for coco but has neither {folder}/ nor {folder}.zip. "
                "Put one there, or remove the mirror to download the images."
            )
        address = Resource("coco", folder).address
        progress = Progress("images downloaded", len(missing))
        cache.mkdir(parents=True, exist_ok=True)
        # One job at a time, so that a cluster is as polite as a laptop.
        with FileLock(cache / ".lock"), ThreadPoolExecutor(CONNECTIONS) as pool:
            try:
                for _ in pool.map(lambda path: _get(f"{address}/{path.name}", path), missing):
                    progress.update()
            finally:
                pool.shutdown(cancel_futures=True)
        return paths


def _get(address: str, path: Path) -> None:
    from didascalia.net.http import NotFoundError, stream

    # An image that the server does not have is dropped later; any other failure is an error.
    with suppress(NotFoundError):
        write_bytes(path, b"".join(stream(address)))


def _unpacked_captions() -> list[Path]:
    found = [find_local("coco", f"annotations/{name}", name) for name in CAPTION_FILES]
    return [path for path in found if path] if all(found) else []


def _unpacked_images(folder: str) -> Path | None:
    return find_local("coco", folder, f"images/{folder}")
