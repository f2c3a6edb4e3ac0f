"""Crossmodal-3600, from a mirror on loopback."""

from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.data.sources.xm3600 import Crossmodal3600
from support.mirrors import xm3600

SET = Crossmodal3600(kind="xm3600")


@pytest.fixture(autouse=True)
def _mirror(host, monkeypatch, empty_cache):
    xm3600(host.root, {"a1": b"first", "b2": b"second"})
    monkeypatch.setenv("DIDASCALIA_MIRROR_XM3600", host.address)


def test_each_language_has_its_own_peoples_captions_of_the_same_photographs(empty_cache):
    captions = SET.in_language("de-AT").test_captions()
    assert [(c.image, c.text, c.human) for c in captions[::2]] == [
        (f"{key}.jpg", f"Ein graues Bild namens {key}.", True) for key in ("a1", "b2")
    ]
    first, second, missing = SET.photographs(["a1.jpg", "b2.jpg", "c3.jpg"])
    assert (first.read_bytes(), second.read_bytes(), missing.exists()) == (
        b"first",
        b"second",
        False,
    )
    assert [*empty_cache.rglob("a1.jpg")] == [first]
    assert not Path("../a1.jpg").exists()


@pytest.mark.parametrize(
    ("code", "has"), [("tl", True), ("pt-BR", True), ("zh-Hant", False), ("cy", False)]
)
def test_a_language_that_it_lacks_is_left_to_a_translator(code, has):
    assert (SET.in_language(code) is not None) == has


def test_a_cut_archive_and_a_missing_language_are_named(host):
    (host.root / "images.tgz").write_bytes((host.root / "images.tgz").read_bytes()[:60])
    with pytest.raises(DidascaliaError, match=r"images\.tgz is not a valid archive"):
        SET.photographs(["b2.jpg"])
    with pytest.raises(DidascaliaError, match="a line lacks 'it'"):
        SET.in_language("it").load()
