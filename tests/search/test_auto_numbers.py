"""The automatic models on trees with measurements."""

import numpy as np
import pytest
from reference import assert_close

import ktesn
from ktesn import AutoClassifier, AutoRegressor


def orders(count, seed=0):
    """Records whose class is whether an item costs more than 50, among idle numbers."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 2
    prices = random.uniform(1, 45, (count, 3))
    prices[y == 1, 0] += 55
    records = [
        {"age": random.normal(), "items": [{"price": p, "weight": random.random()} for p in each]}
        for each in random.permuted(prices, axis=1).tolist()
    ]
    return ktesn.as_forest(records), y


def cherries(count, seed=0, turned=False):
    """Newick in which the class shows in the lengths, and by accident in the order of siblings."""
    random, lines, y = np.random.default_rng(seed), [], np.arange(count) % 2
    for target in y:
        parts = [f"(a:{random.uniform(1, 2) + 0.7 * target},b:1):1", "c:1"]
        lines.append("({},{});".format(*parts[:: -1 if target != turned else 1]))
    return ktesn.parse("\n".join(lines)), y


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_it_learns_from_a_number_and_names_it(route, tmp_path):
    (train, y), (test, truth) = orders(80), orders(40, seed=1)
    ktesn.save(AutoClassifier(route=route, cv=2).fit(train, y), tmp_path / "model")
    model = ktesn.load(tmp_path / "model")
    assert model.score(test, truth) > 0.95
    assert "count most: 'items.price'" in model.summary()
    assert "price" in str(model.top_subtrees(train, 3)[1])
    total = model.node_scores(test[:1]).sum() + model.intercept_
    assert_close(total, model.decision_function(test[:1]), 1e-9)


def test_the_numbers_can_be_left_out():
    model = AutoClassifier(fixed={"bins": None}, cv=2).fit(*orders(40))
    assert model.best_score_ < 0.7 and "count most" not in model.summary()


def test_a_regressor_is_steady_under_a_small_change_of_every_number():
    (train, _), (test, _) = orders(80), orders(40, seed=1)

    def totals(forest):
        return np.add.reduceat(np.nan_to_num(forest.measurements["price"]), forest.offsets[:-1])

    model = AutoRegressor(cv=2).fit(train, totals(train))
    scaled = test.with_measurements(
        {name: 1.001 * each for name, each in test.measurements.items()}
    )
    assert model.score(test, totals(test)) > 0.9
    assert model.score(scaled, totals(test)) == pytest.approx(
        model.score(test, totals(test)), abs=0.01
    )


def test_weights_from_the_classes_do_not_leak_into_the_score():
    random = np.random.default_rng(0)
    records = [{f"key{n}": value for n, value in enumerate(row)} for row in random.random((60, 40))]
    assert AutoClassifier(cv=3).fit(records, np.arange(60) % 2).best_score_ < 0.7


def test_the_order_of_siblings_is_not_used_where_it_means_nothing():
    model = AutoClassifier(cv=2).fit(*cherries(60))
    assert not model.kernel_.reads_order
    plain, turned = (cherries(20, 1, turned)[0] for turned in (False, True))
    assert_close(model.decision_function(turned), model.decision_function(plain), 1e-9)
