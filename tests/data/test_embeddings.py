import gzip
import random
from pathlib import Path

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from safetensors.numpy import load_file

from didascalia import DidascaliaError
from didascalia.data.embeddings.align import align
from didascalia.data.embeddings.settings import ReadyVectors, SkipGramSettings, TextFile, Wikipedia
from didascalia.data.embeddings.skipgram import train_skipgram
from didascalia.data.embeddings.text import gather_text
from didascalia.data.text.vocabulary import Vocabulary
from didascalia.storage.files import read_json
from support.mirrors import dump, put

HERE = Path()
ITALIAN = Wikipedia(name="itwiki")
LATEST = "itwiki/latest/itwiki-latest-pages-articles.xml.bz2"


@pytest.fixture
def wikimedia(host, monkeypatch, empty_cache, no_waiting):
    monkeypatch.setenv("DIDASCALIA_MIRROR_WIKIPEDIA", host.address)
    return host


def gathered(text, words=1000):
    gather_text(HERE, text, "it", words)
    return gzip.decompress(Path("text.txt.gz").read_bytes()).decode().splitlines()


def test_only_the_prose_of_articles_is_read(wikimedia):
    article = "{{Infobox|a=b}}\n== Storia ==\n"
    article += "Il '''cane''' corre sull'[[Poaceae|erba]] del parco.<ref>x</ref>"
    put(
        wikimedia.root / LATEST,
        dump([(1, "Questa pagina è una discussione fra utenti."), (0, article)]),
    )
    assert gathered(ITALIAN) == ["Il cane corre sull'erba del parco."]


def test_the_stream_stops_at_the_budget_and_never_meets_the_rest(wikimedia):
    words = random.Random(0)
    pages = [(0, " ".join(f"w{words.getrandbits(40)}" for _ in range(10))) for _ in range(20_000)]
    file = put(wikimedia.root / LATEST, dump(pages))
    file.write_bytes(file.read_bytes()[:-5000])
    assert gathered(ITALIAN, words=50) == [text for _, text in pages[:5]]
    with pytest.raises(DidascaliaError, match="cannot be read beyond word"):
        gathered(ITALIAN, words=10**6)


def test_the_newest_finished_export_serves_when_the_old_address_is_gone(wikimedia):
    exports = wikimedia.root / "other/mediawiki_content_current/itwiki"
    (exports / "2026-12-01").mkdir(parents=True)
    folder = exports / "2026-11-01/xml/bzip2"
    for part in ("p10p11", "p2p9"):
        put(folder / f"itwiki-{part}.xml.bz2", dump([(0, f"Questa è la parte {part} del dump.")]))
    put(folder / "SHA256SUMS", "00  itwiki-p10p11.xml.bz2\n00  itwiki-p2p9.xml.bz2\n")
    assert [line.split()[4] for line in gathered(ITALIAN)] == ["p2p9", "p10p11"]


def test_a_real_dump(real_data):
    lines = gathered(
        TextFile(kind="file", file=real_data / "wikipedia/itwiki-sample.xml.bz2"), 50_000
    )
    assert 35_000 < sum(len(line.split()) for line in lines) < 51_000
    assert sum("[[" in line or "{{" in line for line in lines) < len(lines) / 50


def test_skipgram_puts_like_words_together_and_repeats_itself():
    draw = random.Random(0).choice
    pets, cars = ("cane", "gatto"), ("auto", "moto")
    lines = [
        f"Il {draw(pets)} dorme sull'erba\nUna {draw(cars)} corre veloce\n" for _ in range(3000)
    ]
    gathered(TextFile(kind="file", file=put(Path("plain.txt"), "".join(lines))), 10**6)
    runs = []
    for _ in range(2):
        train_skipgram(HERE, HERE, "it", 16, SkipGramSettings(epochs=5))
        runs.append(Path("vectors.bin").read_bytes())
    vectors = KeyedVectors.load_word2vec_format("vectors.bin", binary=True)
    assert runs[0] == runs[1]
    assert vectors.most_similar("cane")[0][0] == "gatto"
    assert "sull'" in vectors


@pytest.mark.parametrize("kind", ["text", "binary", "fasttext"])
def test_ready_made_vectors_are_aligned(kind):
    model = FastText([["Cane", "gatto", "altro"]] * 5, vector_size=4, min_count=1, bucket=50)
    if kind == "fasttext":
        save_facebook_model(model, "ready")
    else:
        model.wv.save_word2vec_format("ready", binary=kind == "binary")
    Vocabulary.count(["cane cane cane gatto gatto topo"], "it", 1).save(HERE)
    align(HERE, HERE, ReadyVectors(file="ready"), 8)
    aligned = load_file("aligned.safetensors")
    assert aligned["numbers"].tolist()[:2] == [3, 4]
    assert np.allclose(aligned["vectors"][:2], model.wv[["Cane", "gatto"]], atol=1e-6)
    assert read_json(Path("coverage.json"))["coverage"] == (1 if kind == "fasttext" else 2 / 3)


def test_a_pickle_is_not_loaded():
    KeyedVectors(4).save("model.kv")
    Vocabulary.count(["cane"], "it", 1).save(HERE)
    with pytest.raises(DidascaliaError, match="save_word2vec_format"):
        align(HERE, HERE, ReadyVectors(file="model.kv"), 8)
