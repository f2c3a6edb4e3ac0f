"""A server's reply is checked, and nothing goes anywhere but to the server."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import requests
from PIL import Image

from didascalia.cache.identity import identity
from didascalia.cache.store import Store
from didascalia.data.text.replies import plain_answer
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import named_translator
from didascalia.net import chat
from didascalia.net.http import private_session
from support.pages import free_port
from support.servers import ChatServer

CUT = {"message": {"content": "A dog runs and"}, "finish_reason": "length"}


@pytest.fixture
def server(empty_cache, no_waiting):
    with ChatServer(lambda _: "A dog runs.") as server:
        yield server


def ask(server):
    return chat.ChatServer(server.address).ask("What is it?")


def photographs(count):
    Path("photos").mkdir()
    for number in range(count):
        Image.new("RGB", (40, 40), (25 * number, 0, 0)).save(f"photos/{number}.png")
    return "photos"


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_no_proxy_sees_a_photograph_or_the_key(server, didascalia, monkeypatch, variable):
    monkeypatch.setenv("DIDASCALIA_API_KEY", "s3cret")
    monkeypatch.setenv("NETRC", "netrc")
    Path("netrc").write_text("default login me password other")
    with ChatServer(lambda _: "From the proxy.") as proxy:
        monkeypatch.setenv(variable, proxy.address)
        out = didascalia("caption", "--model", server.address, photographs(1))[1]
    assert (out, proxy.requests) == ("photos/0.png\tA dog runs.\n", [])
    assert server.requests[0][1] == "Bearer s3cret"


def test_only_encrypted_traffic_to_another_machine_may_use_a_proxy():
    direct = [
        "http://example.org",
        "https://localhost:8443",
        "https://[::1]/v1",
        "https://127.0.0.1",
    ]
    assert not any(private_session(address).trust_env for address in direct)
    assert private_session("https://localhost.example.org/v1").trust_env


@pytest.mark.parametrize(
    "reply",
    [
        "The user wants a caption.\nIt is a dog.</think>\n\nA dog runs.",
        "<think>Hm.</think><think>A cat?</think>A dog runs.",
        "[THINK]Hm.[/THINK]A dog runs.",
        [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "A dog runs."}],
    ],
)
def test_thoughts_are_no_part_of_a_reply(server, reply):
    server.faults = [{"message": {"content": reply}}]
    assert ask(server) == "A dog runs."


def test_a_reply_that_is_always_cut_is_neither_used_nor_cached(server):
    server.faults = [CUT] * 3
    assert (ask(server), ask(server)) == ("", "A dog runs.")


@pytest.mark.parametrize("can_stop_thinking", [True, False])
def test_a_model_that_thinks_past_400_tokens_still_answers(server, can_stop_thinking):
    def respond(body):
        if "reasoning_effort" in body and not can_stop_thinking:
            return 400, "invalid think value"
        is_enough = body.get("reasoning_effort") == "none" or body["max_tokens"] > 2000
        return "A dog runs." if is_enough else CUT | {"message": {"content": ""}}

    server.respond, client = respond, chat.ChatServer(server.address)
    assert client.ask("One") == "A dog runs."
    server.requests.clear()
    assert (client.ask("Two"), len(server.requests)) == ("A dog runs.", 1)


def test_openais_reasoning_models_get_the_options_that_they_take(server):
    def respond(body):
        if "max_tokens" in body:
            return 400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        if "temperature" in body:
            return 400, "'temperature' does not support 0 with this model."
        return "A dog runs."

    server.respond = respond
    assert ask(server) == "A dog runs."
    assert server.requests[-1][2]["max_completion_tokens"] == 400


@pytest.mark.parametrize(
    ("reply", "source", "answer"),
    [
        ("In a park,\na dog runs.", "", "In a park, a dog runs."),
        ("A dog runs on\nBrighton beach.\nAnything else?", "", "A dog runs on Brighton beach."),
        ("Sure:\n\n**Caption:** A dog\n\nI hope that helps.", "", "A dog"),
        ("Un cane corre.\nPiove.\nEcco.", "A dog runs. It rains.", "Un cane corre. Piove."),
        ("Un cane\n(Note: masculine)", "A dog", "Un cane"),
        ("«Un cane.»", "A dog.", "Un cane."),
        ("«Stop»", '"Stop"', "«Stop»"),
    ],
)
def test_the_answer_is_taken_whole_and_alone(reply, source, answer):
    assert plain_answer(reply, source) == answer


def test_one_refused_photograph_is_named_and_the_rest_go_on(server, didascalia):
    server.faults = ["A cat.", 400]
    status, out, error = didascalia("caption", "--model", server.address, photographs(3))
    assert (status, out) == (1, "photos/0.png\tA cat.\nphotos/2.png\tA dog runs.\n")
    assert "1.png: the model gave no caption" in error


def test_a_server_that_refuses_everything_stops_the_run(server, didascalia):
    server.respond = lambda _: (400, "this model takes no images")
    status, _, error = didascalia("caption", "--model", server.address, photographs(9))
    assert (status, len(server.requests)) == (1, 5)
    assert "error: The server" in error and "takes no images" in error


def translated(server, name=""):
    return Memory(named_translator(server.address + name), "en", "it").translate(["A dog."])[0]


@pytest.mark.parametrize(
    ("name", "change"),
    [("", {"models": ["other"]}), ("#llava:7b", {"about": {"created": 1_800_000_000}})],
)
def test_a_replaced_model_is_asked_again(server, name, change):
    server.faults = ["Un cane.", "A dog.", "Un cagnolino.", "A puppy."]
    for _ in range(2):
        assert (translated(server, name), ask(server)) == ("Un cane.", "A dog.")
    vars(server).update(change)
    assert (translated(server, name), ask(server)) == ("Un cagnolino.", "A puppy.")


def test_a_server_that_dates_each_listing_keeps_its_cache(server):
    for created in (1, 2):
        server.about = {"created": created, "owned_by": "vllm"}
        translated(server)
    assert len(server.requests) == 1


def test_translations_cached_without_their_model_go_to_the_first_that_asks(server):
    key = [identity(named_translator(server.address)), "en", "it"]
    Store.named("translations", key, 1).put({"A dog.": b"Un cane pagato."})
    assert translated(server) == "Un cane pagato."
    server.models, server.faults = ["other"], ["Un cane."]
    assert translated(server) == "Un cane."


@pytest.mark.slow
def test_llama_cpps_server(didascalia, empty_cache, monkeypatch):
    program, models = shutil.which("llama-server"), os.environ.get("DIDASCALIA_TEST_GGUF")
    if not (program and models):
        pytest.skip("needs llama-server, and model.gguf and mmproj.gguf in DIDASCALIA_TEST_GGUF")
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [program, "--model", f"{models}/model.gguf", "--mmproj", f"{models}/mmproj.gguf"]
    command += ["--port", str(port), "--no-jinja", "--chat-template", "smolvlm", "--offline"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not is_healthy(address):
                time.sleep(0.2)
            Image.new("RGB", (64, 64), "red").save("red.png")
            assert "red" in didascalia("caption", "--model", address, "red.png")[1][8:].lower()
            identity = chat.served_model(address)
            time.sleep(4)
            assert chat.served_model(f"{address}#any-name") == identity
            client = chat.ChatServer(address)
            assert client.complete("Too long. " * 20_000) == ""  # HTTP 400
            monkeypatch.setattr(chat, "WAYS", ({"max_tokens": 2},))
            assert chat.ChatServer(address).complete("Count from 1 to 20.") == ""  # cut
        finally:
            process.kill()


def is_healthy(address):
    try:
        return requests.get(f"{address}/health").ok
    except requests.ConnectionError:
        return False
