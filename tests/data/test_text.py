import csv
import json
import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from didascalia.data.text.tokens import SPACE, fold, split, tokenize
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
    vocabulary = Vocabulary.count([text], language, 1)
    assert SPACE not in vocabulary.decode(vocabulary.encode(text)).split()


# Each has a spacing that no one rule for all languages could give.
WRITTEN = {
    "en": ["A U.K. van by the boys' red/white hut.", "A 'Stop' sign - 5% off, R&B + jazz!"],
    "it": ["L’uomo con un po' d'uva e/o mele.", "Un cartello dell'80% in via Sant'Anna."],
    "fr": ["Attention : un chien « méchant » !", "Un rabais de 30 % chez l’épicier ?"],
    "de": ["Ein Obst- und Gemüsestand, z. B. in Köln.", "Das Schild „Halt“ zeigt 30 km/h."],
    "tr": ["Tabelada %25 yazıyor.", "İzmir'de 3'üncü durak ve/veya iskele."],
    "el": ["Ένας σκύλος βγαίνει απ' το νερό.", "Μια γάτα σ' ένα κουτί (μικρό)."],
    "vi": ["Hai đứa_trẻ chơi bóng_đá.", "Một chiếc xe_đạp màu đỏ/đen."],
    "ru": ["Знак «Стоп» — у дома № 5.", "Скидка 10 % на чай/кофе."],
    "ar": ["لافتة تقول «قف» و/أو «تمهل».", "خصم %20 على الشاي، اليوم."],
    "hi": ["एक कुत्ता/बिल्ली घास पर है ।", "दुकान पर 50% छूट है ।"],
    "ko": ['아이가 "안녕"이라고 쓴 종이(흰색)를 든다.', "TV를 보는 남자 2명."],
    "th": ["หมา 2 ตัววิ่งบนหญ้า และแมวนอน", "เด็กดู TV ในห้อง"],
    "zh": ["女孩穿着T恤看DVD。", "门上写着“出口”，有50%的人。"],
    "ja": ["男性がUSBケーブルを持つ。", "PCの横に「止まれ」の札、2枚。"],
}


@given(st.data(), st.sampled_from(sorted(WRITTEN)))
@settings(max_examples=100)
def test_a_learnt_caption_is_printed_as_it_was_written(data, language):
    learnt = data.draw(st.lists(st.sampled_from(WRITTEN[language]), min_size=1, max_size=6))
    Vocabulary.count(learnt, language, 1).save(Path())
    vocabulary = Vocabulary.load(Path())
    for sentence in learnt:
        assert vocabulary.decode(vocabulary.encode(sentence)) == sentence


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["A kite dips. A boy runs.", "A boy holds a kite."]),
        (
            "en",
            ["A boy by the gate.", "A cow stands. The gate is shut.", "It rains! The cow sits."],
        ),
        ("en", ["A new tram in New Delhi.", "A new kite.", "A boy with a new hat."]),
        ("en", ["A pole of approx. six feet.", "A church of St. Brannock.", "A dog. A cat."]),
        ("en", ["A US flag behind us.", "They wave at us.", "iPhone on a desk."]),
        ("es", ["¿Un niño come?", "¡Qué alto es un pino!", "Un gato ve un pez."]),
        ("nl", ["IJzer ligt op straat.", "Een hek van ijzer."]),
        ("haw", ["ʻEkolu mau manu.", "Aia ʻekolu mau hale."]),
        ("ka", ["კატა ზის.", "შავი კატა დგას."]),
        ("de", ["Das Essen ist heiß.", "Zwei Kinder essen Eis.", "Sie essen Brot."]),
    ],
)
def test_capitals_are_printed_as_they_were_written(language, sentences):
    Vocabulary.count(sentences, language, 1).save(Path())
    vocabulary = Vocabulary.load(Path())
    assert [vocabulary.decode(vocabulary.encode(text.lower())) for text in sentences] == sentences


def test_capitals_carry_over_to_new_sentences_and_shouting_does_not():
    learnt = ["A kite dips. A boy runs.", "A new tram in New Delhi.", "A BOY IN A TRAM"]
    vocabulary = Vocabulary.count([*learnt, "The boy has a new kite."], "en", 1)
    for sentence in ["A tram runs. The kite dips.", "A boy in New Delhi has the new kite."]:
        assert vocabulary.decode(vocabulary.encode(sentence)) == sentence


@pytest.mark.parametrize(
    ("language", "learnt", "new"),
    [
        ("uz", ["Bu tog‘ baland.", "Uy yonida bog‘ bor."], "Tog‘ yonida bog‘ baland."),
        ("haw", ["He 'iole kēlā.", "Ua 'ai ka manu."], "Ua 'ai ka 'iole."),
        ("hch", ["N+ ts+k+ puwe.", "Tewi +ari m+xa."], "Ts+k+ +ari tewi n+."),
        ("moh", ["Ka:ri ne é:rhar.", "Ne takò:s."], "É:rhar ne ka:ri."),
    ],
)
def test_a_sign_that_is_a_letter_stays_in_its_word(language, learnt, new):
    vocabulary = Vocabulary.count(learnt, language, 1)
    assert len(vocabulary.encode(new)) == len(new.split()) + 1
    assert vocabulary.decode(vocabulary.encode(new)) == new


def test_an_apostrophe_typed_two_ways_is_one_word_printed_the_commoner_way():
    vocabulary = Vocabulary.count(["Bu tog‘.", "U tog‘.", "Ana tog'."], "uz", 3)
    assert vocabulary.decode(vocabulary.encode("tog`")) == "Tog‘"


def test_real_captions_in_four_languages_are_printed_as_written(real_data):
    with (real_data / "multi30k/translations.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[:2000]
    for language in ("en", "de", "fr", "cs"):
        texts = [re.sub(r" (?=[.,])", "", " ".join(row[language].split())) for row in rows]
        vocabulary = Vocabulary.count(texts, language, 1)
        printed = [vocabulary.decode(vocabulary.encode(text)) for text in texts]
        assert [fold(each, language) for each in printed] == [fold(t, language) for t in texts]


def test_what_is_learnt_of_one_number_holds_for_another():
    vocabulary = Vocabulary.count(["Vitrinde %40 yazıyor", "Kapıda 7 kedi"], "tr", 1)
    assert vocabulary.decode(vocabulary.encode("kapıda % 7 yazıyor")) == "Kapıda %7 yazıyor"


def test_a_tokenised_corpus_is_printed_as_sentences():
    sentence = 'A dog \'s " toy " ( red ) , wet .'
    vocabulary = Vocabulary.count([sentence], "en", 1)
    assert vocabulary.decode(vocabulary.encode(sentence)) == 'A dog\'s "toy" (red), wet.'


def test_segmented_chinese_spends_no_step_on_a_space():
    sentences = ["一个 女孩 在 海边 的 沙滩 上 跑步 。", "两 只 小狗 在 沙滩 上 玩"]
    vocabulary = Vocabulary.count(sentences, "zh", 1)
    for sentence in sentences:
        assert len(vocabulary.encode(sentence)) == len(sentence.replace(" ", ""))
        assert vocabulary.decode(vocabulary.encode(sentence)) == sentence


def test_a_vocabulary_without_spacing_prints_by_the_first_rules():
    words = ["<s>", "</s>", "<unk>", "穿", "T", "恤", "▁", "狗", "a", "’", "/", "%", "4"]
    stored = {"format": 1, "language": "zh", "words": words}
    Path("vocabulary.json").write_text(json.dumps(stored))
    assert Vocabulary.load(Path()).decode(range(3, len(words))) == "穿 T 恤 狗 a’ /% 4"
