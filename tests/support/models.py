"""Small decoders and pairs with random contents."""

import string

import numpy as np
import torch

from didascalia.data.text.vocabulary import SPECIAL_TOKENS, Vocabulary
from didascalia.models.lstm.network import Network
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.lstm.settings import DecoderSettings

KINDS = ["show-and-tell", "attentive", "aligned"]
SHAPE = (5, 12)


def random_model(kind, words=20, seed=0, dropout=0.0):
    torch.manual_seed(seed)
    vocabulary = Vocabulary(
        [*SPECIAL_TOKENS, *(f"w{n}" for n in range(words - len(SPECIAL_TOKENS)))], "en"
    )
    model = Network.new(DecoderSettings(kind=kind, width=16, dropout=dropout), vocabulary, SHAPE)
    if kind == "aligned":
        model.decoder.use_word_vectors(torch.nn.functional.normalize(torch.randn(words, SHAPE[1])))
    return model


def tiny_siglip(folder):
    """SigLIP's architecture with random weights, and a tokenizer of letters, saved in `folder`."""
    import transformers
    from tokenizers import Tokenizer, models

    size = {
        "hidden_size": 24,
        "intermediate_size": 24,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    letters = {letter: number for number, letter in enumerate("_?" + string.ascii_lowercase)}
    text = {"vocab_size": len(letters), "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.SiglipConfig(
        text_config=size | text, vision_config=size | {"image_size": 32, "patch_size": 8}
    )
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    tokenizer = Tokenizer(models.BPE(letters, [], unk_token="?"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="_").save_pretrained(
        folder
    )
    return str(folder)


def random_pairs(count=40, words=20, seed=0):
    random = np.random.default_rng(seed)
    features = torch.from_numpy(random.normal(size=(count, *SHAPE))).half()
    captions = [random.integers(3, words, random.integers(1, 12)).tolist() for _ in range(count)]
    return Pairs(features, range(count), captions), captions
