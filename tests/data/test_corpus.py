import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from didascalia import DidascaliaError
from didascalia.data.captions import numbered, read_captions, write_captions
from didascalia.data.corpus.existing import collect
from didascalia.data.corpus.parts import CorpusSettings, build_corpus, cut
from didascalia.data.corpus.photographs import Inventory, check_photographs
from didascalia.data.sources import Coco, Flickr8k, Multi30k, Own, mscoco_it
from didascalia.data.translation.overlay import corpus_statistics
from didascalia.net.fetch import fetch
from didascalia.storage.files import read_json
from support import mirrors

SMALL = CorpusSettings(shard_size=20)
captions = st.lists(st.integers(0, 40), min_size=1).map(
    lambda ns: numbered((f"{n}.jpg", "A dog") for n in ns)
)


def images(captions):
    return {caption.image for caption in captions}


@given(captions, captions, captions, st.integers(1, 9), st.integers(0, 3), st.randoms())
def test_shards_are_whole_disjoint_and_free_of_held_out_images(
    train, dev, test, size, seed, random
):
    settings = CorpusSettings(shard_size=size, seed=seed, test_images=3)
    parts = cut({"train": train, "dev": dev, "test": test}, settings)
    shards = [own for name, own in parts.items() if name.startswith("shard")]
    pairs = [caption for shard in shards for caption in shard]
    assert len(set(pairs)) == len(pairs) > len(parts["train"]) - size / 2
    assert all(len(shard) == size for shard in shards[:-1])
    assert not images(parts["train"]) & images(dev + test)
    random.shuffle(train)
    assert cut({"train": train, "dev": dev, "test": test}, settings) == parts


@pytest.fixture
def coco(host, monkeypatch, empty_cache, no_waiting):
    mirrors.small_mirror(host.root)
    for origin in ("coco", "mscoco-it", "karpathy"):
        monkeypatch.setenv(f"DIDASCALIA_MIRROR_{origin}", f"{host.address}/{origin}")
    return lambda **settings: Coco(kind="coco", checksums=mirrors.checksums(host.root), **settings)


def numbers(captions):
    return sorted(int(mscoco_it.image_id(image)) for image in images(captions))


def test_cocos_three_splits(coco, host):
    held_out = [
        {"cocoid": 101, "split": "val"},
        {"cocoid": 102, "split": "test"},
        {"cocoid": 103, "split": "restval"},
    ]
    mirrors.put_zip(
        host.root / "karpathy/caption_datasets.zip",
        {"dataset_coco.json": json.dumps({"images": held_out})},
    )
    expected = {
        "mscoco-it": ([*range(121, 131)], [*range(131, 141)]),
        "im2txt": ([135, 136], [137, 138, 139, 140]),
        "karpathy": ([101], [102]),
    }
    for split, (dev, test) in expected.items():
        splits = coco(split=split).load()
        assert (numbers(splits["dev"]), numbers(splits["test"])) == (dev, test)
        assert numbers(splits["train"]) == sorted({*range(2, 61), *range(101, 141)} - {*dev, *test})


def test_no_held_out_image_reaches_italian_training(coco):
    build_corpus(Path("corpus"), coco(), SMALL)
    collect(Path("it"), Path("corpus"), "mscoco-it", "it", coco().checksums)
    assert numbers(read_captions(Path("it/train"))) == [*range(2, 61), *range(101, 121)]
    assert [c.human for c in read_captions(Path("it/dev"))].count(True) == 15


def test_damaged_and_missing_images_are_listed_up_to_a_share(coco, host):
    build_corpus(Path("corpus"), coco(), SMALL)
    (host.root / "coco/val2014" / mirrors.coco_name("val2014", 131)).unlink()
    (host.root / "coco/val2014" / mirrors.coco_name("val2014", 132)).write_bytes(b"\xff\xd8\xff")
    with pytest.raises(DidascaliaError, match=r"2 of the 10 images of test.*max_dropped"):
        check_photographs(Path(), Path("corpus/test"), coco(), SMALL, False)
    check_photographs(Path(), Path("corpus/test"), coco(), CorpusSettings(max_dropped=0.2), False)
    assert [name[-7:] for name in Inventory.load(Path()).dropped] == ["131.jpg", "132.jpg"]


def test_a_failed_download_is_an_error_and_not_a_drop(coco, host):
    host.faults = [403]
    with pytest.raises(DidascaliaError, match="HTTP 403"):
        coco().photographs([mirrors.coco_name("val2014", 131)])


@pytest.mark.parametrize("zipped", [False, True])
def test_a_coco_folder_or_the_official_zips_serve(coco, host, monkeypatch, zipped):
    names = [mirrors.coco_name("val2014", 131), mirrors.coco_name("train2014", 7)]
    contents = [next(host.root.rglob(name)).read_bytes() for name in names]
    root = host.root / "coco"
    if zipped:
        root = Path("zips")
        for folder, name, content in zip(("val2014", "train2014"), names, contents, strict=True):
            mirrors.put_zip(root / f"{folder}.zip", {f"{folder}/{name}": content})
    monkeypatch.setenv("DIDASCALIA_MIRROR_coco", str(root))
    found = Coco(kind="coco", checksums=mirrors.checksums(root)).photographs(names)
    assert [path.read_bytes() for path in found] == contents
    assert not host.requests


def test_table_1_from_the_real_files(real_data, monkeypatch):
    monkeypatch.setenv("DIDASCALIA_MIRROR_MSCOCO_IT", str(real_data / "mscoco-it"))
    monkeypatch.setattr(
        mscoco_it, "CHECKSUMS", {n: mscoco_it.CHECKSUMS[n] for n in mirrors.HELD_OUT}
    )
    assert all(
        fetch(resource).parent == real_data / "mscoco-it"
        for resource in mscoco_it.files({}).values()
    )
    for split, captions in mscoco_it.load({}).items():
        write_captions(Path(split), captions)
    corpus_statistics(Path(), [], Path("dev"), Path("test"), [], "it")
    rows = [(row["images"], row["sentences"]) for row in read_json(Path("statistics.json"))]
    assert rows == [(308, 1541), (1696, 8486), (596, 2982), (3422, 17120)]


def test_flickr8k_from_its_archives_with_multi30k(host, monkeypatch, empty_cache):
    splits = {"train": ["1_a.jpg", "2_b.jpg"], "dev": ["3_c.jpg"], "test": ["4_d.jpg"]}
    names = [name for own in splits.values() for name in own]
    text = {f"Flickr_8k.{split}Images.txt": "\n".join(own) for split, own in splits.items()}
    text["Flickr8k.token.txt"] = "".join(
        f"{n}#{k}\tA dog {k} .\n" for n in [*names, "9_z.jpg.1"] for k in range(5)
    )
    mirrors.put_zip(host.root / "Flickr8k_text.zip", text)
    mirrors.put_zip(
        host.root / "Flickr8k_Dataset.zip", {f"Flicker8k_Dataset/{n}": n for n in names}
    )
    translations = [{"image": name, "en": "A dog.", "de": "Ein Hund."} for name in names[1:]]
    mirrors.multi30k_mirror(host.root, translations, [{"image": "4_d.jpg", "caption": "Hund"}] * 5)
    monkeypatch.setenv("DIDASCALIA_MIRROR_FLICKR8K", host.address)
    monkeypatch.setenv("DIDASCALIA_MIRROR_MULTI30K", host.address)
    source = Flickr8k(kind="flickr8k", checksums=mirrors.checksums(host.root))
    assert {split: len(own) for split, own in source.load().items()} == {
        "train": 10,
        "dev": 5,
        "test": 5,
    }
    assert source.photographs(["3_c.jpg"])[0].read_text() == "3_c.jpg"
    for split, own in Multi30k(kind="multi30k", checksums=source.checksums).load().items():
        write_captions(Path(split), own)
    collect(Path("de"), Path(), "multi30k", "de", {})
    collect(Path("described"), Path(), "multi30k-descriptions", "de", {})
    assert [(c.image, c.source, c.text) for c in read_captions(Path("de/train"))] == [
        ("2_b.jpg", "A dog.", "Ein Hund.")
    ]
    assert len(read_captions(Path("described/test"))) == 5


def test_a_new_photograph_moves_no_other_and_a_copy_leaks_nowhere(tmp_path):
    def splits(count):
        for number in range(count):
            Image.new("L", (4, 4), number % 90).save(f"{number}.png")
        Path("c.csv").write_text("".join(f"{number}.png,A grey thing\n" for number in range(count)))
        return {
            split: images(own)
            for split, own in Own(kind="own", captions="c.csv", images=".").load().items()
        }

    before, after, with_copies = splits(60), splits(90), splits(180)
    assert all(before[split] and before[split] <= after[split] for split in before)
    shades = [{int(name[:-4]) % 90 for name in own} for own in with_copies.values()]
    assert sum(map(len, shades)) == 90


def test_own_data_cannot_name_a_file_outside_its_folder(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "secret.jpg").touch()
    source = Own(kind="own", captions="c.csv", images="photos")
    assert not any(
        p.exists() for p in source.photographs(["../secret.jpg", str(tmp_path / "secret.jpg")])
    )
