"""Each kind of plug-in, through the stages that a study runs."""

import csv
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pydantic import TypeAdapter
from safetensors.numpy import save_file

from didascalia import Captioner, DidascaliaError
from didascalia.cache.identity import identity
from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.corpus.existing import CaptionFile, collect
from didascalia.data.corpus.parts import CorpusSettings, build_corpus
from didascalia.data.corpus.photographs import check_photographs
from didascalia.data.sources import AnySource
from didascalia.data.text.vocabulary import END, START, Vocabulary
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translate import look_up
from didascalia.data.translation.translators import AnyTranslator
from didascalia.evaluation.bootstrap import intervals, paired_test
from didascalia.evaluation.evaluate import evaluate
from didascalia.evaluation.metrics import Metrics
from didascalia.evaluation.systems import score_system
from didascalia.models.cells import decode_cell, train_cell
from didascalia.models.encoders.extract import extract, read_features
from didascalia.models.encoders.features import encoder_weights, load_features
from didascalia.models.encoders.settings import FeatureFile
from didascalia.models.folder import CAPTIONER, Description
from didascalia.models.kinds import recipe_from
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.decoders.base import Decoder
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.settings import AnyDecoder
from didascalia.pipeline.study import load_study
from didascalia.storage.files import read_json, read_jsonl, write_json
from support.mirrors import put
from support.models import SHAPE, random_model
from support.projects import changed, write_params

COLOURS = ["red", "green", "blue", "white"]
SENTENCES = [f"A {colour} wall." for colour in sorted(COLOURS)]
ENCODER = {"kind": "manual:Colours", "side": 2}


def typed(kind, given):
    return TypeAdapter(kind).validate_python(given)


@pytest.fixture
def source():
    """Four coloured walls in each split, from the manual's source, cut and checked."""
    for split in ("train", "dev", "test"):
        for colour in COLOURS:
            file = put(Path(f"walls/{split}/{colour}.txt"), f"A {colour} wall.")
            Image.new("RGB", (8, 8), colour).save(file.with_suffix(".png"))
    source = typed(AnySource, {"kind": "manual:Folders", "root": "walls"})
    build_corpus(Path(), source, CorpusSettings())
    for part in map(Path, ("shard-001", "dev", "test")):
        check_photographs(part, part, source, CorpusSettings(), thumbnails=False)
    return source


@pytest.mark.parametrize(
    "section",
    [
        {"decoder": {"kind": "transformer:Transformer", "width": 32, "dropout": 0}},
        {"decoder": {"kind": "manual:Gru", "width": 32}},
        {"model": {"kind": "retrieval:Retrieval", "neighbours": 1}},
    ],
)
def test_a_model_learns_the_colours_and_opens_only_if_asked(source, section, didascalia):
    training = (
        {"training": {"min_updates": 60, "learning_rate": 0.02}} if "decoder" in section else {}
    )
    recipe = recipe_from({"base": "frugal", "encoder": ENCODER} | training | section)
    parts = shard, dev, test = [*map(Path, ("shard-001", "dev", "test"))]
    for part in parts:
        extract(part, part, source, recipe.encoder)
    Vocabulary.count(SENTENCES, "en", 1).save(model := Path("trained"))
    train_cell(model, recipe, "en", 1, [shard], [shard], dev, dev, [source], vocabulary=model)
    decode_cell(model, recipe, [test], [source], [test], model, [shard], [shard])
    assert [caption.text for caption in read_captions(model)] == SENTENCES

    Description(cell={"language": "en"}, encoder_weights=encoder_weights(parts)).save(model, recipe)
    assert Captioner.load(model, allow_plugins=True).caption("walls/dev/red.png") == ["A red wall."]
    command = "caption", "--model", model, "walls/dev/blue.png"
    assert didascalia(*command, "--allow-plugins")[1].endswith("\tA blue wall.\n")
    status, _, error = didascalia(*command)
    assert status == 1 and "--allow-plugins" in error


@pytest.mark.parametrize(
    ("file", "section"),
    [("decoder.json", "decoder"), *((CAPTIONER, s) for s in ("encoder", "model", "translator"))],
)
def test_opening_a_folder_imports_nothing_that_it_names(file, section):
    folder = Path(shutil.copytree(Path(__file__).parents[1] / "formats/2/models/en", "model"))
    put(Path("theirs.py"), "open('ran', 'w')\n")
    write_json(folder / file, read_json(folder / file) | {section: {"kind": "theirs:Part"}})
    with pytest.raises(DidascaliaError, match=rf"{file}: {section}: `theirs:Part` is a plug-in"):
        Captioner.load(folder)
    assert "theirs" not in sys.modules and not Path("ran").exists()


def test_the_transformer_is_short_and_its_steps_equal_its_forward(monkeypatch):
    assert len(Path("transformer.py").read_text().splitlines()) < 100
    settings = typed(AnyDecoder, {"kind": "transformer:Transformer", "width": 64})
    decoder = Network.new(settings, random_model("attentive").vocabulary, SHAPE).decoder.eval()
    features = torch.randn(5, *SHAPE)
    quick = BeamSearch(decoder, 3, 8, keep=2)(features)
    for image, hypotheses in zip(features, quick, strict=True):
        for words, score in hypotheses:
            tokens = torch.tensor([START, *words, END][:9])
            log_probs = decoder(image[None], tokens[None, :-1])[0].log_softmax(-1)
            assert log_probs.gather(1, tokens[1:, None]).sum().item() == pytest.approx(
                score, abs=1e-3
            )
    for name in ("begin", "step"):
        monkeypatch.setattr(type(decoder), name, getattr(Decoder, name))
    plain = BeamSearch(decoder, 3, 8, keep=2)(features)
    assert [[h.words for h in found] for found in plain] == [[h.words for h in f] for f in quick]


def test_a_sources_key_follows_the_files_in_its_folder(source):
    before = identity(source)
    put(Path("walls/train/red.txt"), "A crimson wall.")
    assert identity(source) != before


def test_a_metric_gets_raw_text_and_photographs(source):
    put(
        Path("redness.py"),
        "from PIL import Image\nfrom didascalia import Metric\nclass Redness(Metric):\n"
        "    def score(self, samples):\n"
        "        assert samples[0][:2] == ('A Wall!', ['A blue wall.'])\n"
        "        return [Image.open(s.photograph).getpixel((0, 0))[0] for s in samples]\n",
    )
    said = [Caption(c.id, c.image, "A Wall!") for c in read_captions(Path("test"))]
    write_captions(Path("said"), said)
    metrics = typed(Metrics, ["redness:Redness"])
    score_system(
        Path("out"), Path("said"), [Path("test")], ["test"], [], "en", False, metrics, source
    )
    scores, images = (
        read_json(Path("out/test/scores.json")),
        read_jsonl(Path("out/test/images.jsonl")),
    )
    assert [row["metrics"]["Redness"] for row in images] == [0, 0, 255, 255]
    assert scores["Redness"] == 127.5 and "cider" in scores and "chrf" not in scores


def test_a_metric_gets_an_interval_and_a_paired_test():
    references = {
        f"{n:03}": ["A brown horse runs.", "The brown horse.", "Grass."] for n in range(400)
    }
    metrics = typed(Metrics, ["recall:Recall"])
    half, alternating = (
        evaluate(references, {i: texts[int(i) % 2] for i in references}, "en", False, metrics)
        for texts in (["A horse."] * 2, ["Brown horse!", "Grass runs."])
    )
    assert half.scores["Recall"] == alternating.scores["Recall"] == 50
    # 400 values of 0 or 100 have a standard error of 2.5.
    found = intervals([alternating.statistics], extra=["Recall"])["Recall"]
    assert found == pytest.approx((50 - 1.96 * 2.5, 50 + 1.96 * 2.5), abs=0.8)
    gap = paired_test([half.statistics], [alternating.statistics], extra=["Recall"])["Recall"]
    assert gap.value == 0 and gap.p > 0.8 and gap.low == pytest.approx(found[0] - 50)


@pytest.mark.parametrize("values", [[1], [1, float("nan")]])
def test_a_metric_must_give_a_value_for_each_sample(monkeypatch, values):
    (metric,) = typed(Metrics, ["recall:Recall"])
    monkeypatch.setattr(type(metric), "score", lambda *_: values)
    with pytest.raises(DidascaliaError, match="gave 1 finite values for 2 samples"):
        evaluate({"a": ["A."], "b": ["B."]}, {"a": "A.", "b": "B."}, "en", False, [metric])


def test_a_translators_cache_follows_its_code(empty_cache):
    translator = typed(AnyTranslator, {"kind": "manual:Glossary", "words": {"dog": "cane"}})
    assert Memory(translator, "en", "it").translate(["a dog"]) == ["a cane"]
    assert Memory(translator, "en", "it").unknown(["a dog"]) == []
    put(Path("manual.py"), Path("manual.py").read_text() + "# edited\n")
    assert Memory(translator, "en", "it").unknown(["a dog"]) == ["a dog"]


@pytest.mark.parametrize("file", [Path("f.npz"), Path("f.safetensors")])
def test_features_from_a_file(file):
    arrays = {"a.jpg": np.arange(3.0), "x/b.jpg": np.ones(3), "c": np.ones(4), "d": np.full(3, 1e9)}
    np.savez(file, **arrays) if file.suffix == ".npz" else save_file(arrays, file)
    assert read_features(file, ["x/b.jpg", "a.jpg"]).tolist() == [[[1, 1, 1]], [[0, 1, 2]]]
    for name, message in {
        "e": "under these names: e",
        "c": r"c has .*\[4\]",
        "d": "float16",
    }.items():
        with pytest.raises(DidascaliaError, match=message):
            read_features(file, ["a.jpg", name])
    for content in (file.read_bytes()[:50], b"", b"image,feature\n"):
        file.write_bytes(content)
        with pytest.raises(DidascaliaError, match=f"{file} cannot be read"):
            read_features(file, ["a.jpg"])


def test_another_test_sets_features_stand_under_its_name(source):
    names = [f"test/{colour}.png" for colour in COLOURS]
    np.savez("f.npz", **dict.fromkeys(names, 1), **{f"other/{name}": 2 for name in names})
    encoder = FeatureFile(kind="file", file="f.npz")
    for settings, value in [(encoder, 1), (encoder.for_test_set("other"), 2)]:
        extract(Path("test"), Path("test"), source, settings)
        assert load_features([Path("test")])[1].flatten().tolist() == [value] * 4


def test_exported_sentences_are_all_that_a_language_needs(didascalia, caplog):
    write_params(Path(), changed("languages.it", {}))
    command = "sentences", "--language", "it", "--output"
    assert "112 sentences to it.csv; 112 have no" in didascalia(*command, "it.csv")[1]
    assert didascalia(*command, "it.csv")[0] == 1
    header, *rows = csv.reader(Path("it.csv").read_text("utf-8-sig").splitlines())
    with Path("it.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *([*row[:3], row[2][::-1]] for row in rows[::-1])])
    study = load_study()[1]
    build_corpus(Path("corpus"), study.source, study.corpus)
    collect(Path("found"), Path("corpus"), CaptionFile(file="it.csv"), "it", {})
    assert "are read from" not in caplog.text

    def translated(part):
        look_up(Path("out"), Path("corpus", part), Path("found"), "it", part, True)
        return [(c.source[::-1], c.text) for c in read_captions(Path("out"))]

    assert [len(translated(part)) for part in ("train", "shard-001", "dev")] == [40, 40, 36]
    assert all(source == text for source, text in translated("shard-001"))
    with pytest.raises(DidascaliaError, match=r"lack 40 of the pairs.*didascalia sentences"):
        translated("shard-002")
    write_params(
        Path(), changed("grid.1.shards", 2, changed("languages.it", {"existing": "it.csv"}))
    )
    assert "152 sentences to more.csv; 40 have no" in didascalia(*command, "more.csv")[1]
