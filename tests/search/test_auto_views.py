"""The automatic models on examples of several trees."""

import numpy as np
import pandas as pd
import pytest
from reference import assert_close, random_forest
from tasks import MOTIFS, QUICK, planted

import ktesn
from ktesn import AutoClassifier, AutoRegressor, Examples


def pairs(count, seed=0):
    """Only whether the two trees share their rare word tells the class."""
    y, random = np.arange(count) % 2, np.random.default_rng(seed)
    verbs = random.integers(4, size=(count, 2))
    first = [f"(S (N w{seed}-{n}) (V v{verbs[n, 0]}))" for n in range(count)]
    second = [f"(S (V v{verbs[n, 1]}) (N {'uw'[y[n]]}{seed}-{n}))" for n in range(count)]
    return pd.DataFrame({"question": first, "answer": second}), y


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_it_learns_what_a_pair_shares(route, tmp_path):
    (train, y), (test, truth) = pairs(60), pairs(30, seed=1)
    ktesn.save(AutoClassifier(route=route, cv=2).fit(train, y), tmp_path / "model")
    model, examples = ktesn.load(tmp_path / "model"), Examples(test)
    assert model.score(test, truth) == 1 and " pair" in model.summary()
    assert model.predict_proba(examples).argmax(axis=1).tolist() == truth.tolist()
    total = model.node_scores(examples[:1]).sum() + model.intercept_
    assert_close(total, model.decision_function(examples[:1]), 1e-9)
    assert {motif.view for motif in model.top_subtrees(train)[1]} == {"question", "answer"}
    with pytest.raises(ValueError, match="answer"):
        model.predict(Examples({"question": examples["question"]}))
    with pytest.raises(ValueError, match="view"):
        model.predict(examples["question"])


def test_a_ranking_takes_the_examples_own_groups():
    table, y = pairs(60)
    examples = Examples(table, targets=y, group_ids=np.arange(60) // 4)
    assert AutoRegressor(scoring="map", cv=2).fit(examples).best_score_ == 1


def test_it_finds_the_one_view_that_matters_and_says_so():
    def views(count, seed):
        noise = {name: random_forest(count, 8, 4, seed=seed + ord(name)) for name in "ac"}
        return Examples(noise | {"b": planted(count, seed)})

    train, test = views(90, 0), views(60, 10)
    model = AutoClassifier(fixed=QUICK, cv=2).fit(train)
    assert model.score(test, test.targets) > 0.85 and "b: subtrees" in model.summary()
    best = model.top_subtrees(train, 1)["a"][0]
    assert (str(best.subtree), best.view) == (MOTIFS["a"], "b")
