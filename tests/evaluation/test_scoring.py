import gzip
import json
import os
import shutil
import time
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest
import torch
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from sacrebleu import CHRF
from transformers import AutoImageProcessor, AutoTokenizer, SiglipModel

from didascalia import DidascaliaError, Sample, score
from didascalia.data.sources.scenes import Scene
from didascalia.evaluation import bootstrap, java
from didascalia.evaluation.bootstrap import totals
from didascalia.evaluation.diagnostics import diagnostics
from didascalia.evaluation.evaluate import evaluate
from didascalia.evaluation.inputs import checked, read_candidates, read_references
from didascalia.evaluation.metrics import chrf
from didascalia.evaluation.metrics.meteor import meteor_scores
from didascalia.evaluation.tokenizers import spelling_warnings, tokenized
from support.models import tiny_siglip

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")
REFERENCES = {n: [Scene.named(str(n)).caption("it", k) for k in range(3)] for n in range(40)}
CANDIDATES = {n: Scene.named(str(n - n % 2)).caption("it", 3) for n in range(40)}


def pycocoevalcap(references, candidates, meteor=False):
    wanted = PTBTokenizer().tokenize(
        {i: [{"caption": t} for t in own] for i, own in references.items()}
    )
    given = PTBTokenizer().tokenize({i: [{"caption": text}] for i, text in candidates.items()})
    figures = {
        f"bleu{n}": value for n, value in enumerate(Bleu().compute_score(wanted, given, 0)[0], 1)
    }
    for name, scorer in {
        "rouge_l": Rouge,
        "cider": Cider,
        **({"meteor": Meteor} if meteor else {}),
    }.items():
        figures[name] = scorer().compute_score(wanted, given)[0]
    return {name: 100 * value for name, value in figures.items()}


def among(result, expected):
    return {name: result[name] for name in expected}


@needs_java
def test_the_figures_are_pycocoevalcaps():
    expected = pycocoevalcap(REFERENCES, CANDIDATES)
    assert among(score(REFERENCES, CANDIDATES, "it", meteor=False), expected) == pytest.approx(
        expected
    )


@needs_java
def test_a_published_systems_figures(real_data, didascalia):
    folder = real_data / "scoring"
    files = (
        "--references",
        folder / "references.json.gz",
        "--candidates",
        folder / "candidates.json.gz",
    )
    expected = json.loads((folder / "expected.json").read_text())
    assert among(json.loads(didascalia("score", *files, "--json")[1]), expected) == pytest.approx(
        expected, abs=0.01
    )


@needs_java
def test_real_italian_equals_pycocoevalcap_despite_line_breaks_and_decimal_commas(
    real_data, monkeypatch
):
    content = gzip.decompress(
        (real_data / "mscoco-it/captions_ita_testset_validated.json.gz").read_bytes()
    )
    references = {}
    for row in json.loads(content)["annotations"]:
        references.setdefault(int(row["image_id"]), []).append(" ".join(row["caption"].split()))
    candidates = {image: texts.pop(0) for image, texts in references.items()}
    expected = pycocoevalcap(references, candidates, meteor=True)
    shutil.copytree(java.jar("meteor"), "my programs/meteor")  # a space in the install's path too
    monkeypatch.setattr(
        "didascalia.evaluation.metrics.meteor.jar", Path("my programs").absolute().joinpath
    )
    monkeypatch.setenv("_JAVA_OPTIONS", "-Duser.language=it -Duser.country=IT")
    broken = {
        image: text.replace(" ", "\r\u2028"[image % 2], 1) for image, text in candidates.items()
    }
    result = score(references, broken, "it")
    assert among(result, expected) == pytest.approx(expected, abs=0.01)
    assert result["meteor_own"] > result["meteor"]


@needs_java
def test_nothing_is_written_into_the_install():
    folders = [Path(java.jar(name)) for name in ("tokenizer", "meteor")]
    before = [folder.stat().st_mtime_ns for folder in folders]
    assert tokenized(["A dog's\rball.", "Two\u2028cats"], "ptb") == ["a dog 's ball", "two cats"]
    assert [folder.stat().st_mtime_ns for folder in folders] == before


@needs_java
def test_without_java_the_figures_barely_move(real_data):
    folder = real_data / "scoring"
    sides = (
        read_references(folder / "references.json.gz"),
        read_candidates(folder / "candidates.json.gz"),
    )
    expected = json.loads((folder / "expected.json").read_text())
    del expected["meteor"]
    assert among(
        evaluate(*checked(*sides)[:2], "en", java=False, metrics=()).scores, expected
    ) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("ending", "message"), [("exit 1", "stopped early"), ("wait", "gave no answer")]
)
def test_a_java_that_dies_or_hangs_is_reported_and_leaves_no_child(
    tmp_path, monkeypatch, ending, message
):
    script = f"#!/bin/sh\necho Out of luck >&2\nsleep 600 >/dev/null &\necho $! > child\n{ending}\n"
    (tmp_path / "java").write_text(script)
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(java, "PATIENCE", 2 if ending == "wait" else 60)
    with pytest.raises(DidascaliaError, match=f"METEOR {message}.*Out of luck"):
        meteor_scores([("en", [["a dog"]], ["a dog"])])
    state = Path("/proc", Path("child").read_text().strip(), "stat")
    for _ in range(100):  # a signal takes a moment
        try:
            if state.read_text().split()[2] == "Z":
                return
        except OSError:
            return
        time.sleep(0.1)
    pytest.fail("the child is still running")


@pytest.fixture
def without_java(monkeypatch):
    monkeypatch.setattr("didascalia.evaluation.api.has_java", lambda: False)


@pytest.mark.parametrize(
    ("rows", "status", "message"),
    [
        ([(1, "a"), (99, "b")], 1, "image id 99 has no caption in"),
        ([(1, "a"), ("1", "b")], 1, "image 1 has more than one caption"),
        ([], 1, "no captions in"),
        ([(1, "a"), (2, "b")], 0, "38 of the 40 images"),
        ([(1, ""), (2, "b")], 0, "candidate of image 1 is empty"),
        ([(1, "a")], 0, "a single image always scores 0"),
    ],
)
def test_doubtful_candidates(didascalia, without_java, rows, status, message):
    annotations = [
        {"image_id": n, "caption": text} for n, own in REFERENCES.items() for text in own
    ]
    Path("r.json.gz").write_bytes(gzip.compress(json.dumps({"annotations": annotations}).encode()))
    Path("c.json").write_text(json.dumps([{"image_id": n, "caption": text} for n, text in rows]))
    found, _, errors = didascalia("score", "--references", "r.json.gz", "--candidates", "c.json")
    assert found == status
    assert message in errors


@pytest.mark.parametrize(("name", "word_order"), [("chrf", 0), ("chrf_pp", 2)])
def test_chrf_is_sacrebleus(name, word_order):
    references, candidates = (
        [own[: 1 + n % 3] for n, own in REFERENCES.items()],
        [*CANDIDATES.values()],
    )
    expected = (
        CHRF(word_order=word_order).corpus_score(candidates, [*zip_longest(*references)]).score
    )
    samples = [
        Sample(*pair, None, "en", "", []) for pair in zip(candidates, references, strict=True)
    ]
    assert chrf.Chrf().measure(samples).scores[name] == pytest.approx(expected)


def test_several_candidates_in_any_format_stand_side_by_side(didascalia, without_java):
    rows = (
        f"COCO_val2014_{n:012}.jpg#0\t{text}\n" for n, own in REFERENCES.items() for text in own
    )
    Path("r.txt").write_text("".join(rows))
    Path("a.json").write_text(
        json.dumps([{"image_id": n, "caption": t} for n, t in CANDIDATES.items()])
    )
    rows = (f"C:\\photos\\COCO_val2014_{n:012}.jpg;{own[0]}\n" for n, own in REFERENCES.items())
    Path("b.csv").write_text("".join(rows), "utf-16")
    options = "score --references r.txt --language it --no-meteor --candidates a.json b.csv"
    first, second = json.loads(didascalia(*options.split(), "--json")[1])
    assert first["cider"] == pytest.approx(
        score(REFERENCES, CANDIDATES, "it", meteor=False)["cider"]
    )
    gap = second["difference"]["cider"]
    assert gap["value"] == pytest.approx(second["cider"] - first["cider"])
    assert (second["bleu4"], gap["p"] < 0.01) == (pytest.approx(100), True)
    assert f"{gap['value']:+.1f} [" in didascalia(*options.split())[1]


@torch.no_grad()
def test_the_similarity_is_siglips_own_cosine_and_needs_no_references(didascalia, empty_cache):
    name, texts = tiny_siglip(Path("siglip")), {"a.png": "Red", "b.png": "Star"}
    Path("photos").mkdir()
    for image in texts:
        Scene.named(image).draw().save(f"photos/{image}")
    Path("c.csv").write_text("image,caption\n" + "".join(f"{n},{t}\n" for n, t in texts.items()))
    pictures = [Scene.named(image).draw() for image in texts]
    pixels = AutoImageProcessor.from_pretrained(name)(pictures, return_tensors="pt")
    tokens = AutoTokenizer.from_pretrained(name)(
        ["red", "star"], padding="max_length", max_length=64
    )
    found = SiglipModel.from_pretrained(name)(torch.tensor(tokens["input_ids"]), **pixels)
    expected = 100 * (found.image_embeds * found.text_embeds).sum(1).mean().item()
    options = "--candidates", "c.csv", "--images", "photos", "--similarity-model", name, "--json"
    assert json.loads(didascalia("score", *options)[1])["similarity"] == pytest.approx(
        expected, abs=0.5
    )


def test_a_language_without_spaces_is_scored_by_its_characters():
    references = {"1": ["一只狗在草地上跑。"], "2": ["两个人在海边散步。"]}
    result = evaluate(
        references, {"1": "一只猫在草地上跑。", "2": "两个人在海边散步"}, "zh", java=False
    )
    assert result.scores["bleu1"] == pytest.approx(100 * 15 / 16)
    assert "tok:unicode" in result.signature


def test_the_signature_follows_the_references_and_not_their_order():
    def signature(references):
        return evaluate(references, {"1": "a", "2": "b"}, "en", java=False).signature

    assert signature({"1": ["a", "c"], "2": ["b"]}) == signature({"2": ["b"], "1": ["c", "a"]})
    assert signature({"1": ["a", "c"], "2": ["b"]}) != signature({"1": ["a"], "2": ["b", "c"]})


def simulated(random, skill):
    """Per-image statistics of a system whose luck on each image is `skill` plus noise."""
    chance = (skill + random.normal(0, 0.1, len(skill))).clip(0, 1)[:, None]
    ngrams = random.integers(8, 14, (len(skill), 1)) - np.arange(4)
    matches = random.binomial(ngrams, chance ** np.arange(1, 5))
    lengths = np.full_like(chance, 10)
    return np.hstack([lengths / 10, lengths, ngrams, matches, chance, random.exponential(chance)])


@pytest.mark.slow
def test_intervals_cover_the_truth_and_the_test_finds_few_false_differences(monkeypatch):
    monkeypatch.setattr(bootstrap, "SAMPLES", 200)
    random, trials = np.random.default_rng(0), 400
    truth = totals(simulated(random, random.beta(6, 4, 400_000)).sum(0))
    covered, false = (dict.fromkeys(bootstrap.METRICS, 0) for _ in range(2))
    for trial in range(trials):
        skill = random.beta(6, 4, 300)
        first, second = simulated(random, skill), simulated(random, skill)
        for name, (low, high) in bootstrap.intervals([first], trial).items():
            covered[name] += (low <= truth[name] <= high) / trials
        for name, gap in bootstrap.paired_test([first], [second], trial).items():
            false[name] += (gap.p < 0.05) / trials
    assert covered == pytest.approx(dict.fromkeys(covered, 0.95), abs=0.035)
    assert false == pytest.approx(dict.fromkeys(false, 0.05), abs=0.03)
    found = bootstrap.paired_test([first], [simulated(random, skill + 0.1)])["bleu4"]
    assert found.low > 0
    assert found.p < 0.05


def test_diagnostics():
    training = ["A dog plays with a ball."] * 20
    figures = diagnostics(
        ["A dog plays with a ball", "A dog with a", "A dog with a.", "A <unk>"], training, "en"
    )
    assert figures == {
        **{"distinct": 75, "commonest": 50, "copied": 25, "with_unknown": 25},
        **{"unfinished": 50, "stuttering": 0, "repeating": 0, "words_used": 6, "length": 4},
    }
    assert diagnostics(["A red hat and a red hat."], training, "en")["stuttering"] == 100


@pytest.mark.parametrize("java", [False, pytest.param(True, marks=[needs_java, pytest.mark.slow])])
def test_turkish_capitals_fold_by_turkish_rules(java):
    candidates = {"1": "İki kedi çatıda uyuyor.", "2": "Islak köpek yolda koşuyor."}
    references = {"1": ["iki kedi çatıda uyuyor"], "2": ["ıslak köpek yolda koşuyor"]}
    turkish, other = (evaluate(references, candidates, code, java) for code in ("tr", "en"))
    assert turkish.scores["cider"] == pytest.approx(1000)
    assert other.scores["cider"] < 1000
    assert ("+dotted-i|" in turkish.signature, "dotted" in other.signature) == (True, False)


def test_colour_codes_and_padding_are_no_words():
    assert tokenized(["\x1b[32mA dog\x1b[0m runs\0"], "ptb-like") == ["a dog runs"]


def test_references_in_crossmodal_3600s_format_and_in_the_wrong_language(didascalia):
    texts = {
        "00a": ("A goat on the wall", "Una capra sul muro"),
        "007": ("A kite", "Un bel gatto qui"),
    }
    rows = [
        {"image/key": key, "en": {"caption": [english]}, "it": {"caption": [italian]}}
        for key, (english, italian) in texts.items()
    ]
    Path("r.jsonl").write_text("\n".join(map(json.dumps, rows)))
    said = [{"image_id": f"{key}.jpg", "caption": italian} for key, (_, italian) in texts.items()]
    Path("c.json").write_text(json.dumps(said))
    sides = read_references("r.jsonl", "it"), read_candidates("c.json")
    assert evaluate(*checked(*sides)[:2], "it", False).scores["cider"] == pytest.approx(1000)
    rows = ["00a,A goat is on the wall", "00a,The goat is standing there", "007,This is a red kite"]
    Path("r.csv").write_text("\n".join(["image,note", *rows]))
    files = "--references", "r.csv", "--candidates", "c.json", "--caption-column", "note"
    assert "look like `en`" in didascalia("score", *files, "--language", "it", "--no-meteor")[2]


def test_a_models_marks_are_named():
    assert "mark such as <start>" in spelling_warnings(["A kite."], ["<start> A kite. <end>"])[0]
    assert not spelling_warnings(["A kite."], ["A kite."])


def test_chrf_plus_plus_is_sacrebleus_and_the_language_is_judged_where_it_is_known():
    from sacrebleu import CHRF

    references = {"a": ["Ein Hund läuft über die Wiese."], "b": ["Zwei Kinder spielen am Strand."]}
    captions = {
        "a": "Ein brauner Hund läuft durch das Gras.",
        "b": "Two children play on the beach.",
    }
    scores = evaluate(references, captions, "de", java=False).scores
    expected = CHRF(word_order=2).corpus_score(
        [*captions.values()], [*zip(*references.values(), strict=True)]
    )
    assert (scores["chrf_pp"], scores["in_language"]) == (pytest.approx(expected.score), 50)
    assert "in_language" not in evaluate(references, captions, "bzd", java=False).scores
