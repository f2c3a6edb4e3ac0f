from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import rankdata, spearmanr

from didascalia.models.confidence import Confidence, Signals
from didascalia.models.lstm.recipe import LstmRecipe
from didascalia.models.search.familiarity import Familiarity

PRIOR = LstmRecipe.prior


@pytest.fixture
def confidence():
    """Fitted where quality follows `log_prob` alone, and one signal never varies."""
    values = np.random.default_rng(0).normal(size=(500, 4)) * [1, 1, 1, 0]
    ranks = rankdata(values[:, 1]) / 500
    Confidence.fit([Signals(*row) for row in values], dict(enumerate(ranks)), PRIOR).save(Path())
    return Confidence.load(Path())


def test_it_ranks_new_captions_by_the_signal_that_mattered_on_dev(confidence):
    new = np.random.default_rng(1).normal(size=(200, 4)) * [0.3, 1, 1, 0]
    found = [confidence.of(Signals(*row)) for row in new]
    assert spearmanr(found, new[:, 1]).statistic > 0.98
    assert 0 <= min(found) < 0.1 < 0.9 < max(found) <= 1


def test_it_follows_a_check_that_knows_the_collection_until_ratings_say_otherwise():
    values = np.random.default_rng(0).normal(size=(300, 5)) + 1
    signals = [Signals(*row) for row in values]
    assert Confidence.fit(signals, {}, PRIOR, check_accuracy=0.5).weights.similarity == 0
    unrated = Confidence.fit(signals, {}, PRIOR, check_accuracy=0.9)
    assert spearmanr([*map(unrated.of, signals)], values[:, 4]).statistic > 0.85
    assert unrated.of(Signals(-9, 1, 1, 1, 4)) > 0.5  # the sentence was checked, so it can tell
    rated = Confidence.fit(
        signals, {n: values[n, 2] > 1 for n in range(0, 300, 2)}, PRIOR, check_accuracy=0.9
    )
    assert spearmanr([*map(rated.of, signals)], values[:, 2]).statistic > 0.9


def test_it_cannot_tell_of_a_fluent_caption_of_an_unfamiliar_photograph(confidence):
    usual, strange = Signals(0, 2, 0, 0), Signals(-3, 2, 0, 0)
    assert confidence.of(strange) is None
    assert confidence.of(usual) > 0.9
    assert [confidence.is_unfamiliar(each) for each in (usual, strange)] == [False, True]


def test_images_near_the_training_ones_are_the_familiar_ones():
    torch.manual_seed(0)
    kinds = torch.randn(8, 64)
    familiarity = Familiarity(kinds[:6].repeat(500, 1) + 0.3 * torch.randn(3000, 64))
    found = familiarity.of(kinds)
    assert found[:6].min() > 0.9 > 0.5 > found[6:].max()
