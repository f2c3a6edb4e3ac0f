import contextlib
import hashlib
import json
import os
import random
import shutil
import sqlite3
from itertools import product
from pathlib import Path

import pytest
import requests
import sentencepiece
import torch
import transformers
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from didascalia import DidascaliaError
from didascalia.data.captions import Caption, numbered, read_captions, write_captions
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.sources.scenes import Scene
from didascalia.data.text.vocabulary import Vocabulary, build_vocabulary
from didascalia.data.translation import translate as stage
from didascalia.data.translation.languages import NLLB, default_model, find_tag, nllb_tag
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.overlay import choose_references, corpus_statistics
from didascalia.data.translation.seq2seq import Seq2Seq, steer
from didascalia.data.translation.translators import Apertium, Azure, HuggingFace
from didascalia.evaluation.baselines import write_baseline
from didascalia.evaluation.translation_quality import measure, rate_translator
from didascalia.models.encoders.features import save_features
from didascalia.models.interface import Dataset
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.vlm.neighbours import tidied
from didascalia.net.hub import model_file, model_folder, pretrained
from didascalia.report.findings.entries import LanguageEntry
from didascalia.report.findings.study import LanguageFindings, untranslated
from support.servers import AzureServer

SENTENCES = ["A red circle on a white background.", "There is a blue star near a green square."]
MANY = [
    f"Sentence number {number} of a set that is far too long for one request."
    for number in range(1500)
]
AZURE = Azure(kind="azure")
APERTIUM = Apertium(kind="apertium", modes=["eng-spa", "spa-ita"])
needs_apertium = pytest.mark.skipif(
    not shutil.which("apertium"), reason="Apertium is not installed"
)
pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def azure(no_waiting, azure):
    return azure


def test_azure_within_its_limits_and_through_its_troubles(azure, no_waiting):
    azure.faults, azure.max_texts = [429001, 408001, 500000, 503000, 400050], 50
    assert Memory(AZURE, "en", "it").translate(MANY * 2) == [f"it {text}" for text in MANY * 2]
    assert azure.billed == MANY
    assert no_waiting == [2, 4, 8]


def test_a_spent_quota_loses_nothing_and_nothing_is_paid_twice(azure):
    azure.quota = 30_000
    with pytest.raises(DidascaliaError, match=r"403001.*quota is spent"):
        Memory(AZURE, "en", "it").translate(MANY)
    assert 0 < len(azure.billed) < len(MANY)
    azure.quota = 10**9
    Memory(Azure(kind="azure", max_characters=10**6), "en", "it-again").translate(MANY[::-1])
    assert sorted(azure.billed) == sorted(MANY)


def test_a_wrong_key_stops_at_once_and_is_not_repeated(azure, monkeypatch):
    monkeypatch.setenv("AZURE_TRANSLATOR_KEY", "wrong-secret")
    with pytest.raises(DidascaliaError, match=r"401000.*AZURE_TRANSLATOR_KEY") as caught:
        Memory(AZURE, "en", "it").translate(SENTENCES)
    assert len(azure.requests) == 1
    assert "wrong-secret" not in str(caught.value)


def test_401001_points_to_the_key_and_the_quota(azure):
    azure.faults = [401001]
    with pytest.raises(DidascaliaError, match=r"401001.*AZURE_TRANSLATOR_KEY.*quota"):
        Memory(AZURE, "en", "it").translate(SENTENCES)


@pytest.mark.parametrize("failure", ["", " . ", "il cane " * 9, "Un cane."])
def test_a_broken_translator_is_stopped_and_nothing_of_it_is_stored(monkeypatch, failure):
    monkeypatch.setattr(Azure, "translate", lambda _, texts, *__: [dict.fromkeys(texts, failure)])
    with pytest.raises(DidascaliaError, match="20 empty, looping or unchanged"):
        Memory(AZURE, "en", "it").translate(MANY[:20])
    assert Memory(AZURE, "en", "it").unknown(MANY[:20]) == MANY[:20]


def test_one_failed_translation_is_not_stored_and_stops_nothing(monkeypatch):
    answers = {"A dog.": "Un cane.", "A cat.": "ah " * 30, "12": "12"}
    monkeypatch.setattr(Azure, "translate", lambda *_: [answers])
    assert Memory(AZURE, "en", "it").translate([*answers]) == ["Un cane.", "", "12"]
    assert Memory(AZURE, "en", "it").unknown(answers) == ["A cat."]


def test_the_estimate_counts_what_is_still_to_pay_and_sends_nothing(azure, tmp_path):
    Memory(AZURE, "en", "it").translate(["paid"])
    write_captions(
        tmp_path, numbered(("a.jpg", text) for text in ["paid", "12345", "12345", "678"])
    )
    with pytest.raises(DidascaliaError, match="would send 12 characters"):
        stage.translate(Path("out"), tmp_path, Azure(kind="azure", max_characters=11), "en", "it")
    assert azure.billed == ["paid"]


def test_the_cap_holds_for_later_parts_and_for_rating_the_translator(azure):
    capped = Azure(kind="azure", max_characters=7)
    write_captions(Path("dev"), numbered([("a.jpg", "A dog")]))
    write_captions(Path("test"), [Caption("b#0", "b.jpg", "Un gatto nero", True, "A black cat")])
    with pytest.raises(DidascaliaError, match="would send 23 characters"):
        grid = [(capped, "it", ["dev", "test"]), (capped, "de", ["dev"])]
        stage.translate_part(Path("out"), Path(), "dev", capped, "en", "it", grid)
    with pytest.raises(DidascaliaError, match=r"would send 11 characters.*max_characters"):
        rate_translator(Path("out"), Path("test"), capped, "en", "it")
    assert not azure.requests


@pytest.mark.parametrize(
    ("endpoint", "path"),
    [
        ("https://mine.cognitiveservices.azure.com/", "/translator/text/v3.0/translate"),
        ("https://mine.cognitiveservices.azure.us/translator/text/v3.0", "/translate"),
        ("https://api-eur.cognitive.microsofttranslator.com", "/translate"),
    ],
)
def test_a_resources_own_endpoint_gets_its_path(monkeypatch, endpoint, path):
    asked = []

    def post(_, address, **options):
        asked.append(address)
        raise requests.ConnectionError

    monkeypatch.setattr(requests.Session, "post", post)
    monkeypatch.setenv("AZURE_TRANSLATOR_ENDPOINT", endpoint)
    monkeypatch.setenv("AZURE_TRANSLATOR_KEY", "key")
    with pytest.raises(DidascaliaError):
        Memory(AZURE, "en", "it").translate(SENTENCES)
    assert asked == [endpoint.rstrip("/") + path]


def test_azures_key_does_not_go_to_a_proxy(azure, monkeypatch):
    with AzureServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        Memory(AZURE, "en", "it").translate(SENTENCES)
    assert (proxy.requests, azure.billed) == ([], SENTENCES)


def test_no_model_learns_a_caption_that_the_translator_failed_on(monkeypatch):
    answers = {"A dog.": "Un cane.", "A walrus.": "", "A seal lies on ice.": "A seal lies on ice."}
    monkeypatch.setattr(Azure, "translate", lambda *_: [answers])
    names, it = ["a.jpg", "b.jpg", "c.jpg"], Path("it")
    write_captions(Path("en"), numbered(zip(names, answers, strict=True)))
    stage.translate(it, Path("en"), AZURE, "en", "it")
    save_features(it, names, torch.eye(3)[:, None].half(), "")
    build_vocabulary(it, [it], "it", 1)
    vocabulary = Vocabulary.load(it)
    assert sorted(vocabulary.words[3:]) == [".", "cane", "un"]
    assert len(Pairs.of(Dataset([it], [it]), vocabulary, torch.device("cpu"))) == 1
    assert tidied(Dataset([it], [it]), "it")[0] == {"a.jpg": ["Un cane."]}
    write_baseline(Path("nearest"), "nearest", it, [it], [it])
    assert {caption.text for caption in read_captions(Path("nearest"))} == {"Un cane."}
    assert [caption.text for caption in read_captions(it)] == ["Un cane.", "", ""]  # as scored


def test_a_failed_translation_is_no_reference_and_the_report_says_so(monkeypatch):
    answers = {"A dog.": "Un cane.", "A cat.": "", "Pizza": "Pizza", "A cow.": ""}
    monkeypatch.setattr(Azure, "translate", lambda *_: [answers])
    names, it = ["a.jpg", "a.jpg", "b.jpg", "c.jpg"], Path("it")
    write_captions(Path("en"), numbered(zip(names, answers, strict=True)))
    Inventory(names, {}, 1).save(Path("en"))
    stage.translate(it, Path("en"), AZURE, "en", "it")
    decisions = [("c.jpg", "A cow.", "Una mucca.")]
    choose_references(Path("references"), it, Path("en"), decisions, False)
    assert [c.text for c in read_captions(Path("references"))] == [
        "Un cane.",
        "Pizza",
        "Una mucca.",
    ]

    corpus_statistics(Path("counts"), [], Path("en"), it, decisions, "it")
    entry = LanguageEntry(code="it", origin={}, references="references", statistics="counts")
    (warning,) = untranslated({"it": LanguageFindings.of(entry)})
    assert warning == {"code": "untranslated", "language": "it", "captions": {"test": 1}}


def test_quality_is_sacrebleus(azure):
    rating = measure(Memory(AZURE, "en", "it"), SENTENCES, [f"it {text}" for text in SENTENCES])
    assert (rating["chrf"], rating["bleu"]) == pytest.approx((100, 100))


def test_existing_translations_must_cover_the_same_pairs(tmp_path):
    write_captions(tmp_path / "en", numbered([("b.jpg", "A cat"), ("a.jpg", "A dog")]))
    write_captions(tmp_path / "it/train", numbered([("a.jpg", "Un cane"), ("b.jpg", "Un gatto")]))
    stage.look_up(tmp_path, tmp_path / "en", tmp_path / "it", "it", "shard-001", translated=True)
    assert [(c.source, c.text) for c in read_captions(tmp_path)] == [
        ("A cat", "Un gatto"),
        ("A dog", "Un cane"),
    ]
    write_captions(tmp_path / "it/train", numbered([("a.jpg", "Un cane")]))
    with pytest.raises(DidascaliaError, match=r"lack 1 of the pairs.*b\.jpg#0"):
        stage.look_up(
            tmp_path, tmp_path / "en", tmp_path / "it", "it", "shard-001", translated=True
        )


@needs_apertium
def test_apertium_translates_a_sentence_alike_in_any_company():
    sentences = [
        "A black dog is running through the grass .",
        "A lone duck swimming in it , near a kayaker who splashes .",
        "Two snowboarders wearing goggles lay down and rest",
        "A skateboarder grinds a rail while onlookers stare",
        "A sign says [50$] <b> a/b ^ @ \\",
        "A wet terrier shakes off and leaps",
    ]
    (together,) = APERTIUM.translate(sentences, "en", "it")
    random.Random(0).shuffle(sentences)
    assert next(APERTIUM.translate(sentences, "en", "it")) == together
    assert next(APERTIUM.translate(sentences[-1:], "en", "it")).items() <= together.items()
    assert together["A black dog is running through the grass ."].startswith("Un cane nero")
    assert any("<b>" in text and "50$" in text for text in together.values())


def test_a_missing_apertium_pair_says_what_to_install():
    with pytest.raises(DidascaliaError, match="apt-get install apertium apertium-xxx-yyy"):
        next(Apertium(kind="apertium", modes=["xxx-yyy"]).translate(["A dog"], "en", "it"))


@pytest.mark.slow
def test_t5_translates_as_generate_does():
    name = "google-t5/t5-small"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompts = [f"translate English to German: {sentence}" for sentence in SENTENCES]
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    written = model.generate(
        **tokenizer(prompts, return_tensors="pt", padding=True), max_new_tokens=40
    )
    translator = HuggingFace(kind="huggingface", model=name)
    found = Memory(translator, "en", "de").translate(SENTENCES)
    assert found == tokenizer.batch_decode(written, skip_special_tokens=True)
    with pytest.raises(DidascaliaError, match=r"does not know the language `it`.*de, fr, ro"):
        Memory(translator, "en", "it").translate(SENTENCES)


def publish(model, folder):
    """Save it as Opus-MT and NLLB are published: with a pickle, and no safetensors."""
    model.save_pretrained(folder)
    Path(folder, "model.safetensors").unlink()
    torch.save(model.state_dict(), Path(folder, "pytorch_model.bin"))


def random_translator(family, tags):
    """A small model of a real architecture with its real tokenizer class, saved in `family`/."""
    text = [Scene.named(str(n)).caption(code, 0) for n in range(200) for code in ("en", "it")]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text), model_prefix="pieces", vocab_size=60, minloglevel=2
    )
    reader = sentencepiece.SentencePieceProcessor("pieces.model")
    pieces = [reader.id_to_piece(n) for n in range(3, 60)]
    sizes = {
        "d_model": 32,
        "encoder_ffn_dim": 32,
        "decoder_ffn_dim": 32,
        "encoder_layers": 1,
        "decoder_layers": 1,
    }
    sizes |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "init_std": 0.3}
    words = (
        ["</s>", "<unk>", *pieces, *tags, "<pad>"]
        if family == "marian"
        else ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    )
    numbers = {word: number for number, word in enumerate(words)}
    Path("vocab.json").write_text(json.dumps(numbers))
    torch.manual_seed(0)
    if family == "marian":
        tokenizer = transformers.MarianTokenizer("pieces.model", "pieces.model", "vocab.json")
        last = len(words) - 1
        marks = {"pad_token_id": last, "decoder_start_token_id": last, "eos_token_id": 0}
        model = transformers.MarianMTModel(
            transformers.MarianConfig(vocab_size=len(words), **marks, **sizes)
        )
    else:
        if family == "nllb":
            letters = dict.fromkeys([*words, *"".join(pieces)])
            tokenizer = transformers.NllbTokenizer(
                vocab={w: n for n, w in enumerate(letters)}, merges=[]
            )
        else:
            tokenizer = transformers.M2M100Tokenizer("vocab.json", "pieces.model")
        size = len(tokenizer) if family == "nllb" else len(words) + 100 + tokenizer.num_madeup_words
        model = transformers.M2M100ForConditionalGeneration(
            transformers.M2M100Config(vocab_size=size, **sizes)
        )
        model.get_input_embeddings().weight.data[len(words) :] *= 0.1  # or it writes only tags
    publish(model, family)
    tokenizer.save_pretrained(family)
    return model.eval(), tokenizer


@pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
@pytest.mark.parametrize(
    ("family", "tags", "prefix", "first"),
    [
        ("marian", [], "", []),
        ("marian", [">>fr<<", ">>it<<"], ">>it<< ", []),
        ("marian", [">>fra<<", ">>ita<<"], ">>ita<< ", []),
        ("m2m", [], "", ["__it__"]),
        ("nllb", [], "", ["ita_Latn"]),
    ],
)
def test_each_family_is_told_the_language_its_own_way(monkeypatch, family, tags, prefix, first):
    monkeypatch.setattr("didascalia.data.translation.seq2seq.PRECISION", "float32")
    monkeypatch.setattr("didascalia.data.translation.seq2seq.MAX_TOKENS", 8)
    model, tokenizer = random_translator(family, tags)
    ours = Seq2Seq(family, None, "en", "it", None)
    assert (ours.prefix, ours.first) == (prefix, first)
    forced = {"forced_bos_token_id": tokenizer.convert_tokens_to_ids(first[0])} if first else {}
    padding = [tokenizer.pad_token_id] if family == "marian" else []
    banned = {"suppress_tokens": [tokenizer.unk_token_id, *padding]}
    inputs = tokenizer(prefix + SENTENCES[0], return_tensors="pt")
    (written,) = model.generate(
        **inputs, **forced, **banned, max_new_tokens=8, forced_eos_token_id=None
    )
    expected = tokenizer.decode(written[1 + len(first) :], skip_special_tokens=True)
    assert expected
    assert ours.translate(SENTENCES[:1]) == [expected]


@pytest.mark.slow
def test_captions_get_the_beam_that_transformers_finds_and_a_cache_of_their_own(empty_cache):
    import transformers

    subjects = product(["A dog", "A man", "A girl"], ["standing", "jumping", "playing", "lying"])
    name, sentences = "google-t5/t5-small", [f"{a} {b} in the snow." for a, b in subjects]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = [f"translate English to German: {sentence}" for sentence in sentences]
    written = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).generate(
        **tokenizer(inputs, padding=True, return_tensors="pt"),
        num_beams=4,
        length_penalty=0,
        max_new_tokens=30,
    )
    expected = tokenizer.batch_decode(written, skip_special_tokens=True)
    translator = HuggingFace(kind="huggingface", model=name)
    greedy, careful = (
        sum(map(str.__eq__, Memory(each, "en", "de").translate(sentences), expected))
        for each in (translator, translator.careful())
    )
    assert careful > max(greedy, len(sentences) / 2)  # int8 changes some


@pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
@pytest.mark.parametrize(("family", "tags"), [("marian", [">>it<<"]), ("m2m", []), ("nllb", [])])
def test_each_family_learns_its_pairs_and_the_engine_follows(
    monkeypatch, empty_cache, family, tags
):
    monkeypatch.setattr("didascalia.data.translation.tuning.EPOCHS", 120)
    monkeypatch.setattr("didascalia.data.translation.tuning.LEARNING_RATE", 0.02)
    random_translator(family, tags)
    pairs = [("circle", "cerchio"), ("star", "stella")]
    translator = HuggingFace(kind="huggingface", model=family)
    translator.adapt(pairs * 2, "en", "it", Path(translator.adaptation_file))
    before, after = (
        next(t.translate(["circle", "star"], "en", "it"))
        for t in (translator, translator.adapted(Path()))
    )
    assert before != after == dict(pairs)

    Path(translator.adaptation_file).write_bytes(b"cut")
    with pytest.raises(DidascaliaError, match=r"translator\.safetensors is damaged"):
        next(translator.adapted(Path()).translate(["star"], "en", "it"))


def test_a_model_that_likes_unk_best_writes_words(monkeypatch):
    monkeypatch.setattr("didascalia.data.translation.seq2seq.MAX_TOKENS", 6)
    model, tokenizer = random_translator("nllb", [])
    norm, unknown = model.model.decoder.layer_norm, tokenizer.unk_token_id
    norm.bias.data[0] = model.lm_head.weight.data[unknown, 0] = 10
    publish(model, "nllb")
    first = tokenizer.convert_tokens_to_ids("ita_Latn")
    inputs = tokenizer(SENTENCES[0], return_tensors="pt")
    written = model.generate(**inputs, forced_bos_token_id=first, max_new_tokens=4)
    assert written[0, 2:].tolist() == [unknown] * 3
    assert Seq2Seq("nllb", None, "en", "it", None).translate(SENTENCES[:1])[0].strip()


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_code_in_a_pickle_is_not_run():
    model, _ = random_translator("nllb", [])
    torch.save(model.state_dict() | {"extra": MakesAFolder()}, "nllb/pytorch_model.bin")
    with pytest.raises(DidascaliaError, match="Could not load the model nllb"):
        Seq2Seq("nllb", None, "en", "it", None).translate(["A dog."])
    assert not Path("made").exists()


def test_a_folder_without_its_vocabulary_is_refused():
    random_translator("nllb", [])
    Path("nllb/tokenizer.json").unlink()
    with pytest.raises(DidascaliaError, match="vocabulary is missing"):
        Seq2Seq("nllb", None, "en", "it", None)


@pytest.mark.parametrize("lost", ["tokenizer.json", "pytorch_model.bin"])
def test_a_cut_download_is_finished_before_the_model_is_used(monkeypatch, hub, lost):
    monkeypatch.setattr("didascalia.data.translation.seq2seq.MAX_TOKENS", 6)
    random_translator("nllb", [])
    Path("nllb/tf_model.h5").touch()
    hub.root.symlink_to("nllb")

    def translate(name):
        return Seq2Seq(name, None, "en", "it", None).translate(SENTENCES)

    hub.refused = {lost}
    with pytest.raises(DidascaliaError, match="Could not load the model some/model"):
        translate("some/model")
    hub.refused = set()
    assert translate("some/model") == translate("nllb")
    assert not any("h5" in path or "safetensors" in path for path in hub.requests)
    hub.requests.clear()
    assert translate("some/model") == translate("nllb")
    assert not hub.requests


def test_a_language_code_picks_a_translator_or_says_why_not():
    assert default_model("en", "it") == "Helsinki-NLP/opus-mt-en-it"
    assert default_model("en", "sw") == default_model("it", "de") == NLLB
    with pytest.raises(DidascaliaError, match="language code `xx`"):
        default_model("en", "xx")


@pytest.mark.parametrize(
    "pair",
    """zh:zho_Hans zh-HK:zho_Hant zh-hk:zho_Hant zh-TW:zho_Hant zh-Hant:zho_Hant zh-human:zho_Hans
    sr:srp_Cyrl pt-BR:por_Latn ko:kor_Hang ko-KR:kor_Hang no:nob_Latn nn:nno_Latn fa:pes_Arab
    fa-AF:prs_Arab ar:arb_Arab arz:arz_Arab sw:swh_Latn ak:aka_Latn tw:twi_Latn tl:tgl_Latn
    fil:tgl_Latn ff:fuv_Latn ps:pbt_Arab qu:quy_Latn ks:kas_Arab ks-Deva:kas_Deva ace:ace_Latn
    tzm:tzm_Tfng yue:yue_Hant ku:kmr_Latn ms:zsm_Latn id:ind_Latn""".split(),
)
def test_a_code_gets_nllbs_tag_for_its_language_and_script(pair):
    assert nllb_tag(pair.split(":")[0]) == pair.split(":")[1]


def test_every_language_of_nllb_can_be_named_and_no_other():
    assert [nllb_tag(t.replace("_", "-")) for t in FAIRSEQ_LANGUAGE_CODES] == FAIRSEQ_LANGUAGE_CODES
    for language in ("sr-Latn", "uz-Cyrl", "pa-PK", "la", "xx"):
        with pytest.raises(DidascaliaError, match=f"No translator is known .* `{language}`"):
            nllb_tag(language)


def test_opus_mts_tags_are_chosen_by_script_and_region():
    tags = "pt_BR pt pt_PT srp_Cyrl srp_Latn cmn_Hans cmn_Hant yue_Hant".split()
    found = [find_tag(code, tags) for code in "pt pt-BR pt-AO sr sr-Latn zh zh-HK de".split()]
    assert found == ["pt", "pt_BR", "pt", "srp_Cyrl", "srp_Latn", "cmn_Hans", "cmn_Hant", None]


@pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
def test_a_model_of_one_pair_refuses_another():
    random_translator("marian", [])
    pair = {"source_lang": "en", "target_lang": "de"}
    tokenizer = transformers.MarianTokenizer.from_pretrained("marian", **pair)
    assert steer("en-de", "marian", tokenizer, "en", "de-CH", None) == ("", [])
    assert steer("en-de", "marian", tokenizer, "en", "gsw", "de") == ("", [])
    tokenizer.save_pretrained("marian")
    with pytest.raises(DidascaliaError, match="does not know the language `fr`; it knows de"):
        Seq2Seq("marian", None, "en", "fr", None)
    with pytest.raises(
        DidascaliaError, match="translates from `en`, and these captions are in `it`"
    ):
        Seq2Seq("marian", None, "it", "de", None)


def test_nllb_is_told_the_source_language_and_refuses_a_script_that_it_lacks(caplog):
    _, tokenizer = random_translator("nllb", [])
    assert steer("nllb", "m2m_100", tokenizer, "it", "zh-HK", None) == ("", ["zho_Hant"])
    assert tokenizer.convert_ids_to_tokens(tokenizer("un cane").input_ids)[0] == "ita_Latn"
    with pytest.raises(DidascaliaError, match="language `sr-Latn`; it knows srp_Cyrl"):
        steer("nllb", "m2m_100", tokenizer, "en", "sr-Latn", None)
    assert not caplog.text
    with pytest.raises(DidascaliaError, match="writes zh-HK in another script"):
        steer("nllb", "m2m_100", tokenizer, "en", "zh-HK", "zho_Hans")  # as 0.1.0's `init` wrote it


def test_apertiums_modes_must_fit_the_languages():
    assert Memory(APERTIUM, "en", "it-rules").name == "Apertium eng-spa + spa-ita"
    for source, target in [("en", "fr"), ("de", "it")]:
        with pytest.raises(DidascaliaError, match=f"does not translate {source} to {target}"):
            Memory(APERTIUM, source, target)


def test_sharded_weights_are_fetched_and_translate_alike(monkeypatch, hub):
    monkeypatch.setattr("didascalia.data.translation.seq2seq.MAX_TOKENS", 6)
    model, tokenizer = random_translator("nllb", [])
    model.save_pretrained(hub.root, max_shard_size="20KB")
    tokenizer.save_pretrained(hub.root)
    assert len(list(hub.root.glob("*.safetensors"))) > 1
    whole, sharded = (Seq2Seq(name, None, "en", "it", None) for name in ("nllb", "some/model"))
    assert sharded.translate(SENTENCES) == whole.translate(SENTENCES)


@pytest.mark.parametrize(
    "load",
    [
        lambda name: model_folder(name, None),
        lambda name: model_file(name, "config.json", None),
        lambda name: pretrained(transformers.AutoConfig, name, None),
    ],
)
def test_a_gated_model_gives_the_hubs_reason_and_names_the_token(hub, load):
    hub.gate = "Access to this model is restricted."
    with pytest.raises(
        DidascaliaError, match=r"401, .Access to this model is restricted.*HF_TOKEN"
    ):
        load("some/model")


def test_two_projects_local_translators_of_one_name_keep_their_own_translations(monkeypatch):
    def echo(self, sentences, source, target):
        yield dict.fromkeys(sentences, Path(self.model, "config.json").read_text())

    monkeypatch.setattr(HuggingFace, "translate", echo)
    translator, said = HuggingFace(kind="huggingface", model="mt"), []
    for project in ("one", "two"):
        Path(project, "mt").mkdir(parents=True)
        Path(project, "mt/model.safetensors").write_text("the same weights")
        Path(project, "mt/config.json").write_text(project)
        with contextlib.chdir(project):
            said += Memory(translator, "en", "it").translate(["A dog."])
    assert said == ["one", "two"]


def test_translations_that_were_paid_for_under_format_1_are_found(azure, empty_cache):
    (empty_cache / "translations").mkdir(parents=True)
    name = hashlib.sha256(b'["Azure Translator en to it"]').hexdigest()[:16]
    with sqlite3.connect(empty_cache / f"translations/{name}.v1.sqlite") as database:
        database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value)")
        database.execute("INSERT INTO entries VALUES (?, ?)", ("A dog.", b"Un cane."))
    assert Memory(AZURE, "en", "it").translate(["A dog."]) == ["Un cane."]
    assert not azure.requests
