"""The parts of the aligned recipe. Training and search hold its decoder as they do the others."""

from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoImageProcessor, AutoTokenizer, SiglipModel

from didascalia import DidascaliaError
from didascalia.data.captions import Caption, write_captions
from didascalia.data.sources.scenes import Scene
from didascalia.data.text.vocabulary import END, Vocabulary
from didascalia.models.cells import train_cell
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.encoders.features import save_features
from didascalia.models.encoders.settings import EncoderSettings
from didascalia.models.encoders.siglip import DEFAULTS, ImageTower
from didascalia.models.encoders.words import TextEncoder, encode_words
from didascalia.models.kinds import recipe_from
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.consensus import Examples
from didascalia.models.lstm.constraints import Constraints
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.tensors import load_tensors, save_tensors
from didascalia.storage.files import read_json
from support.models import SHAPE, random_model, tiny_siglip

CPU = torch.device("cpu")


@torch.no_grad()
def test_both_towers_equal_transformers_own(empty_cache, monkeypatch):
    settings = EncoderSettings(name=tiny_siglip(Path("siglip")), regions=2)
    picture, words = Scene.named("a").draw(), ["a", "red", "star"]
    pixels = AutoImageProcessor.from_pretrained("siglip")(picture, return_tensors="pt")
    tokens = AutoTokenizer.from_pretrained("siglip")(words, padding="max_length", max_length=64)
    expected = SiglipModel.from_pretrained("siglip")(torch.tensor(tokens["input_ids"]), **pixels)

    features = Encoder(settings, CPU).encode([picture])
    assert features.shape == (1, 5, 24)
    assert torch.cosine_similarity(features[:, 0].float(), expected.image_embeds).item() > 0.9999

    Vocabulary.count(["A Red star."], "en", 1).save(Path())
    encode_words(Path(), Path(), settings)
    vectors = load_tensors(Path("words.safetensors"))["vectors"]
    assert not vectors[:4].any()  # the marks, and the full stop
    centred = expected.text_embeds - expected.text_embeds.mean(0)
    assert torch.cosine_similarity(vectors[4:], centred).min() > 0.999

    monkeypatch.delattr(TextEncoder, "encode")  # each word is encoded once
    encode_words(Path(), Path(), settings)


@pytest.mark.parametrize("lost", [None, "tokenizer_config.json", "tokenizer.json"])
def test_the_text_tower_fetches_what_the_image_tower_left_on_the_hub(hub, lost):
    local, remote = EncoderSettings(name=tiny_siglip(hub.root)), EncoderSettings(name="some/model")
    expected = TextEncoder(local, CPU).encode(["red", "star"])
    Encoder(remote, CPU)
    if lost:
        hub.refused = {lost}
        with pytest.raises(DidascaliaError, match="Could not load the model some/model"):
            TextEncoder(remote, CPU)
        hub.refused = set()
    assert TextEncoder(remote, CPU).encode(["red", "star"]).equal(expected)
    hub.requests.clear()
    assert TextEncoder(remote, CPU).encode(["red", "star"]).equal(expected)
    assert not hub.requests


def test_merging_equal_tokens_changes_nothing():
    config = DEFAULTS | {"hidden_size": 24, "intermediate_size": 24, "num_attention_heads": 2}
    tower = ImageTower(config | {"num_hidden_layers": 3, "image_size": 32, "patch_size": 8}).eval()
    tower.embeddings["position_embedding"].weight.zero_()
    pixels = torch.randn(3, 3, 32, 32)
    pixels[:, :, :16, :8] = pixels[:, :, :16, 8:16]  # two patches equal their neighbours
    with torch.no_grad():
        torch.testing.assert_close(tower(pixels, merge=2), tower(pixels), atol=1e-4, rtol=1e-4)
        assert not tower(pixels, merge=8)[1].allclose(tower(pixels)[1], atol=0.01)


def test_bfloat16_features_are_close_to_the_plain_ones():
    name, picture = tiny_siglip(Path("siglip")), Scene.named("a").draw()
    plain, in_bf16 = (
        Encoder(EncoderSettings(name=name, regions=2, bfloat16=each), CPU).encode([picture]).float()
        for each in (False, True)
    )
    assert torch.cosine_similarity(plain, in_bf16, dim=-1).min() > 0.999


def test_an_encoder_without_a_text_tower_is_refused():
    with pytest.raises(DidascaliaError, match=r"needs a SigLIP encoder.*decoder\.kind"):
        TextEncoder(EncoderSettings(name="pixels"), CPU)


@pytest.mark.parametrize("known", [True, False])
def test_dev_decides_whether_the_word_vectors_are_used(known):
    random_model("aligned").vocabulary.save(Path())
    vectors, words = torch.randn(20, SHAPE[1]), torch.arange(170) % 17
    write_captions(
        Path(), [Caption(str(n), str(n), f"w{word}") for n, word in enumerate(words.tolist())]
    )
    features = torch.randn(170, *SHAPE) + (vectors[words + 3, None] if known else 0)
    save_features(Path(), [*map(str, range(170))], features.half(), "")
    save_tensors(Path("words.safetensors"), {"vectors": vectors})
    here, training = Path(), {"epochs": 1, "learning_rate": 0.01}
    written = {"base": "paper", "decoder": {"kind": "aligned", "width": 16}, "training": training}
    data = [here], [here], here, here
    train_cell(here, recipe_from(written), "en", 1, *data, vocabulary=here, text_tower_vectors=here)
    history = read_json(Path("history.json"))
    assert history["alignment"] > 0.9 if known else 0.4 < history["alignment"] < 0.6
    assert history["word_vectors"] == Network.load(here, CPU).decoder.word_vectors.any() == known


def test_the_search_does_not_repeat_or_break_off_unless_the_training_captions_do():
    model, features = random_model("attentive"), torch.randn(30, *SHAPE)
    article, noun = 3, 4
    taught = [[article, 4 + n % 16, article, 4 + (n + 1) % 16] for n in range(32)]
    examples = Examples.of(Pairs(features, [0] * 32, taught))
    model.decoder.bias.data[[article, noun, END]] = torch.tensor([3.0, 3.0, 2.0])

    def written(constrain):
        search = BeamSearch(model.decoder.eval(), 6, 8, keep=20, constrain=constrain)
        return [each.words for found in search(features) for each in found if len(each.words) < 8]

    free, bound = written(None), written(Constraints.of(examples, model.vocabulary).apply)
    assert any(words.count(noun) > 1 for words in free)
    assert any(words[-1] == article for words in free)
    assert all(words.count(word) == 1 for words in bound for word in words if word != article)
    assert all(words[-1] != article for words in bound)
    assert any(words.count(article) > 1 for words in bound)


@pytest.mark.parametrize(
    ("borrowed", "own_share", "own_uses"), [(90, 0.3, 30), (50, 0.3, 50), (0, 0.3, 100)]
)
def test_own_pairs_fill_at_least_their_share_of_an_epoch(borrowed, own_share, own_uses):
    pairs = Pairs(torch.zeros(1, *SHAPE), [0] * 100, [[3]] * 100, borrowed)
    order = pairs.epoch(np.random.default_rng(0), own_share)
    own = order[order < 100 - borrowed]
    assert (len(order), len(own), len(set(own))) == (100, own_uses, 100 - borrowed)
