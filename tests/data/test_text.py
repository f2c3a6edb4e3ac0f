import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from didascalia.data.text.tokens import SPACE, join, split, tokenize
from didascalia.data.text.vocabulary import UNKNOWN, Vocabulary

SENTENCES = [
    ("en", "The dog's ball isn't red, and it costs $3.50."),
    ("en", 'A man (in a T-shirt) holds a "Stop" sign.'),
    ("it", "Un cane sull'erba, vicino a un'auto."),
    ("it", "C'è un po' di neve all'ombra."),
    ("fr", "L'homme qu'il voit."),
    ("de", "Ein großer Hund läuft über die Straße."),
    ("es", "¿Dónde está el niño?"),
    ("tr", "İki köpek ırmakta."),
    ("sw", "Ng'ombe wawili."),
    ("hi", "एक कुत्ता घास पर दौड़ रहा है।"),
    ("ar", "كلب يركض على العشب، بسرعة."),
    ("fa", "سگ می\u200cدود."),
    ("th", "สุนัขวิ่งบนหญ้า และแมวนอน"),
    ("zh", "一只狗在草地上跑，有3个人。"),
    ("ja", "犬がフリスビーを追う。"),
]


@pytest.mark.parametrize(("language", "sentence"), SENTENCES)
def test_a_sentence_survives_the_vocabulary(language, sentence, tmp_path):
    Vocabulary.count([sentence], language, 1).save(tmp_path)
    vocabulary = Vocabulary.load(tmp_path)
    numbers = vocabulary.encode(unicodedata.normalize("NFD", sentence))
    assert len(numbers) > 2
    assert UNKNOWN not in numbers
    assert vocabulary.decode(numbers) == sentence


@pytest.mark.parametrize(
    ("language", "sentence", "tokens"),
    [
        ("it", "Sull’erba, un'auto", "sull' erba , un' auto"),
        ("en", "A dog's toy .", "a dog 's toy ."),
        ("hi", "कुत्ता दौड़ता", "कुत्ता दौड़ता"),
        ("th", "วิ่งบน", "วิ่ ง บ น"),
        ("zh", "一只狗", "一 只 狗"),
    ],
)
def test_tokens(language, sentence, tokens):
    assert tokenize(sentence, language) == tokens.split()


def test_rare_words_are_unknown():
    vocabulary = Vocabulary.count(["A dog", "a dog", "a cat"], "en", 2)
    assert vocabulary.decode(vocabulary.encode("a cat dog")) == "A <unk> dog"


def test_only_turkish_and_azerbaijani_have_a_dotless_i():
    assert [tokenize("I", code)[0] for code in ("tr", "az-Latn", "trv")] == ["ı", "ı", "i"]


@given(st.text(), st.sampled_from(["en", "it", "th", "tr"]))
def test_no_letter_is_lost_and_no_token_is_blank(text, language):
    tokens = split(text, language)
    assert all(token and token == token.strip() for token in tokens)
    letters = [c for c in unicodedata.normalize("NFC", text) if c.isalpha()]
    assert [c for c in "".join(tokens) if c.isalpha()] == letters
    assert SPACE not in join(tokens, language).split()
