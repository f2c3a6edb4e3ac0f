import csv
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


def pair_up(english, italian, language="it", file="it"):
    Path("a.jpg").touch()
    Path("en").write_text(english)
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(italian)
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


def test_a_file_of_several_languages_gives_the_studys():
    both = "image,en,it\na.jpg,A goat on the wall,Una capra sul muro\n"
    assert pair_up(both, both) == {"A goat on the wall": "Una capra sul muro"}
    before = CaptionFile(file="it").fingerprint()
    Path("it").write_text(both.replace("sul muro", "nel prato"))
    assert CaptionFile(file="it").fingerprint() != before


def sourced(english, rows=(0, 1, 2)):
    lines = (f"a.jpg,#{n},{english[n]},{ITALIAN[n]}\n" for n in rows)
    return "image,caption_id,source,caption\n" + "".join(lines)


def test_an_edited_caption_does_not_keep_its_old_translation(caplog):
    edited = [ENGLISH[0], "A walrus.", ENGLISH[2]]
    with pytest.raises(DidascaliaError, match=r"lack 1 of the pairs.*\(a\.jpg#1\)"):
        pair_up(plain(edited, [0, 1, 2]), sourced(ENGLISH))
    assert "are not used (line 3)" in caplog.text
    assert ITALIAN[1] not in [caption.text for caption in read_captions(Path("found/train"))]


@pytest.mark.parametrize("file", ["it", "it/metadata.csv"])
def test_a_translation_follows_its_source_when_captions_change_places(file):
    found = pair_up(plain(ENGLISH, [2, 0, 1]), sourced(ENGLISH), file=file)
    assert found == dict(zip(ENGLISH, ITALIAN, strict=True))


def test_a_source_column_of_credits_is_not_taken_for_sentences():
    found = pair_up(plain(ENGLISH, [0, 1, 2]), sourced(["Flickr", "Flickr", "Own work"]))
    assert found == dict(zip(ENGLISH, ITALIAN, strict=True))


def test_a_change_to_the_source_column_changes_the_key():
    Path("it").write_text(sourced(ENGLISH))
    before = CaptionFile(file="it").fingerprint()
    Path("it").write_text(sourced(ENGLISH[::-1]))
    assert CaptionFile(file="it").fingerprint() != before


def test_translations_in_the_wrong_language_are_refused():
    english = plain([f"{text[:-1]} is standing in the garden." for text in ENGLISH], [0, 1, 2])
    with pytest.raises(DidascaliaError, match=r"Italian \(`it`\), but they are in English"):
        pair_up(english, english)


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("A man is sitting on a bench in the park.", "en tpi", "it sw zh nb"),
        ("Um homem está sentado num banco do parque.", "pt pt-BR gl mwl", "en es it"),
        ("Mwanamume ameketi kwenye benchi katika bustani.", "sw xyz", "ru ja en"),
        ("Ein Mann sitzt auf einer Bank und füttert die Tauben.", "de de-human gsw", "it en hi"),
        ("一个男人坐在公园的长椅上。", "zh zh-TW yue", "en ko"),
        ("Čovek sedi na klupi u parku i čita novine.", "sr hr bs", "el"),
        ("Человек сидит на скамейке в парке.", "ru sah uz-Cyrl", "en"),
    ],
)
def test_a_language_is_doubted_only_if_it_is_known_and_another_is_found(text, right, wrong):
    codes, texts = f"{right} {wrong}".split(), [f"{text} {n}" for n in range(40)]
    assert [code for code in codes if wrong_language(texts, code)] == wrong.split()


def test_no_code_is_doubted_for_captions_that_say_too_little():
    codes = filter(tag_is_valid, map("".join, product(ascii_lowercase, repeat=2)))
    texts = ["Roma", "Photo 12", "IMG_0042", "\x85"]
    assert not any(wrong_language(texts, code) for code in [*codes, "zh-HK", "ur-Aran"])


def test_real_captions_are_found_to_be_in_their_own_language(real_data):
    with (real_data / "multi30k/translations.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for start, language in product(range(0, 2000, 40), ("en", "de", "fr", "cs")):
        texts = [row[language] for row in rows[start : start + 40]]
        assert (wrong_language(texts, language), wrong_language(texts, "it")) == (None, language)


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
