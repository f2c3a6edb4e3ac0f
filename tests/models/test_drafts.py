"""Captions without training: by a model on this machine, and by one on the user's server."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image

from didascalia import Captioner
from didascalia.data.readers import read_pairs
from didascalia.data.text.replies import first_sentence
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import named_translator
from didascalia.models.encoders.settings import SIGLIP_ENCODER
from didascalia.net import chat
from support.models import tiny_siglip
from support.servers import ChatServer
from support.vlms import tiny_vlm


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        (" a dog. It is brown.", "A dog."),
        (" a sign that says 3.5 km", "A sign that says 3.5 km."),
        (" a table with cups, plates,\nforks, kni", "A table with cups, plates, forks."),
        (" St. Peter's Basilica at night. It is lit.", "St. Peter's Basilica at night."),
        (" a U.S. Air Force jet near Mt. Fuji. Snow", "A U.S. Air Force jet near Mt. Fuji."),
        (" John F. Kennedy at approx. noon.", "John F. Kennedy at approx. noon."),
        (" a sign for Main St. The sky is blue.", "A sign for Main St."),
        (' a sign that says "Stop." It is red.', 'A sign that says "Stop".'),
        (" 1,000 sheep", "1,000 sheep."),
        (" ...", ""),
    ],
)
def test_a_draft_is_one_sentence(answer, caption):
    assert first_sentence(answer) == caption


@pytest.fixture
def photograph(empty_cache):
    exif = Image.Exif()
    exif[0x013B] = "A photographer's name"
    Image.new("RGB", (64, 64), "red").save("plain.jpg", exif=exif, comment="A private note")
    return "plain.jpg"


@pytest.mark.slow
def test_with_no_model_smolvlm_drafts_in_a_form_that_init_reads(
    didascalia, photograph, monkeypatch
):
    monkeypatch.setattr(
        "didascalia.models.captioner.DEFAULT_MODEL", "HuggingFaceTB/SmolVLM-256M-Instruct"
    )
    status, out, _ = didascalia("caption", photograph)
    Path("drafts.tsv").write_text(out)
    (pair,) = read_pairs(Path("drafts.tsv")).pairs
    assert (status, pair.image) == (0, photograph)
    assert "red" in pair.text.lower()


@pytest.mark.parametrize(("family", "is_judged"), [("idefics3", True), ("llava", False)])
def test_only_smolvlms_family_gets_the_judges_and_a_confidence(
    photograph, monkeypatch, family, is_judged
):
    monkeypatch.setitem(SIGLIP_ENCODER, "name", tiny_siglip(Path("siglip")))
    (rated,) = Captioner.load(tiny_vlm("vlm", family)).caption_with_confidence([photograph])
    assert (rated.confidence is not None, rated.is_unfamiliar) == (is_judged, False)


def test_a_model_that_cannot_be_prompted_gets_a_message(didascalia, photograph):
    status, _, err = didascalia("caption", "--model", tiny_vlm("mute", template=None), photograph)
    assert status == 1
    assert "mute cannot be asked" in err


@pytest.fixture
def server(empty_cache, no_waiting):
    with ChatServer() as server:
        server.model = f"{server.address}/v1#llava:7b"
        yield server


def test_a_server_captions_and_translates_and_is_asked_once(
    didascalia, server, photograph, monkeypatch, no_waiting, empty_cache
):
    monkeypatch.setenv("DIDASCALIA_API_KEY", "s3cret")
    server.faults = [
        429,
        'Here it is:\n\n**"A red wall"**\nAnything else?',
        "“Uma parede vermelha.”",
    ]
    command = ["caption", "--model", server.address, "--language", "pt-BR", photograph]
    for _ in range(2):
        status, out, _ = didascalia(*command, "--translator", server.model)
        assert (status, out) == (0, "plain.jpg\tUma parede vermelha.\n")
    assert no_waiting == [7]
    _, captioning, translating = server.requests
    assert captioning[:2] == ("/v1/chat/completions", "Bearer s3cret")
    assert captioning[2]["model"] == "llava:7b"
    address = captioning[2]["messages"][0]["content"][0]["image_url"]["url"]
    sent = base64.b64decode(address.removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(sent)).getpixel((5, 5))[0] > 250
    assert b"photographer" not in sent
    assert b"private" not in sent
    prompt = translating[2]["messages"][0]["content"]
    assert "from English into Portuguese, Brazil" in prompt
    assert prompt.endswith("\nA red wall.")
    assert not any(b"s3cret" in f.read_bytes() for f in empty_cache.rglob("*") if f.is_file())


@pytest.mark.parametrize("empty", ["", None, "<think>Let me see"])
def test_an_empty_reply_is_named_and_asked_for_again(didascalia, server, photograph, empty):
    server.faults = [empty, "A red wall."]
    status, out, err = didascalia("caption", "--model", server.model, photograph)
    assert (status, out) == (1, "")
    assert "plain.jpg: the model gave no caption" in err
    assert didascalia("caption", "--model", server.model, photograph)[1].endswith("A red wall.\n")


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([401], "Set DIDASCALIA_API_KEY"),
        ([404], "HTTP 404 (no: Bearer …)"),
        ([307], "HTTP 307"),
        ([429] * 7, "run the same command again"),
        ([0.5, 0.5], "gave no answer in 0.1 s"),
    ],
)
def test_a_refusal_gets_one_message_without_the_key(
    didascalia, server, photograph, monkeypatch, faults, message
):
    monkeypatch.setenv("DIDASCALIA_API_KEY", "s3cret")
    monkeypatch.setattr(chat, "TIMEOUT", (5, 0.1 if 0.5 in faults else 5))
    server.faults = [*faults]
    status, _, err = didascalia("caption", "--model", server.model, photograph)
    assert status == 1
    assert message in err
    assert "s3cret" not in err
    assert {path for path, _, _ in server.requests} == {"/v1/chat/completions"}


def test_a_doubtful_address_is_refused_before_anything_is_sent(didascalia, server, photograph):
    server.models = ["one", "two"]
    assert "lists one, two" in didascalia("caption", "--model", server.address, photograph)[2]
    with_password = server.model.replace("//", "//me:s3cret@")
    err = didascalia("caption", "--model", with_password, photograph)[2]
    assert "may hold no password" in err
    assert "s3cret" not in err
    assert not server.requests


def test_two_models_on_one_server_do_not_share_translations(server):
    server.faults = ["Un cane.", "Un cagnolino."]
    translators = [named_translator(f"{server.address}#{name}") for name in "aba"]
    texts = [Memory(translator, "en", "it").translate(["A dog."])[0] for translator in translators]
    assert texts == ["Un cane.", "Un cagnolino.", "Un cane."]
