import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from didascalia.data.captions import read_captions
from didascalia.data.corpus.borrowing import add_pairs
from didascalia.data.corpus.parts import CorpusSettings, build_corpus
from didascalia.data.corpus.photographs import Inventory, check_photographs
from didascalia.data.sources import Own
from didascalia.data.sources.added import Added
from didascalia.pipeline.study import load_study
from didascalia.utils.images import open_image
from didascalia.utils.perceptual_hash import file_hashes, image_hash, matches


def picture(seed):
    """Coloured noise, with as much of each scale as a photograph has."""
    random = np.random.default_rng(seed)
    layers = [random.integers(0, 255, (side, side, 1), np.uint8) for side in (3, 6, 12, 24, 48)]
    grey = np.mean([Image.fromarray(layer[..., 0]).resize((160, 120)) for layer in layers], axis=0)
    return Image.fromarray((grey[..., None] * random.uniform(0.7, 1, 3)).astype(np.uint8))


def cropped(image, left, top, right, bottom):
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


EDITS = {
    "halved": lambda image: image.reduce(2),
    "squeezed": lambda image: image.resize((100, 200)),
    "cropped by 2% all round": lambda image: cropped(image, 0.02, 0.02, 0.02, 0.02),
    "cropped by 2% on two sides": lambda image: cropped(image, 0.02, 0.02, 0, 0),
    "cropped by 5% all round": lambda image: cropped(image, 0.05, 0.05, 0.05, 0.05),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "in grey": lambda image: image.convert("L"),
}


def found_again(originals, edit):
    """How many edited JPEG copies match their original and nothing else, both ways round."""
    copies = []
    for image in originals:
        edit(image).save(file := io.BytesIO(), "JPEG", quality=60)
        copies.append(Image.open(file).convert("RGB"))
    before, after = (np.stack([*map(image_hash, images)]) for images in (originals, copies))
    both = zip(matches(before, after), matches(after, before), strict=True)
    return sum(found == ([number], [number]) for number, found in enumerate(both))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_matches_its_original_alone(edit):
    assert found_again([picture(seed) for seed in range(20)], EDITS[edit]) == 20


def test_on_real_photographs(real_data):
    paths = sorted(real_data.glob("flickr8k/*/*.jpg"))[:1000]
    hashes = file_hashes(paths)
    assert [*matches(hashes, hashes)] == [[number] for number in range(1000)]
    originals = [open_image(path) for path in paths[:100]]
    assert min(found_again(originals, edit) for edit in EDITS.values()) >= 98


def test_blank_and_damaged_pictures_match_nothing():
    for colour in ("white", "black"):
        Image.new("RGB", (50, 50), colour).save(f"{colour}.png")
    Path("cut.png").touch()
    hashes = file_hashes([*Path().glob("*.png")])
    assert [*matches(hashes, hashes)] == [[], [], []]


@pytest.fixture
def doubled():
    """Forty photographs, each also at half its size. A name starts with its photograph's number."""
    Path("photos").mkdir()
    for seed in range(40):
        picture(seed).save(f"photos/{seed}_large.jpg")
        picture(seed).reduce(2).save(f"photos/{seed}_small.jpg")
    names = sorted(path.name for path in Path("photos").iterdir())
    Path("c.csv").write_text("".join(f"{name},A grey cloud\n" for name in names))


def shown(splits):
    return {split: {c.image.split("_")[0] for c in captions} for split, captions in splits.items()}


def test_a_new_project_has_no_photograph_in_two_splits(doubled, didascalia, monkeypatch):
    said = didascalia("check", "c.csv", "--images", "photos")[1]
    assert "80 images have a near duplicate: 0_large.jpg and 0_small.jpg, " in said
    said = didascalia("init", "new", "--captions", "c.csv", "--images", "photos")[1]
    assert "are near duplicates of dev or test images" in said
    monkeypatch.chdir("new")
    photographs = shown(load_study()[1].source.load())
    assert all(photographs.values())
    assert sum(map(len, photographs.values())) == len(set.union(*photographs.values())) == 40


def test_an_older_project_keeps_its_splits_and_is_warned(doubled):
    old = Own(kind="own", captions="c.csv", images="photos")
    splits = old.load()
    assert sum(map(len, splits.values())) == 80
    assert old.model_copy(update={"duplicates": "similar"}).load()["test"] == splits["test"]
    train, dev, test = shown(splits).values()
    leaking = len(train & (dev | test)) + len(dev & test)
    (note,) = old.duplicate_notes(old.read())
    assert note.startswith(f"{leaking} images are near duplicates")
    assert "scores are too high. To leave them out, add `duplicates: similar`" in note


def test_check_fails_a_file_that_puts_a_resized_copy_in_another_split(doubled, didascalia):
    rows = ["image,split,caption", "1_large.jpg,test,A cloud", "1_small.jpg,train,A cloud"]
    Path("c.csv").write_text("\n".join([*rows, "2_small.jpg,train,A cloud"]))
    status, said, _ = didascalia("check", "c.csv", "--images", "photos")
    assert status == 1
    assert "one photograph in two splits: 1_small.jpg (as 1_large.jpg). " in said


def test_a_cropped_test_photograph_is_not_added(doubled):
    source, settings = Own(kind="own", captions="c.csv", images="photos"), CorpusSettings()
    build_corpus(Path("corpus"), source, settings)
    Path("new").mkdir()
    check_photographs(Path(), Path("corpus/test"), source, settings, thumbnails=True)
    tested = Inventory.load(Path()).kept[0]
    EDITS["cropped by 2% all round"](open_image(Path("photos", tested))).save("new/cropped.jpg")
    picture(99).save("new/other.jpg")
    Path("new.csv").write_text("cropped.jpg,A grey cloud\nother.jpg,Another grey cloud\n")
    add_pairs(Path("out"), [Path()], Added(captions="new.csv", images="new"))
    assert [caption.text for caption in read_captions(Path("out"))] == ["Another grey cloud"]
