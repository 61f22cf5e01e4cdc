"""Explanations name the key that decides, by its path, whether it holds strings or numbers."""

import numpy as np
import pytest
from reference import assert_close

import ktesn
from ktesn import AutoClassifier, AutoRegressor, ProfileKernel, TreeSVC
from ktesn.cli import main


def invoices(count, seed=0):
    random = np.random.default_rng(seed)

    def party():
        return {"land": str(random.choice(["no", "pe"])), "amount": random.uniform(0, 100)}

    return [
        {
            "name": f"name{seed}-{n}",
            "buyer": party(),
            "seller": party(),
            "lines": [{"size": random.random()} for _ in range(random.integers(1, 6))],
        }
        for n in range(count)
    ]


RULES = {
    "buyer.land": lambda record: record["buyer"]["land"] == "no",
    "seller.amount": lambda record: record["seller"]["amount"] > 60,
    "lines": lambda record: len(record["lines"]) > 2,
}


@pytest.mark.parametrize("route", ["gram", "linear"])
@pytest.mark.parametrize("path", RULES)
def test_the_key_that_counts_most_is_named_by_its_path(path, route):
    records = invoices(120)
    model = AutoClassifier(cv=2, route=route).fit(records, list(map(RULES[path], records)))
    assert f"count most: '{path}" in model.summary()


def test_a_string_is_named_without_a_profile():
    records = invoices(120)
    y = list(map(RULES["buyer.land"], records))
    model = AutoClassifier(cv=2, fixed={"bins": None}).fit(records, y)
    assert "count most: 'buyer.land'" in model.summary() and "amount" not in model.summary()


def test_a_number_that_only_the_trend_reads_is_named():
    records = [{"a": {"x": x}, "b": y} for x, y in np.random.default_rng(0).random((60, 2))]
    model = AutoRegressor(cv=2).fit(records, [2 * record["a"]["x"] for record in records])
    assert "count most: 'a.x'" in model.summary()


@pytest.fixture(scope="module", params=[None, ProfileKernel()], ids=["default", "profile"])
def model(request):
    records = invoices(120)
    y = np.array(list(map(RULES["seller.amount"], records)), int)
    return AutoClassifier(kernel=request.param, cv=2).fit(records, y)


def test_the_node_and_the_range_that_decide_are_found(model):
    record = invoices(1, seed=1)[0] | {"seller": {"amount": 95, "land": "no"}}
    forest, scores = ktesn.as_forest([record]), model.node_scores([record])
    assert forest.measurements["amount"][scores.argmax()] == 95
    assert_close(scores.sum() + model.intercept_, model.decision_function(forest), 1e-6)
    assert "≤amount" in str(model.top_subtrees(invoices(120), 1)[1])


def test_an_unseen_key_scores_nothing_and_keeps_its_place(model):
    [record] = invoices(1, seed=1)
    scores = model.node_scores([record | {"about": {"x": "y"}}])
    assert_close(scores, np.insert(model.node_scores([record]), 1, [0, 0, 0]), 1e-6)


def test_the_command_explains_a_lone_profile(tmp_path, capsys):
    trees = [f"((a:{1 + n % 2 + n / 100},b:1):1,c:{n % 7});" for n in range(40)]
    (tmp_path / "trees.nwk").write_text(trees[1])
    ktesn.save(TreeSVC(ProfileKernel()).fit(trees, np.arange(40) % 2), tmp_path / "model")
    main(["explain", str(tmp_path / "model"), str(tmp_path / "trees.nwk"), "--top", "1"])
    assert "length=2.01" in capsys.readouterr().out


@pytest.mark.parametrize("alone", [True, False])
def test_the_matches_of_a_profile_add_up_to_the_kernel(alone):
    forest = ktesn.as_forest(invoices(40))
    kernel = (ProfileKernel() if alone else ktesn.default_kernel(forest)).fit(forest)
    found = kernel.explain(forest[0], forest[1])
    weights = [match.weight for match in found]
    assert weights == sorted(weights, reverse=True)
    assert_close(sum(weights), kernel(forest[:1], forest[1:2])[0, 0], 1e-9)
    assert any("amount" in str(match.subtree_a) for match in found)
