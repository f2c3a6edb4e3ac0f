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
from didascalia.images.opening import open_image
from didascalia.images.perceptual_hash import SHAPE, file_hashes, image_hash, twins
from didascalia.pipeline.study import load_study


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
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
}


def found_again(originals, edit):
    """How many edited JPEG copies match their original and nothing else, both ways round."""
    copies = []
    for image in originals:
        edit(image).save(file := io.BytesIO(), "JPEG", quality=60)
        copies.append(Image.open(file).convert("RGB"))
    before, after = (np.stack([*map(image_hash, images)]) for images in (originals, copies))
    there, back = twins(before, after), twins(after, before)
    return sum(there.get(n) == back.get(n) == n for n in range(len(originals)))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_matches_its_original_alone(edit):
    assert found_again([picture(seed) for seed in range(20)], EDITS[edit]) == 20


def test_on_real_photographs(real_data):
    paths = sorted(real_data.glob("flickr8k/*/*.jpg"))[:1000]
    hashes = file_hashes(paths)
    assert not twins(hashes)
    originals = [open_image(path) for path in paths[:100]]
    assert min(found_again(originals, edit) for edit in EDITS.values()) >= 98


def test_blank_and_damaged_pictures_match_nothing():
    for colour in ("white", "black"):
        Image.new("RGB", (50, 50), colour).save(f"{colour}.png")
    Path("cut.png").touch()
    hashes = file_hashes([*Path().glob("*.png")])
    assert not twins(hashes, hashes)


def test_the_index_finds_what_comparing_every_pair_finds():
    random = np.random.default_rng(0)
    originals = random.normal(size=(3000, 1, SHAPE[1])).repeat(3, 1)
    noise = np.linspace(0.2, 0.7, 3000)[:, None, None] * random.normal(size=(3000, 1, SHAPE[1]))
    ours, theirs = (
        np.rint(127 * each / np.linalg.norm(each, axis=2, keepdims=True)).astype(np.int8)
        for each in (originals + noise, originals)
    )
    products = ours[:, 0].astype(float) @ theirs[:, 0].T
    (rows,) = np.nonzero(products.max(1) > 0.9 * 127**2)
    expected, found = dict(zip(rows, products.argmax(1)[rows], strict=True)), twins(ours, theirs)
    assert found.items() <= expected.items()
    assert len(found) >= 0.99 * len(expected) > 1000


@pytest.fixture
def doubled():
    """Forty photographs, five also at half size. A name starts with its photograph's number."""
    Path("photos").mkdir()
    for seed in range(40):
        picture(seed).save(f"photos/{seed}_large.jpg")
    for seed in range(5):
        picture(seed).reduce(2).save(f"photos/{seed}_small.jpg")
    names = sorted(path.name for path in Path("photos").iterdir())
    Path("c.csv").write_text("".join(f"{name},A grey cloud\n" for name in names))


def shown(splits):
    return {split: {c.image.split("_")[0] for c in captions} for split, captions in splits.items()}


def test_a_new_project_has_no_photograph_in_two_splits(doubled, didascalia, monkeypatch):
    said = didascalia("check", "c.csv", "--images", "photos")[1]
    assert "10 images have a near duplicate: 0_large.jpg and 0_small.jpg, " in said
    said = didascalia("init", "new", "--captions", "c.csv", "--images", "photos")[1]
    assert "are near duplicates" in said
    monkeypatch.chdir("new")
    photographs = shown(load_study()[1].source.load())
    assert all(photographs.values())
    assert sum(map(len, photographs.values())) == len(set.union(*photographs.values())) == 40


def test_copies_stay_out_of_other_splits_unless_the_study_says_identical(doubled):
    usual = Own(kind="own", captions="c.csv", images="photos")
    splits = usual.model_copy(update={"duplicates": "identical"}).load()
    assert sum(map(len, splits.values())) == 45
    assert usual.load()["test"] == splits["test"]
    assert sum(map(len, shown(splits).values())) > sum(map(len, shown(usual.load()).values())) == 40


def test_a_fixed_cameras_pictures_are_not_all_left_out(didascalia):
    Path("photos").mkdir()
    for seed in range(50):
        Image.blend(picture(999), picture(seed), 0.1).save(f"photos/{seed}.jpg")
    Path("c.csv").write_text("".join(f"{seed}.jpg,A grey cloud\n" for seed in range(50)))
    command = "init", "new", "--captions", "c.csv", "--images", "photos"
    status, _, error = didascalia(*command)
    assert (status, Path("new").exists()) == (1, False)
    assert "fixed camera, add `duplicates: identical`" in error
    assert didascalia(*command, "--duplicates", "identical")[0] == 0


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
    Path("out").mkdir()
    add_pairs(Path("out"), [Path()], Added(captions="new.csv", images="new"))
    assert [caption.text for caption in read_captions(Path("out"))] == ["Another grey cloud"]
