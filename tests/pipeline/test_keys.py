"""What of the user's files is in a key."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from didascalia.data.sources import Flickr8k, Own
from didascalia.data.translation.translators import HuggingFace
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.pipeline.keys import job_key
from support.projects import own_data


def key(settings):
    return job_key("rule", {}, {"settings": settings}, memo={})


def photograph(path, shade=0):
    Image.new("L", (4, 4), shade).save(path, "JPEG")


def test_own_files_count_by_their_bytes_and_not_their_place():
    Path("here").mkdir()
    here = Own(**own_data(Path("here/photos"), 3))
    shutil.copytree("here", "there")
    there = Own(**dict(here) | {"captions": "there/captions.csv", "images": "there/photos"})
    assert key(here) == key(there)
    photograph("there/photos/0.png")
    assert key(here) != key(there)


def test_files_that_the_captions_do_not_name_are_in_no_key():
    source = Own(**own_data(Path("photos"), 3))
    Path("photos/0.txt").write_text("A dog.")
    sidecars = Own(kind="own", captions="photos", images="photos")
    before = key(source), key(sidecars)
    photograph("photos/stray.jpg")
    Path("photos/notes.txt").write_text("Ask Anna.")
    assert (key(source), key(sidecars)) == before


def test_nor_are_they_in_a_mirror(monkeypatch):
    Path("mirror/Images").mkdir(parents=True)
    monkeypatch.setenv("DIDASCALIA_MIRROR_FLICKR8K", "mirror")
    before = key(Flickr8k(kind="flickr8k"))
    photograph("mirror/Images/stray.jpg")
    Path("mirror/Images/notes.txt").touch()
    assert key(Flickr8k(kind="flickr8k")) == before
    photograph("mirror/Images/1_a.jpg")
    assert key(Flickr8k(kind="flickr8k")) != before


@pytest.mark.parametrize("name", ["a.jfif", "linked/a.jpg"])
def test_every_photograph_that_the_captions_name_is_in_the_key(name):
    source = Own(**own_data(Path("photos"), 3))
    Path("elsewhere").mkdir()
    Path("photos/linked").symlink_to("../elsewhere")
    with source.captions.open("a") as file:
        file.write(f"{name},A dog.\n")
    photograph(f"photos/{name}")
    before = key(source)
    photograph(f"photos/{name}", shade=99)
    assert key(source) != before


@pytest.mark.parametrize(
    "settings",
    [
        lambda name: HuggingFace(kind="huggingface", model=name),
        lambda name: EncoderSettings(name=name),
    ],
)
def test_a_local_model_counts_whole_and_not_by_its_path(settings):
    Path("model").mkdir()
    Path("model/model.safetensors").write_text("weights")
    Path("model/tokenizer.json").write_text("one")
    shutil.copytree("model", "copy")
    assert key(settings("model")) == key(settings("copy"))
    Path("copy/tokenizer.json").write_text("two")
    assert key(settings("model")) != key(settings("copy"))
    assert key(settings("hub/one")) != key(settings("hub/two"))
