"""Equal records are the most similar, and numbers that lie further apart are never more similar."""

import numpy as np
import pytest
from reference import assert_close

import ktesn
from ktesn import MeasurementKernel, TreeSVC, explore, nearest
from ktesn.approx import index, neighbours


def test_against_the_formula():
    table = np.random.default_rng(0).normal([0, 1e9, 5], [1, 1000, 1e-6], (41, 3))
    records = [dict(zip("abc", row, strict=True)) for row in table.tolist()]
    deviations = np.sort(abs(table - np.median(table, axis=0)), axis=0)[1:]
    scaled = (table - table[0]) / np.quantile(deviations, 0.9, axis=0, method="lower")
    distances = abs(scaled[:, np.newaxis] - scaled).sum(axis=2)
    expected = 1 / (1 + 2 * distances / np.median(distances[distances > 0]))
    assert_close(MeasurementKernel(gamma=2)(records), expected, 1e-9)


def test_several_values_are_compared_in_sorted_order():
    trees = ktesn.parse("(a:1,a:2,a:3,a:4);\n(a:4,a:3,a:2,a:1);\n(a:1,a:2.5,a:2.5,a:4);")
    matrix = MeasurementKernel()(trees)
    assert matrix[0, 1] == 1 and matrix[0, 2] < 0.9


SHAPES = {
    "flat": lambda x, r: {"x": x, "age": r.normal(), "city": f"c{r.integers(3)}"},
    "quoted": lambda x, r: {"x": str(x), "age": str(r.integers(3))},
    "point": lambda x, r: {"at": [x, r.random()]},
    "nested": lambda x, r: {"a": {"v": x}, "b": {"v": 1e6 * r.random()}, "version": 4},
    "listed": lambda x, r: {"items": [{"p": x}, *({"p": p} for p in r.random(r.integers(5)))]},
    "wide": lambda x, r: {"x": x} | {f"k{n}": r.random() for n in range(150)},
    "sparse": lambda x, r: {"x": x} | {f"k{r.integers(300)}": r.random() for _ in range(3)},
    "newick": lambda x, r: f"((a:{x},b:{r.random()}):1,c:{r.random()});",
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_the_similarity_falls_with_the_distance_even_beyond_the_range(shape, seed):
    random = np.random.default_rng(seed)
    draw = [random.random, random.lognormal, lambda: float(random.integers(1000))][seed]
    others = [SHAPES[shape](draw(), random) for _ in range(60)]
    start, steps = draw(), np.geomspace(1e-3, 1e6, 20) * np.resize([1, -1], 20)
    variants = [SHAPES[shape](start + step, np.random.default_rng(9)) for step in [0, *steps]]
    indices, scores = nearest(variants[:1], others + variants[::-1], k=81)
    assert indices[0, 0] == 80 and scores[0, 0] == pytest.approx(1)
    assert indices[indices >= 60].tolist() == list(range(80, 59, -1))
    unseen = MeasurementKernel().fit(others)(variants[:1], variants)[0]
    assert (np.diff(unseen) < 0).all()


def test_a_number_finds_its_equal_and_then_its_neighbours():
    records = [{"a": n} for n in range(1000)]
    found = nearest([{"a": 560}, {"a": 17_000}, {"a": 560, "note": "x"}], records, k=3).indices
    assert found.tolist() == [[560, 559, 561], [999, 998, 997], [560, 559, 561]]


@pytest.mark.parametrize(
    "record",
    [
        lambda u, v: {"a": {"v": u}, "b": {"v": v}},
        lambda u, v: {"rows": [{"kind": "a", "v": u}, {"kind": "b", "v": v}]},
        lambda u, v: f"(a:{u},b:{v});",
    ],
)
def test_the_same_numbers_in_other_places_are_less_similar(record):
    indices, scores = nearest([record(1, 9)], [record(9, 1), record(1, 9), record(3, 4)], k=2)
    assert indices[0, 0] == 1 and scores[0, 1] < 0.999


def test_a_constant_that_marks_some_nodes_counts():
    marks = [np.nan, 1, np.nan, np.nan, np.nan, 1]
    trees = ktesn.parse("(r (a) (b))\n" * 2).with_measurements({"mark": marks})
    assert nearest(trees[1:], trees, k=1).indices.tolist() == [[1]]
    assert "Profile" in repr(ktesn.default_kernel(trees))


def test_extreme_numbers_give_finite_similarities():
    values = [-np.inf, -1e308, -1, 0, 5e-324, 1e-310, 1, 1e308, np.inf]
    for some in values, values[3:6]:
        kernel = MeasurementKernel().fit([{"x": x} for x in some])
        matrix = kernel.transform([{"x": x} for x in values])
        assert (matrix >= 0).all() and (matrix <= 1).all()


def people(count):
    return [{"name": f"name{n}", "mail": f"mail{n}"} for n in range(count)]


def test_a_constant_number_changes_nothing():
    forest = ktesn.as_forest([person | {"version": 4} for person in people(40)])
    assert_close(nearest(forest).scores, nearest(forest.replace(measurements=None)).scores)
    assert nearest(forest).scores.max() < 0.1 and not explore(forest).copies


@pytest.mark.parametrize("extra", [{}, {"version": 4}])
def test_no_profile_swamps_rare_strings_where_no_number_varies(extra):
    records, y = [person | extra for person in people(120)], np.arange(120) % 2
    model = TreeSVC().fit(records, y)
    assert "Profile" not in repr(model.kernel_)
    assert model.score([record | {"mail": "new"} for record in records], y) == 1


@pytest.mark.parametrize("n_keys", [0, 8])
def test_a_number_far_beyond_the_others_is_the_first_outlier(n_keys):
    random = np.random.default_rng(0)
    records = [
        {"height": random.normal(170, 10), "city": f"c{random.integers(1 + n_keys)}"}
        | {f"k{n}": random.lognormal() for n in range(n_keys)}
        for _ in range(200)
    ]
    records[77]["height"] = 17_000
    assert explore(records).outliers.argmax() == 77


@pytest.mark.parametrize("n_keys", [1, 2, 5])
def test_random_numbers_are_no_copies(n_keys):
    table = np.random.default_rng(0).random((200, n_keys))
    table[-1] = table[0] + 1e-7
    found = explore([{f"k{n}": x for n, x in enumerate(row)} for row in table.tolist()])
    assert sum(map(len, found.copies)) <= 8
    assert any({0, 199} <= set(group) for group in found.copies)


def test_the_index_serves_records_with_numbers(monkeypatch):
    records = [person | {"paid": n % 50} for n, person in enumerate(people(2500))]
    monkeypatch.setattr(index, "ENTRY_TIME", 0)
    monkeypatch.setattr(neighbours, "for_each_tile", None)  # which would compare all pairs
    found = nearest([*records, records[7] | {"paid": 8}], k=1, min_score=0.9).indices.ravel()
    assert np.flatnonzero(found >= 0).tolist() == [7, 2500]
