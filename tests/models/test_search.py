import math
from collections import Counter

import numpy as np
import pytest
import torch

from didascalia.data.text.vocabulary import END, START, UNKNOWN
from didascalia.evaluation.baselines import most_typical
from didascalia.models.lstm.beam import BeamSearch
from didascalia.models.lstm.consensus import RIDGE, Consensus, Examples
from didascalia.models.lstm.pairs import Pairs
from didascalia.models.search import Hypothesis
from support.models import KINDS, SHAPE, random_model, random_pairs


def opinionated(kind, seed, words=12):
    decoder = random_model(kind, words, seed).decoder.eval()
    for parameter in decoder.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return decoder, torch.randn(9, *SHAPE)


@torch.no_grad()
def next_word(decoder, features, words):
    """By the plain path, from the start of the caption: nothing is shared with the search."""
    log_probs = decoder(features[None], torch.tensor([[START, *words]]))[0, -1].log_softmax(0)
    log_probs[[START] if words else [START, END]] = -math.inf
    return log_probs


def slow_search(decoder, features, beam, steps):
    live, finished = [(0.0, [])], []
    for _ in range(steps):
        proposed = []
        for score, words in live:
            log_probs = next_word(decoder, features, words)
            for word in log_probs.argsort(descending=True)[:beam].tolist():
                total = score + log_probs[word].item()
                finished.append((total, words)) if word == END else proposed.append(
                    (total, [*words, word])
                )
        live = [each for each in sorted(proposed, reverse=True)[:beam] if each[0] > -math.inf]
    return sorted((each for each in finished if each[0] > -math.inf), reverse=True) or live[:1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("beam", "keep", "steps"), [(2, 1, 8), (3, 1, 8), (3, 5, 6), (15, 2, 3)])
def test_beam_search_equals_the_slow_one(kind, beam, keep, steps):
    decoder, images = opinionated(kind, seed=beam)
    for features, found in zip(images, BeamSearch(decoder, beam, steps, keep)(images), strict=True):
        expected = slow_search(decoder, features, beam, steps)[:keep]
        assert [each.words for each in found] == [words for _, words in expected]
        assert [each.score for each in found] == pytest.approx([s for s, _ in expected], abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_beam_one_is_greedy(kind):
    decoder, images = opinionated(kind, seed=1)
    for features, (found,) in zip(images, BeamSearch(decoder, 1, 10)(images), strict=True):
        words = []
        while (
            len(words) < 10 and (word := int(next_word(decoder, features, words).argmax())) != END
        ):
            words.append(word)
        assert found.words == words


def test_the_gpu_way_of_never_dropping_an_image_gives_the_same_captions():
    decoder, images = opinionated("attentive", seed=2)
    search = BeamSearch(decoder, 3, 8, keep=2)
    dropping = [[each.words for each in found] for found in search(images)]
    search.drops_finished = False
    assert [[each.words for each in found] for found in search(images)] == dropping


@pytest.mark.parametrize(("bias", "length"), [(-1e4, 7), (1e4, 1)])
def test_a_model_that_never_or_always_ends_still_gives_a_caption(bias, length):
    decoder, images = opinionated("show-and-tell", seed=0)
    decoder.output.bias.data[END] = bias
    decoder.output.bias.data[UNKNOWN] = 50
    for (found,) in BeamSearch(decoder, 3, 7, banned=[UNKNOWN])(images):
        assert len(found.words) == length
        assert UNKNOWN not in found.words


def test_consensus_is_ridge_regression_on_dense_ngram_vectors():
    pairs, captions = random_pairs(count=15, words=8)
    consensus = Consensus(Examples.of(pairs), random_model("attentive", 8).vocabulary)

    def grams(words):
        return Counter(
            tuple(words[i : i + n]) for n in range(1, 5) for i in range(len(words) - n + 1)
        )

    known = sorted({gram for caption in captions for gram in grams(caption)})
    idf = np.log([16 / sum(gram in grams(caption) for caption in captions) for gram in known])
    vectors = np.array([[grams(caption)[gram] for gram in known] for caption in captions]) * idf
    for size in range(1, 5):
        own = np.array([len(gram) == size for gram in known])
        vectors[:, own] /= np.maximum(1e-9, np.linalg.norm(vectors[:, own], axis=1, keepdims=True))
    query, images = torch.randn(SHAPE[1]), pairs.features[:, 0].double().numpy()
    units = np.vstack([images, query]) - images.mean(0)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    kernel = np.exp(units @ units.T - 1)
    expected = kernel[-1, :-1] @ np.linalg.solve(kernel[:-1, :-1] + RIDGE * np.eye(15), vectors)
    worth = dict(zip(known, zip(idf, expected, strict=True), strict=True))

    def agreement(words):
        total = 0
        for size in range(1, 5):
            own = [
                (n, *worth.get(g, (math.log(16), 0)))
                for g, n in grams(words).items()
                if len(g) == size
            ]
            norm = math.hypot(*(count * weight for count, weight, _ in own))
            total += sum(weight * value / norm for _, weight, value in own)
        return total * math.exp(-((len(words) - np.mean([*map(len, captions)])) ** 2) / 144)

    candidates = [*captions, [], [3], [7] * 6, captions[0][::-1] + captions[1]]
    found = consensus.agreements(consensus.expect(query), candidates)
    assert found == pytest.approx([*map(agreement, candidates)], abs=1e-4)


def test_consensus_prefers_what_was_said_of_similar_images():
    features = torch.eye(2).repeat(10, 1)[:, None].half()
    dog, cat = [3, 4, 5], [6, 7, 8]
    examples = Examples.of(Pairs(features, range(20), [dog, cat] * 10))
    consensus = Consensus(examples, random_model("attentive").vocabulary)
    candidates = [Hypothesis(dog, -1.0), Hypothesis(cat, -9.0)]
    assert [
        consensus.choose(consensus.expect(each), candidates).words for each in torch.eye(2)
    ] == [dog, cat]


def test_the_fixed_caption_is_the_most_typical():
    sentences = ["Purple trains sing.", "A dog runs.", "A dog sleeps.", "A cat runs.", "!"]
    assert most_typical(sentences) == "A dog runs."
