"""Wishes are resolved once, and keys and caches take the values."""

import bz2
import gzip
import json
import shutil
import sqlite3
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from PIL import Image

from didascalia import DidascaliaError
from didascalia.cache.identity import identity
from didascalia.cache.store import Store
from didascalia.data.embeddings.settings import Wikipedia
from didascalia.data.embeddings.text import gather_text
from didascalia.data.embeddings.wikipedia import text_cache
from didascalia.data.sources import Flickr8k
from didascalia.data.sources.coco import KARPATHY
from didascalia.data.sources.scenes import Scene
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.seq2seq import Seq2Seq
from didascalia.data.translation.translators import Apertium, Azure, HuggingFace
from didascalia.models import compute
from didascalia.models.compute import Compute, LockedCompute
from didascalia.models.device import GPU_BATCH, batch_invariant
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.encoders.words import TextEncoder
from didascalia.models.kinds import recipe_from
from didascalia.models.lstm.settings import SearchSettings
from didascalia.net.fetch import fetch, unpack
from didascalia.net.resources import Resource
from didascalia.pipeline.digests import load_digests
from didascalia.pipeline.lock_file import load_lock, save_lock
from didascalia.settings.lock import LOCK_FILE
from didascalia.settings.machine import AVX2_CAPS, cap_instructions, machine
from didascalia.settings.schema import Settings
from support.mirrors import dump, put
from support.models import tiny_siglip
from support.servers import AzureServer, FileServer

pytestmark = pytest.mark.usefixtures("empty_cache")
CPU = torch.device("cpu")
ALIGNED = recipe_from({"base": "aligned", "training": {"bfloat16": "auto"}})


def run(resolve, settings=None, **options):
    """What `resolve` gives in a run of a study with those `compute` settings."""
    lock = load_lock("study", **options)
    Compute(**settings or {}).resolved(lock)
    resolved = resolve(lock)
    save_lock(lock)
    return resolved


def mismatches(settings):
    return [message for pin in settings.needs() if (message := pin.mismatch())]


def test_precision_is_the_first_machines_and_another_cannot_mix_in_its_own(monkeypatch):
    monkeypatch.setattr(compute, "processor_flags", lambda: ["avx512_bf16"])
    first = run(ALIGNED.resolved)
    assert (first.encoder.bfloat16, first.training.bfloat16, mismatches(first)) == (True, True, [])
    assert run(ALIGNED.resolved, {"instructions": "avx2"}).encoder.bfloat16 is False

    monkeypatch.setattr(compute, "processor_flags", list)
    second = run(ALIGNED.resolved)
    assert identity(second) == identity(first)
    assert "lock --study study --update 'bfloat16 on cpu'" in mismatches(second)[0]
    updated = run(ALIGNED.resolved, update=["bfloat16"])
    assert (updated.encoder.bfloat16, updated.training.bfloat16) == (False, False)
    assert identity(updated) != identity(first)


def test_a_card_and_fast_gpu_are_locked_and_asked_of_each_job(monkeypatch):
    monkeypatch.setenv("DIDASCALIA_DEVICE", "cuda:1")
    assert run(lambda lock: lock.compute).fast_gpu
    Path("local.yaml").write_text("fast_gpu: false")
    assert (needs := run(lambda lock: lock.compute)).fast_gpu
    assert [message.split("`")[1] for message in mismatches(needs)] == ["fast_gpu: True"]
    monkeypatch.setenv("DIDASCALIA_DEVICE", "cpu")
    assert "`device: cuda`, and this machine has `cpu`" in mismatches(needs)[0]
    assert not run(lambda lock: lock.compute, {"device": "cpu"}).fast_gpu


def test_threads_stay_until_the_user_sets_them(monkeypatch):
    for cores, settings, threads in [(16, {}, 4), (2, {}, 4), (2, {"threads": 3}, 3)]:
        monkeypatch.setattr(compute, "usable_cores", lambda cores=cores: cores)
        assert run(lambda lock: lock.compute.threads, settings) == threads


def test_a_job_takes_the_locked_threads_and_device_whatever_it_was_given(monkeypatch):
    monkeypatch.setenv("DIDASCALIA_DEVICE", "cuda:1")
    given = torch.get_num_threads()
    monkeypatch.setenv("DIDASCALIA_FAST_GPU", "")  # so that it is put back
    try:
        LockedCompute(device="cuda", threads=given + 1, fast_gpu=False).apply()
        assert not machine().fast_gpu
        assert (torch.get_num_threads(), machine().device) == (given + 1, "cuda:1")
    finally:
        LockedCompute(device="cpu", threads=given, fast_gpu=False).apply()
    assert (torch.get_num_threads(), machine().device) == (given, "cpu")


def test_no_cap_is_set_that_the_processor_could_not_run(monkeypatch):
    monkeypatch.setattr("os.environ", variables := {})
    monkeypatch.setattr("didascalia.settings.machine.processor_flags", lambda: ["sse4_2"])
    assert (cap_instructions("avx2"), cap_instructions("native"), variables) == (False, True, {})
    monkeypatch.setattr("didascalia.settings.machine.processor_flags", lambda: ["avx2", "fma"])
    assert (cap_instructions("avx2"), variables) == (True, AVX2_CAPS)


def test_a_changed_default_changes_the_key():
    class WiderByDefault(SearchSettings):
        beam: int = 5

    assert identity(WiderByDefault()) != identity(SearchSettings())
    assert identity(WiderByDefault()) == identity(SearchSettings(beam=5))


@pytest.fixture
def model_on_the_hub(hub):
    put(hub.root / "config.json", "{}")
    return hub


def default_translator(lock):
    return HuggingFace(kind="huggingface").resolved_for(lock, "en", "it")


def test_the_default_translator_stays_or_changes_the_key(model_on_the_hub, monkeypatch):
    first = run(default_translator)
    assert first.name("en", "it") == "Helsinki-NLP/opus-mt-en-it@ccccccc en to it"
    default = "didascalia.data.translation.translators.huggingface.default_model"
    monkeypatch.setattr(default, lambda *_: "facebook/nllb")
    assert run(default_translator) == first
    updated = run(default_translator, update=["translator"])
    assert updated.model == "facebook/nllb"
    assert identity(updated) != identity(first)


def test_a_hub_model_is_its_commit_in_keys_and_in_the_cache(model_on_the_hub, monkeypatch):
    def translate(self, sentences, source, target):
        yield dict.fromkeys(sentences, f"by {self.revision[:2]}")

    monkeypatch.setattr(HuggingFace, "translate", translate)
    assert run(default_translator, online=False).revision is None
    assert "model" not in LOCK_FILE.read_text()
    assert not model_on_the_hub.requests
    first = run(default_translator)
    assert Memory(first, "en", "it").translate(["A dog."]) == ["by cc"]

    model_on_the_hub.COMMIT = "d" * 40
    assert run(default_translator).revision == "c" * 40
    moved = run(default_translator, update=["opus-mt"])
    assert identity(moved) != identity(first)
    assert Memory(moved, "en", "it").translate(["A dog."]) == ["by dd"]


def test_a_presets_models_resolve_without_the_hub(model_on_the_hub):
    for base in ("paper", "frugal", "aligned"):
        assert len(run(recipe_from({"base": base}).resolved).encoder.revision) == 40
    assert not model_on_the_hub.requests


def edit_json(path, change):
    change(content := json.loads(Path(path).read_text()))
    Path(path).write_text(json.dumps(content))


def test_the_caches_follow_a_local_encoders_config_and_tokenizer_and_mend_a_row(empty_cache):
    settings = EncoderSettings(name=tiny_siglip("siglip"))
    Image.radial_gradient("L").save(path := Path("a.png"))

    def encoded():
        words = TextEncoder(settings, CPU).encode_once(["ab"])
        return Encoder(settings, CPU).encode_files([path]), words

    features, words = encoded()
    for file in empty_cache.glob("[fw]*/*.sqlite"):
        with sqlite3.connect(file) as database:
            ((value,),) = database.execute("SELECT value FROM rows")
            database.execute("UPDATE rows SET value = ?", (value[:-8] + bytes(8),))
    torch.testing.assert_close(encoded(), (features, words), rtol=0, atol=0)

    edit_json("siglip/config.json", lambda c: c["vision_config"].update(layer_norm_eps=1.0))
    assert not encoded()[0].equal(features)
    edit_json("siglip/tokenizer.json", lambda c: c["model"]["vocab"].update(a=3, b=2))
    assert not encoded()[1].equal(words)


@pytest.mark.parametrize(("device", "size"), [("cpu", 1), ("cuda", GPU_BATCH)])
def test_every_batch_has_one_size_whatever_is_left_to_compute(device, size):
    for count in (1, 5, GPU_BATCH + 2):
        rows = torch.arange(count)[:, None]
        found = batch_invariant(lambda batch: batch + len(batch), rows, torch.device(device))
        assert found.equal(rows + size)


@pytest.mark.slow
def test_t5_translates_a_sentence_alike_in_any_batch():
    sentences = [Scene.named(str(number)).caption("en", 0) for number in range(12)]
    model = Seq2Seq("google-t5/t5-small", None, "en", "de", None)
    batches, (engine, beam) = [], model.engine

    def recording(tokens, **options):
        batches.append(tokens)
        return engine.translate_batch(tokens, **options)

    model.engine = SimpleNamespace(translate_batch=recording), beam
    together = model.translate(sentences)
    assert 1 < len(batches) < len(sentences)
    assert all(len({len(tokens) for tokens in batch}) == 1 for batch in batches)
    assert together == [model.translate([sentence])[0] for sentence in sentences]


def test_a_changed_karpathy_zip_is_unpacked_again(monkeypatch):
    monkeypatch.setenv("DIDASCALIA_MIRROR_KARPATHY", ".")
    for content in ("old", "new"):
        with zipfile.ZipFile(KARPATHY.name, "w") as archive:
            archive.writestr("dataset_coco.json", content)
        assert unpack(KARPATHY, ["dataset_coco.json"])[0].read_text() == content


def test_an_address_keeps_its_query_and_no_message_shows_it(host):
    for name in "ab":
        put(host.root / f"get?id={name}", name)
        assert fetch(Resource.at(f"{host.address}/get?id={name}")).read_text() == name
    with pytest.raises(DidascaliaError, match="/get: HTTP 404"):
        fetch(Resource.at(f"{host.address}/get?token=secret"))


def test_another_azure_endpoint_is_another_translator_and_the_first_inherits(monkeypatch):
    old = Store.named("translations", ["Azure Translator en to it"], 1)
    with sqlite3.connect(old.path) as database:
        database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value)")
        database.execute("INSERT INTO entries VALUES (?, ?)", ("Paid.", b"Pagato."))
    monkeypatch.setenv("AZURE_TRANSLATOR_KEY", AzureServer.KEY)
    with AzureServer() as first, AzureServer() as second:
        for server in (first, second):
            monkeypatch.setenv("AZURE_TRANSLATOR_ENDPOINT", server.address)
            Memory(Azure(kind="azure"), "en", "it").translate(["Paid.", "New."])
            assert len(mismatches(run(Azure(kind="azure").resolved))) == (server is second)
    assert (first.billed, second.billed) == (["New."], ["Paid.", "New."])
    assert "127.0.0.1" not in LOCK_FILE.read_text()


def test_apertiums_dictionaries_are_locked_once_they_are_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("APERTIUM_DATADIR", str(tmp_path))
    resolve = Apertium(kind="apertium", modes=["a-b"]).resolved
    run(resolve)
    put(tmp_path / "modes/a-b.mode", f"lt-proc $1 '{put(tmp_path / 'words.bin', 'old')}' | cat")
    first = run(resolve)
    assert not mismatches(first)
    put(tmp_path / "words.bin", "new")
    assert "`apertium a-b: data " in mismatches(run(resolve))[0]
    assert identity(run(resolve)) == identity(first) != identity(run(resolve, update=["apertium"]))


def test_a_mirror_is_locked_and_its_change_is_told(monkeypatch):
    put(Path("mirror/Images/1_a.jpg"), "small")
    monkeypatch.setenv("DIDASCALIA_MIRROR_FLICKR8K", "mirror")
    source = Flickr8k(kind="flickr8k")
    first = run(source.resolved)
    put(Path("mirror/Images/1_a.jpg"), "the original")
    (warning,) = run(lambda lock: source.resolved(lock) and [*lock.mismatches()])
    assert "--update 'data flickr8k'" in warning
    monkeypatch.delenv("DIDASCALIA_MIRROR_FLICKR8K")
    assert identity(run(source.resolved)) == identity(first)
    assert not run(source.resolved, update=["data"]).is_mirrored()


@pytest.fixture
def wikimedia(tmp_path, monkeypatch):
    with FileServer(tmp_path / "wikimedia") as server:
        monkeypatch.setenv("DIDASCALIA_MIRROR_WIKIPEDIA", server.address)
        yield server


def gathered(**options):
    text = run(lambda lock: Wikipedia(name="itwiki").resolved_for(lock, 99), **options)
    gather_text(Path(), text, "it", 99)
    return gzip.decompress(Path("text.txt.gz").read_bytes()).decode().split()[-1]


def test_the_wikipedia_dump_is_locked_by_its_date(wikimedia):
    def export(date):
        folder = wikimedia.root / f"other/mediawiki_content_current/itwiki/{date}/xml/bzip2"
        put(folder / "p1.xml.bz2", dump([(0, f"Questo è il dump del {date}")]))
        put(folder / "SHA256SUMS", "00  p1.xml.bz2\n")

    export("2026-11-01")
    assert gathered() == "2026-11-01"
    export("2026-12-01")
    text_cache("itwiki", "2026-11-01", 99).unlink()
    assert gathered() == "2026-11-01"
    assert gathered(update=["itwiki"]) == "2026-12-01"


def test_an_undated_dump_is_locked_by_its_content_and_old_text_is_not_fetched_again(wikimedia):
    put(text_cache("itwiki", "latest", 99), "").write_bytes(gzip.compress(b"From before"))
    assert (gathered(), wikimedia.requests) == ("before", [])

    latest = wikimedia.root / "itwiki/latest/itwiki-latest-pages-articles.xml.bz2"
    put(latest, dump([(0, "Questo è il dump di ieri")]))
    assert gathered(update=["itwiki"]) == "ieri"
    latest.write_bytes(bz2.compress(dump([(0, "Questo è il dump di oggi")]).encode()))
    for cached in text_cache("itwiki", "latest", 99).parent.iterdir():
        cached.unlink()
    with pytest.raises(DidascaliaError, match=r"no dump latest \w+ of itwiki.*--update itwiki"):
        gathered()


def test_the_lock_keeps_other_studies_and_names_its_own_damage():
    LOCK_FILE.write_text("format: 1\nstudies: {other: {threads: 7}}\n")
    run(Settings().resolved)
    assert (load_lock("other").entries, load_lock("study").entries["device"]) == (
        {"threads": 7},
        "cpu",
    )
    for text, message in {
        "format: 9\n": "has format 9",
        "<<<<<<< HEAD\nformat: 1\n": "line 2.*restore it with git",
        "format: 1\nstudies: {study: {threads: many}}\n": "threads.*many",
        "format: 1\nstudies: {study: {device: gpu}}\n": "device.*gpu",
    }.items():
        LOCK_FILE.write_text(text)
        with pytest.raises(DidascaliaError, match=rf"params\.lock.*{message}"):
            run(Settings().resolved)


def test_a_lock_and_digests_of_format_1_open():
    shutil.copytree(Path(__file__).parents[1] / "formats/1/lock", ".", dirs_exist_ok=True)
    assert load_lock("tiny").settle("bfloat16 on cpu", lambda: True) is False
    empty = put(Path("corpus/copy_part/dev.0123456789/captions.jsonl"), "")
    assert not load_digests(Path(), ".")[0].differences([empty.parent])
