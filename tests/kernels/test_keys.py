"""A record's answer depends only on that record and the model, and not on keys that are new."""

import json
import zipfile

import numpy as np
import pytest
from reference import assert_close

import ktesn
from ktesn import AutoClassifier, AutoRegressor, TreeSVC


def customers(count, seed=0):
    """Records, and whether each has more than two orders."""
    random = np.random.default_rng(seed)
    records = [
        {
            "age": int(random.integers(18, 90)),
            "home": {"city": str(random.choice(["Oslo", "Lima"]))},
            "orders": [{"price": float(price)} for price in random.random(random.integers(6))],
        }
        for _ in range(count)
    ]
    return records, np.array([len(record["orders"]) > 2 for record in records], int)


def with_new_keys(record, random):
    """A copy with a key that training never saw there, in some of its objects."""
    record = json.loads(json.dumps(record))
    values = "x", 3.5, None, [], {}, [1, "a"], {"age": 7, "orders": [{"price": 1}]}, True
    for place in record, record["home"], *record["orders"]:
        keys = ["a", "note", "number", "zz", "city" if place is record else "age"]
        if place is record or random.random() < 0.5:
            place[str(random.choice(keys))] = values[random.integers(len(values))]
    return record


MODELS = {
    "svc": TreeSVC,
    "classifier": lambda: AutoClassifier(cv=2),
    "linear": lambda: AutoClassifier(cv=2, route="linear"),
    "regressor": lambda: AutoRegressor(cv=2),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "model"
    ktesn.save(MODELS[request.param]().fit(*customers(80)), path)
    return ktesn.load(path)


def answers(model, records):
    return getattr(model, "decision_function", model.predict)(records)


def test_an_unseen_key_changes_no_answer(model):
    (records, truth), random = customers(60, seed=1), np.random.default_rng(2)
    changed = [with_new_keys(record, random) for record in records]
    assert_close(answers(model, changed), answers(model, records), 1e-6)
    assert model.score(changed, truth) > 0.9


def test_a_record_has_one_answer_in_any_batch(model):
    records = [
        *customers(3, seed=1)[0],
        {"home": {"city": "Oslo"}, "orders": [{"price": 0.5}]},
        {"age": None, "orders": []},
        {"age": 30, "orders": None},
        {"age": "75", "orders": [{"price": "0.5"}]},
        {"note": "x"},
        {},
    ]
    together, random = answers(model, records), np.random.default_rng(0)
    for index, record in enumerate(records):
        for count in 1, 7:
            assert_close(answers(model, [record] * count), together[[index] * count], 1e-6)
    chosen = random.integers(len(records), size=20)
    assert_close(answers(model, [records[index] for index in chosen]), together[chosen], 1e-6)


def test_unseen_values_and_words_still_count():
    for known, new in ({"a": "x"}, {"a": "y"}), ("(S (N x))", "(S (N y) (V z))"):
        kernel = ktesn.KTESN(depth=1, epsilon=0, normalize=True)
        expected = kernel([new], [known])
        assert_close(kernel.fit([known]).transform([new]), expected)


def test_the_keys_of_a_map_are_data_and_its_records_are_kept():
    def records(first):
        sizes = enumerate([1, 4] * 20, first)
        return [{"users": {f"u{n}.{i}": {"role": "a"} for i in range(size)}} for n, size in sizes]

    kernel = ktesn.KTESN(depth=0, epsilon=0).fit(records(0))
    new = records(100)
    assert_close(kernel.transform(new), kernel(new, records(0)))
    new[0]["users"]["u100.0"]["note"] = "x"
    assert_close(kernel.transform(new), kernel.transform(records(100)))


def test_each_view_has_its_own_keys():
    def pairs(first, second):
        return ktesn.Examples({"a": [first], "b": [second]})

    training = pairs({"x": "1a"}, {"y": "2b"})
    kernel = ktesn.default_kernel(training).fit(training)
    found = kernel.transform(pairs({"x": "1a", "y": "2b"}, {"y": "2b", "z": "c"}))
    assert_close(found, kernel.transform(training))


def test_trees_without_their_lengths_get_an_answer_and_a_warning():
    kernel = ktesn.ProfileKernel().fit(ktesn.parse("(a:1,b:2);\n(a:3,b:1);"))
    beside_another = kernel.transform(ktesn.parse("(a,b);\n(a:1,b:1);"))
    with pytest.warns(UserWarning, match="lack the measurement 'length'"):
        assert_close(kernel.transform(ktesn.parse("(a,b);")), beside_another[:1])


@pytest.mark.parametrize("how", ["sliced", "relabelled"])
def test_a_model_file_holds_no_key_that_was_taken_out(how, tmp_path):
    records, y = customers(40)
    forest = ktesn.as_forest([{"bob@secret.example": 3, **records[0]}, *records[1:]])
    if how == "sliced":
        forest, y = forest[1:], y[1:]
    else:
        forest = forest.relabel(lambda label: "user" if "@" in label else label)
        assert forest.measurements.entries("user")[1].tolist() == [3]
    ktesn.save(TreeSVC().fit(forest, y), tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        text = archive.read("model.json")
    assert b"price" in text and b"secret" not in text
