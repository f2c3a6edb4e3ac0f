import gzip
import json
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import pytest
from langcodes import tag_is_valid

from didascalia import DidascaliaError
from didascalia.data.captions import read_captions, write_captions
from didascalia.data.corpus.existing import CaptionFile, collect
from didascalia.data.sources import Flickr8k, Flickr8kCn, Own
from didascalia.data.text.language import wrong_language
from didascalia.data.translation.translate import look_up

ENGLISH, ITALIAN = ["A goat.", "A kite.", "A duck."], ["Una capra.", "Un aquilone.", "Un'anatra."]


def tokens(texts, rows, start=0):
    return "".join(f"a.jpg#{n + start}\t{texts[n]}\n" for n in rows)


def plain(texts, rows):
    return "image,caption\n" + "".join(f"a.jpg,{texts[n]}\n" for n in rows)


def column(texts, rows):
    return "image|comment_number|comment\n" + "".join(f"a.jpg|{n}|{texts[n]}\n" for n in rows)


def coco(texts, rows):
    annotations = [{"id": 70 + n, "image_id": 1, "caption": texts[n]} for n in rows]
    return json.dumps({"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": annotations})


def from_one(texts, rows):
    return tokens(texts, rows, 1)


def pair_up(english, italian, language="it"):
    Path("a.jpg").touch()
    Path("en").write_text(english)
    Path("it").write_text(italian)
    splits = Own(kind="own", captions="en", images=".").load()
    write_captions(Path("corpus/train"), [c for own in splits.values() for c in own][::-1])
    for split in ("dev", "test"):
        write_captions(Path("corpus", split), [])
    collect(Path("found"), Path("corpus"), CaptionFile(file="it"), language, {})
    look_up(Path("out"), Path("corpus/train"), Path("found"), language, "shard-001", True)
    return {caption.source: caption.text for caption in read_captions(Path("out"))}


@pytest.mark.parametrize(
    ("source", "source_rows", "target", "target_rows"),
    [
        (tokens, [0, 1, 2], tokens, [2, 0, 1]),
        (tokens, [2, 0], tokens, [0, 1, 2]),
        (from_one, [0, 1, 2], from_one, [2, 1, 0]),
        (plain, [0, 1, 2], from_one, [1, 0, 2]),
        (column, [0, 2], tokens, [0, 1, 2]),
        (coco, [2, 0], coco, [0, 1, 2]),
        (plain, [0, 1, 2], coco, [0, 1, 2]),
        (plain, [0, 0, 2], plain, [0, 0, 2]),
    ],
)
def test_each_translation_meets_its_own_caption(source, source_rows, target, target_rows):
    found = pair_up(source(ENGLISH, source_rows), target(ITALIAN, target_rows))
    assert found == {ENGLISH[n]: ITALIAN[n] for n in source_rows}


@pytest.mark.parametrize(
    ("write", "named"), [(tokens, "#1"), (column, "#1"), (from_one, "#2"), (coco, "#71")]
)
def test_a_missing_translation_is_named(write, named):
    with pytest.raises(DidascaliaError, match=rf"lack 1 of the pairs.*\(a\.jpg{named}\)"):
        pair_up(write(ENGLISH, [0, 1, 2]), write(ITALIAN, [0, 2]))


def test_without_numbers_a_missing_row_shifts_nothing():
    with pytest.raises(DidascaliaError, match="lack 3 of the pairs"):
        pair_up(plain(ENGLISH, [0, 1, 2]), plain(ITALIAN, [0, 2]))


def test_a_file_of_several_languages_gives_the_studys(caplog):
    both = "image,en,it\na.jpg,A goat on the wall,Una capra sul muro\n"
    assert pair_up(both, both) == {"A goat on the wall": "Una capra sul muro"}
    assert "look like" not in caplog.text
    before = CaptionFile(file="it").fingerprint()
    pair_up(both, both.replace(",it", ",1").replace("Una capra sul muro", "0"))
    assert "should hold `it` captions, but they look like English" in caplog.text
    assert CaptionFile(file="it").fingerprint() != before


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("A man is sitting on a bench in the park.", "en", "it sw zh"),
        ("Mwanamume ameketi kwenye benchi katika bustani.", "sw xyz", "ru ja"),
        ("Ein Mann sitzt auf einer Bank und füttert die Tauben.", "de de-human", "it en hi"),
        ("一个男人坐在公园的长椅上。", "zh zh-TW", "en ko"),
        ("Čovek sedi na klupi u parku i čita novine.", "sr hr", "el"),
    ],
)
def test_only_a_plainly_wrong_language_is_doubted(text, right, wrong):
    codes = f"{right} {wrong}".split()
    assert [code for code in codes if wrong_language([text] * 40, code)] == wrong.split()


def test_every_known_language_has_a_script():
    codes = filter(tag_is_valid, map("".join, product(ascii_lowercase, repeat=2)))
    doubts = {code: wrong_language(["ᚠᚢᚦ"], code) for code in [*codes, "zh-HK", "ur-Aran"]}
    assert [code for code in doubts if doubts[code] != "another script"] == ["sr"]
    assert wrong_language(["Бир ит чопмоқда"], "uz-Cyrl") is None


def test_flickr8k_cn_gives_five_captions_under_flickr8ks_ids(
    real_data, host, monkeypatch, empty_cache
):
    name = "flickr8kzhb.caption.txt"
    (host.root / name).write_bytes(
        gzip.decompress((real_data / f"flickr8k-cn/{name}.gz").read_bytes())
    )
    monkeypatch.setenv("DIDASCALIA_MIRROR_FLICKR8K_CN", host.address)
    monkeypatch.setenv("DIDASCALIA_MIRROR_FLICKR8K", str(real_data / "flickr8k"))
    chinese = Flickr8kCn(kind="flickr8k-cn-baidu").load()
    for split, english in Flickr8k(kind="flickr8k").load().items():
        assert {c.id for c in chinese[split]} == {c.id for c in english}
    assert not any(caption.human for caption in chinese["dev"])
