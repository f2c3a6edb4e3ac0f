"""People's sentences teach the translator, and dev and test sentences never do."""

import json
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import torch
from safetensors.torch import load_file, save_file

from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translate import translate_again
from didascalia.data.translation.translators import named_translator
from didascalia.data.translation.translators.huggingface import HuggingFace
from didascalia.pipeline import adaptation
from didascalia.pipeline.adaptation import adapt_translator
from support.servers import ChatServer

ANIMALS = {f"animal{n}": f"bestia{n}" for n in range(40)}


@pytest.fixture
def server(empty_cache):
    """It knows no word, and says "bestia" only if its prompt has that."""

    def answer(prompt):
        word = prompt.split()[-1].rstrip(".")
        return (
            f"Una {word.replace('animal', 'bestia')}."
            if server.obeys == ("bestia" in prompt)
            else "Una cosa."
        )

    with ChatServer(answer) as server:
        server.obeys, server.translator = True, named_translator(f"{server.address}/v1#small")
        yield server


def adapt(translator, captions, scored=(), described=None):
    write_captions(Path("train"), captions)
    write_captions(Path("dev"), (Caption("x", "x", text) for text in scored))
    Inventory([c.image for c in captions if c.image != "copy"], {}, 0).save(Path("train"))
    (output := Path("out")).mkdir()
    folders = [Path("train")], [Path("train")], [Path("dev")]
    adapt_translator(output, *folders, translator, "en", "it", described)
    file = output / "translator_examples.json"
    return json.loads((output / "adaptation.json").read_text()), file.exists() and json.loads(
        file.read_text()
    )


def validated(words=ANIMALS):
    return [Caption(en, en, f"Una {it}.", True, f"An {en}.") for en, it in words.items()]


def test_only_peoples_training_sentences_teach_and_none_that_dev_or_test_has(server):
    others = [
        Caption("a", "a", "Non letta.", False, "Unread."),
        Caption("b", "copy", "Una copia.", True, "A copy of a test photograph."),
        Caption("c", "c", "Un cane.", True, "A dog  runs"),
        Caption("d", "d", "Frase di prova!", True, "Another sentence."),
    ]
    found, examples = adapt(
        server.translator, validated() + others, ["a dog runs.", "Frase di prova"]
    )
    assert (found["pairs"], found["held_out"], found["is_kept"], len(examples)) == (
        40,
        10,
        True,
        30,
    )
    prompts = "".join(body["messages"][0]["content"] for *_, body in server.requests)
    assert not any(text in prompts + str(examples) for c in others for text in (c.text, c.source))


@pytest.mark.parametrize(("obeys", "count"), [(False, 40), (True, 19)])
def test_an_adaptation_that_is_worse_or_has_too_few_pairs_is_not_kept(server, obeys, count):
    server.obeys = obeys
    found, examples = adapt(server.translator, validated()[:count])
    assert (found["is_kept"], examples) == (False, False)
    plain, adapted = (
        Memory(t, "en", "it") for t in (server.translator, server.translator.adapted(Path("out")))
    )
    assert plain.store.path == adapted.store.path  # so nothing is paid for twice


@pytest.mark.parametrize(
    ("scores", "share"), [([9, 9], 1), ([9, 8, 10], 0.5), ([9, 8, 8, 8], 0.25), ([9, 5, 6, 6], 0)]
)
def test_an_adapter_that_is_worse_is_weakened_and_then_dropped(monkeypatch, scores, share):
    stored = {"layer.up": torch.ones(2, 1), "layer.down": torch.ones(1, 2)}
    monkeypatch.setattr(HuggingFace, "adapt", lambda *given: save_file(stored, given[-1]))
    monkeypatch.setattr(adaptation, "_score", lambda *_: scores.pop(0))
    Path("model").mkdir()
    monkeypatch.setattr(
        adaptation,
        "Memory",
        MagicMock(side_effect=lambda t, *_: MagicMock(translator=t, languages=("en", "it"))),
    )
    found, _ = adapt(HuggingFace(kind="huggingface", model="model"), validated())
    file = Path("out/translator.safetensors")
    kept = load_file(file) if file.exists() else {name: 0 * w for name, w in stored.items()}
    assert (kept["layer.up"] @ kept["layer.down"]).unique().tolist() == [share]
    assert (found["is_kept"], scores) == (bool(share), [])


def test_a_native_caption_is_paired_with_the_description_that_it_is_most_like(server):
    native = [
        Caption(en, en, text)
        for en, it in ANIMALS.items()
        for text in ("Piove.", f"Una cosa, {it}.")
    ]
    write_captions(Path("said"), (Caption(en, en, f"An {en}.", False) for en in ANIMALS))
    server.answer = lambda prompt: f"Una cosa {prompt.split()[-1]}"
    _, examples = adapt(server.translator, native, described=Path("said"))
    assert len(examples) == 30
    assert all(text == f"Una cosa, {ANIMALS[en[3:-1]]}." for en, text in examples)


def test_a_server_sees_the_most_similar_pairs_and_validated_captions_stay(server):
    _, examples = adapt(server.translator, validated())
    rows = [
        Caption("a", "a", "Vecchia.", False, f"Look! {examples[0][0]}"),
        Caption("b", "b", "Mia.", True, "Mine."),
    ]
    write_captions(Path("shard"), rows)
    translate_again(Path("again"), Path("shard"), server.translator, "en", "it", Path("out"))
    assert [c.text for c in read_captions(Path("again"))] == [examples[0][1], "Mia."]
    shown = [
        line
        for line in server.requests[-1][2]["messages"][0]["content"].splitlines()
        if line[:1] == "="
    ]
    assert (len(shown), shown[-1]) == (20, f"= {examples[0][1]}")
