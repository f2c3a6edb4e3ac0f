"""A score means what its name says, in any spelling."""

import json
from pathlib import Path

import pytest
from sacrebleu import CHRF

from didascalia import score
from didascalia.evaluation.java import has_java

pytestmark = pytest.mark.filterwarnings("ignore:CIDEr weighs")
GLOTTAL = {
    "yua": ["Le ch'upalo' ku janal.", "Yaan jump'éel che' te'elo'."],
    "haw": ["Ua 'ike au i ka 'iole.", "He manu 'ele'ele kēlā."],
    "uz": ["Qishloqda tog' va bog' bor.", "Yo'lda o'n qo'y turibdi."],
    "gn": ["Mitãkuña'i oñembosarái.", "Pe jagua hũ oho ka'aguýpe."],
}
WIXARIKA = ["N+ ts+k+ p+ta+ye.", "+k+ m+xa +ari."]


def scored(references, candidates, language, meteor=False):
    sides = {n: [text] for n, text in enumerate(references)}, dict(enumerate(candidates))
    return score(*sides, language, meteor=meteor)


def test_chrf_is_sacrebleus_of_the_captions_as_they_are_written():
    references = ["A kite, high above Leeds.", "Two dogs don't share a bone!"]
    candidates = ["a kite high above leeds", "two dogs don't share a bone"]
    expected = CHRF().corpus_score(candidates, [references]).score
    assert scored(references, candidates, "en")["chrf"] == pytest.approx(expected)
    assert expected < 90


@pytest.mark.parametrize("language", GLOTTAL)
def test_a_lost_glottal_stop_is_a_wrong_word(language):
    result = scored(GLOTTAL[language], [t.replace("'", " ") for t in GLOTTAL[language]], language)
    assert max(result["rouge_l"], result["bleu1"], result["chrf"]) < 90


@pytest.mark.parametrize("typed", "’‘ʻʼ`´ꞌ")
@pytest.mark.parametrize("language", GLOTTAL)
def test_every_way_of_typing_it_is_the_same_letter(language, typed):
    result = scored(GLOTTAL[language], [t.replace("'", typed) for t in GLOTTAL[language]], language)
    assert [result["rouge_l"], result["chrf"]] == pytest.approx([100, 100])


@pytest.mark.parametrize(
    ("language", "references", "candidates"),
    [
        ("hch", WIXARIKA, [text.replace("+", "ɨ") for text in WIXARIKA]),
        ("fa", ["یک کودک", "یک کیک"], ["يك كودك", "يك كيك"]),
        ("ro", ["Un pește roșu", "O rață"], ["Un peşte roşu", "O raţă"]),
    ],
)
def test_twin_letters_are_one(language, references, candidates):
    result = scored(references, candidates, language)
    assert [result["rouge_l"], result["chrf"]] == pytest.approx([100, 100])


@pytest.mark.parametrize("meteor", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_words_that_share_only_a_plus_share_nothing(meteor):
    if meteor and not has_java():
        pytest.skip("Java is not installed")
    result = scored(WIXARIKA, ["H+ t+w+ y+xa+ne", "+t+ w+ki +eni"], "hch", meteor)
    assert result["meteor" if meteor else "bleu1"] == pytest.approx(0, abs=1e-6)


def test_a_blank_candidate_in_a_table_scores_nothing(didascalia):
    Path("r.csv").write_text("a.jpg,A red kite.\nb.jpg,A grey goat.\nc.jpg,A wet dog.\n")
    Path("c.csv").write_text("image,caption\na.jpg,A red kite.\nb.jpg,\nc.jpg,#N/A\n")
    command = "score", "--references", "r.csv", "--candidates", "c.csv", "--no-meteor", "--json"
    result = json.loads(didascalia(*command)[1])
    assert (result["images"], result["rouge_l"]) == (3, pytest.approx(100 / 3))
