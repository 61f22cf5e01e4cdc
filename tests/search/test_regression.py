"""Logarithms, trends, intervals, and trees that are unlike the training trees."""

import csv
import json

import numpy as np
import pytest
from reference import assert_close
from tasks import QUICK, planted

import ktesn
from ktesn import AutoClassifier, AutoRegressor

ROUTES = pytest.mark.parametrize("route", ["gram", "linear"])


def records(values):
    return ktesn.as_forest([{"x": float(x), "kind": "a"} for x in values])


def phylogenies(count, seed, unit=1):
    """Each tree's rate sets the scale of its lengths."""
    random, lines = np.random.default_rng(seed), []
    rates = random.uniform(1, 5, count)
    for rate in rates:
        lengths = unit * random.gamma(4, 1 / rate, 8)
        lines.append("((a:{},b:{}):{},((c:{},d:{}):{},e:{}):{});".format(*lengths))
    return ktesn.parse("\n".join(lines)), rates


@ROUTES
@pytest.mark.parametrize("noise", [0, 5])
def test_a_trend_goes_on_past_the_training_range(route, noise, tmp_path):
    x = np.arange(101.0)
    y = 2 * x + np.random.default_rng(0).normal(0, noise, len(x))
    ktesn.save(AutoRegressor(route=route, cv=3).fit(records(x), y), tmp_path / "model")
    model, far = ktesn.load(tmp_path / "model"), records([150, 1000, -50])
    assert model.predict(far) == pytest.approx([300, 2000, -100], rel=0.08)
    assert "trend of target 0: in the sum of 'x'" in model.summary()
    scores = model.node_scores(far[1:2])
    assert_close(scores.sum() + model.intercept_, model.predict(far[1:2]), 1e-9)
    assert far[1].labels[scores.argmax()] == "x"


@pytest.mark.parametrize("shape", [lambda x: x > 50, lambda x: np.tanh((x - 50) / 10)])
def test_a_target_that_levels_off_gets_no_trend(shape):
    x = np.arange(101.0)
    model = AutoRegressor(cv=3).fit(records(x), shape(x))
    assert model.predict(records([1000])) == pytest.approx(1, abs=0.1)


@ROUTES
def test_each_target_has_its_own_scale_and_score(route):
    random = np.random.default_rng(0)
    x = random.uniform(0, 6, 150)
    wave = np.sin(x) + random.normal(0, 0.1, (2, 150))
    y = np.column_stack([np.exp(3 * wave[0]), 5 + wave[1], random.normal(size=150)])
    model = AutoRegressor(route=route, cv=3).fit(records(x), y)
    assert model.best_params_["log_targets"] == (0,)
    scores = model.summary().partition("r2 of each target: ")[2].splitlines()[0].split(", ")
    assert float(scores[1]) > 0.9 and float(scores[2]) < 0.1
    tree = records([1.5])
    assert_close(
        model.node_scores(tree).sum(axis=0) + model.intercept_, model.predict(tree)[0], 1e-9
    )
    low, high = model.predict_interval(records([1.5, 4.7]))
    assert low.shape == (2, 3) and (low[:, 0] > 0).all()
    assert (high - low)[0, 0] > 50 * (high - low)[1, 0]


def test_the_transforms_can_be_fixed():
    x = np.arange(1.0, 41)
    fixed = {"log_targets": [0], "trend_targets": []}
    model = AutoRegressor(fixed=fixed, cv=2).fit(records(x), x)
    assert model.best_params_["log_targets"] == [0] and model.predict(records([400])) < 45
    with pytest.raises(ValueError, match="positive"):
        model.fit(records(x), x - 5)
    with pytest.raises(ValueError, match="by their numbers"):
        AutoRegressor(fixed={"log_targets": True}).fit(records(x), x)


@pytest.fixture(scope="module", params=["gram", "linear"])
def rate_model(request):
    return AutoRegressor(route=request.param, cv=3).fit(*phylogenies(600, 0))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_an_interval_covers_what_it_says(rate_model, coverage):
    trees, rates = phylogenies(1000, 1)
    low, high = rate_model.predict_interval(trees, coverage)
    assert np.mean((low <= rates) & (rates <= high)) == pytest.approx(coverage, abs=0.07)
    assert (low <= rate_model.predict(trees)).all() and (high - low).mean() < 2.5
    assert rate_model.predict_interval(trees[:0])[0].shape == (0,)


def test_an_interval_needs_a_coverage_and_held_out_trees(rate_model):
    with pytest.raises(ValueError, match="between 0 and 1"):
        rate_model.predict_interval(phylogenies(1, 1)[0], 90)
    with pytest.raises(ValueError, match="too few trees"):
        AutoRegressor().fit(["(a)"], [1.0]).predict_interval(["(a)"])


@pytest.mark.parametrize("unit", [365, 1 / 365, 30])
def test_lengths_in_another_unit_are_unfamiliar(rate_model, unit):
    assert rate_model.is_unfamiliar(phylogenies(400, 1)[0]).mean() < 0.05
    assert rate_model.is_unfamiliar(phylogenies(400, 1, unit)[0]).mean() > 0.97


def test_trees_without_their_lengths_are_unfamiliar(rate_model):
    trees = phylogenies(5, 1)[0].with_measurements({"length": None})
    with pytest.warns(UserWarning, match="length"):
        assert rate_model.is_unfamiliar(trees).all()


def test_other_labels_and_sizes_are_unfamiliar_to_a_classifier():
    model = AutoClassifier(fixed=QUICK).fit(planted(90))
    assert model.is_unfamiliar(planted(200, seed=1)).mean() < 0.05
    foreign = "(html " + "(div (span) (img))" * 5 + ")"
    assert model.is_unfamiliar([foreign, "(root " + "(p)" * 500 + ")"]).all()
    assert model.is_unfamiliar(planted(3)[:0]).shape == (0,)


def test_the_command_writes_the_interval_and_the_mark(command, tmp_path):
    for name, values in ("train", np.linspace(10, 20, 60)), ("new", [15, 15_000]):
        lines = (json.dumps({"x": x, "target": 2 * x + np.sin(9 * x)}) for x in values)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    assert command("train", "train.jsonl", "--target-column", "target", "-o", "m.ktesn")[0] == 0
    for _ in range(2):  # the second run replaces the first one's table
        status, _, errors = command("predict", "m.ktesn", "new.jsonl", "-o", "out.csv")
        assert status == 0 and "unfamiliar: 1 of 2 trees" in errors
    usual, odd = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert float(usual["low"]) < float(usual["prediction"]) < float(usual["high"])
    assert (usual["unfamiliar"], odd["unfamiliar"]) == ("0", "1")
