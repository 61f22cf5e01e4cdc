"""On the linear route, many nodes may raise C above what the search's sample chose."""

import numpy as np
import pytest

import ktesn
from ktesn.search import classifier


@pytest.mark.parametrize(("noise", "is_raised"), [(0, True), (0.5, False)])
def test_c_rises_only_where_rare_labels_pay(monkeypatch, noise, is_raised):
    monkeypatch.setattr(classifier, "CALIBRATION_TREES", 1500)
    monkeypatch.setattr(ktesn.AutoClassifier, "_most_searched", 60)
    random = np.random.default_rng(0)
    words, fillers = random.integers(0, 300, 6000), random.integers(0, 20, 6000)
    y = np.where(random.random(6000) < 2 * noise, random.random(6000) < 0.2, words % 5 == 0)
    trees = [f"(s (w{word}) (f{filler}))" for word, filler in zip(words, fillers, strict=True)]
    roots = ktesn.Nodes(trees, lambda label: label == "s")
    model = ktesn.AutoClassifier(route="linear", fixed={"depth": 0}).fit(roots, y)
    by_root = model.best_params_["C"] * (model.results_.n_searched / 6000) ** 0.5
    assert (1.1 * by_root < model.best_estimator_.C) == is_raised
