"""Measurements as bins, against their definition and on awkward numbers."""

from collections import Counter

import numpy as np
import pytest
from reference import assert_close, chain, children_of, random_forest

import ktesn
from ktesn import KTESN, TreeSVC, gram
from ktesn.kernels.bins._cutting import quantile_edges

RNG = np.random.RandomState(0)
EXACT = {"depth": 2, "epsilon": 0}


def measured(forest, **fractions):
    count = len(forest.labels)
    return forest.with_measurements(
        {
            name: np.where(RNG.rand(count) < p, RNG.randn(count), np.nan)
            for name, p in fractions.items()
        }
    )


def leaves(values):
    return ktesn.parse("(a)\n" * len(values)).with_measurements({"x": values})


TRAIN = measured(random_forest(50, 14, 2), x=0.9, y=0.2)
TEST = measured(random_forest(8, 20, 3, seed=1), x=0.5, y=0.2, unknown=1)


def literal_bags(bin_kernel, forest, depth, ordered=False, parents=False):
    """For each tree and measurement, its subtrees in each round, spelled out."""
    below, bags = children_of(forest), [{} for _ in forest]
    above = {child: node for node, children in enumerate(below) for child in children}
    known, columns, scales = bin_kernel.groups_.place(forest)
    for column in set(columns):
        entries = zip(known.nodes, known.numbers, columns, scales, strict=True)
        labels = {
            n: (s, np.sum(v >= bin_kernel.edges_[s])) for n, v, c, s in entries if c == column
        }
        for node in list(labels):
            for _ in range(99 if depth is None else depth):
                node = above.get(node, node)
                labels.setdefault(node, forest.symbols[forest.labels[node]])

        def written(node, levels, labels=labels):
            children = [written(c, levels - 1) for c in below[node] if levels and c in labels]
            seen = parents and levels and above.get(node) in labels
            parent = written(above[node], levels - 1) if seen else ""
            return f"({labels[node]} {children if ordered else sorted(children)} {parent})"

        for node in labels:
            bag = bags[forest.offsets.searchsorted(node, "right") - 1].setdefault(column, Counter())
            bag.update((r, written(node, r)) for r in ([99] if depth is None else range(depth + 1)))
    return bags


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    "view",
    [{"depth": 0}, {"depth": 1}, {"depth": None}, {"depth": 2, "ordered": True, "parents": True}],
    ids=str,
)
def test_against_the_definition(view, normalize):
    kernel = KTESN(epsilon=0, bins=(2, 5), normalize=normalize, **view).fit(TRAIN)

    def unit(matrix):
        roots = np.sqrt(np.diag(matrix)) + (np.diag(matrix) == 0)
        return matrix / np.outer(roots, roots) if normalize else matrix

    both = TRAIN + TEST
    expected = unit(gram(both, epsilon=0, **view)) / 4
    for bin_kernel in kernel.bin_kernels_:
        bags, total = literal_bags(bin_kernel, both, **view), 0
        for column in 0, 1:
            own = [bag.get(column, Counter()) for bag in bags]
            total += unit(
                np.array([[sum(a[k] * b[k] for k in a) for b in own] for a in own], float)
            )
        expected += 3 / 8 * unit(total)
    assert_close(kernel(TRAIN), unit(expected)[:50, :50])
    assert_close(kernel.transform(TEST), unit(expected)[50:, :50])


def test_without_measurements_or_without_bins_nothing_changes():
    plain = TRAIN.replace(measurements=None)
    assert np.array_equal(gram(TEST, plain, bins=4), gram(TEST, plain))
    assert np.array_equal(gram(TRAIN), gram(plain))


def edges_of(values, n_bins):
    row = quantile_edges(np.sort(np.array(values, float)), np.array([0, len(values)]), n_bins)[0]
    return row[~np.isnan(row)].tolist()


def test_edges_lie_between_values_at_the_quantiles():
    assert edges_of(range(8), 4) == [1.5, 3.5, 5.5]
    assert edges_of([0] * 90 + [1] * 10, 4) == [0.5]
    assert edges_of([7] * 5, 4) == edges_of([], 4) == []
    assert edges_of([1] * 40 + [100] * 9 + [100.01] + [200] * 50, 2) == [150.005]
    assert edges_of([1] * 40 + [100] * 10 + [100.01] + [200] * 49, 2) == [50.5]
    assert edges_of(1e9 + np.arange(8), 2) == [1e9 + 3.5]


def test_a_little_noise_moves_no_tie_across_an_edge():
    values = RNG.choice([-5, 0, 1, 10, 10.001, 300, 1e6], 400)
    kernel = KTESN(bins=(4, 12), **EXACT).fit(leaves(values))
    kept = values[abs(values - 10) > 1]
    for factor in 1.001, 0.999:
        assert np.array_equal(
            kernel.transform(leaves(kept * factor)), kernel.transform(leaves(kept))
        )


def test_extreme_values_fall_into_the_outer_bins_and_gaps_into_none():
    training = leaves([-np.inf, -1e308, 1, 2, 3, 4, 1e308, np.inf])
    kernel = KTESN(bins=2, normalize=True, **EXACT).fit(training)
    found = kernel.transform(leaves([-np.inf, 1.5, 5e-324, np.inf, 1e30, np.nan]))[:, [2, 5]]
    assert_close(found, [[1, 0.25]] * 3 + [[0.25, 1]] * 2 + [[0.5, 0.5]])
    assert_close(gram(leaves([3, 3]), bins=8, normalize=True), np.ones((2, 2)))


def test_common_labels_have_their_own_bins_and_names_of_tips_do_not():
    trees = [f"(r (small) (large) (t{n}))" for n in range(40)]
    values = np.column_stack([[np.nan] * 40, *(np.arange(40) * scale for scale in (1, 100, 2))])
    forest = ktesn.as_forest(trees).with_measurements({"x": values.ravel()})
    found = KTESN(bins=2, depth=1, epsilon=0).fit(forest).explain(forest[30], forest[31])
    shown = {str(match.subtree_a) for match in found}
    assert "(r (small[19.5≤x]) (large[1950≤x]) (*[39≤x]))" in shown
    assert {m.node_a for m in found if str(m.subtree_a) == "(large[1950≤x])"} == {2}


@pytest.mark.parametrize(
    "options", [{}, EXACT | {"idf": True, "counts": "sqrt", "normalize": True}]
)
def test_matches_add_up_to_the_kernel(options):
    kernel, trees = KTESN(bins=(2, 3), **options).fit(TRAIN), [*TRAIN[:4], *leaves([np.nan])]
    found = [[sum(m.weight for m in kernel.explain(a, b)) for b in trees] for a in trees]
    assert_close(found, kernel(trees))


@pytest.mark.parametrize("parameters", [{}, {"kernel__bins": (4, 12)}])
def test_a_model_finds_the_node_whose_number_decides(parameters):
    y, values = np.arange(60) % 2, RNG.rand(60, 3)
    values[:, 2] += y
    forest = ktesn.parse("(r (a) (b))\n" * 60).with_measurements({"x": values.ravel()})
    model = TreeSVC().set_params(**parameters).fit(forest[:40], y[:40])
    assert model.score(forest[40:], y[40:]) >= 0.9
    assert np.argmax(sum(model.node_scores(tree) for tree in forest[y == 1])) == 2


def test_an_absent_measurement_is_a_gap_in_any_batch():
    records = [{"age": n, **({"tip": n} if n % 4 else {})} for n in range(40)]
    kernel = KTESN(bins=4, **EXACT).fit(records)
    assert kernel.transform([{"age": 3}]).shape == (1, 40)
    assert kernel.transform(ktesn.as_forest(records * 9)[::4]).shape == (90, 40)
    for lacking in [{"tip": 3}], [{"age": 3}] * 100:
        assert_close(kernel.transform(lacking), kernel.transform(lacking + records)[:-40])


def test_the_work_follows_the_values_present():
    wide = ktesn.as_forest([{f"k{n}": n + shift for n in range(2000)} for shift in (0, 1)])
    assert len(KTESN(bins=2, **EXACT).fit(wide).bin_kernels_[0].items(wide).keys) == 2 * 2000 * 6
    assert gram(measured(chain(10**4), x=0.01), bins=4, normalize=True) == 1


@pytest.mark.parametrize("bins", [1, 0, 2.5, "4", (4, None), 257, True])
def test_senseless_bins_are_named(bins):
    with pytest.raises(ValueError, match="bins"):
        gram(["(a)"], bins=bins)
