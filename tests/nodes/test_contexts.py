"""The contexts against plain walks over the trees."""

import numpy as np
import pytest

import ktesn
from ktesn import Nodes
from ktesn.kernels.context import ContextPatterns
from ktesn.nodes.views import OF_NUMBERS, OF_PAIRS, OF_PATTERNS

MEASURED = {"own", "above", "beside", "along", "measured neighbours"}
VIEWS = [f"{name}: x" if name in MEASURED else name for name in OF_PATTERNS | OF_NUMBERS]


def random_forest(seed, count=8):
    random, trees = np.random.default_rng(seed), []
    for size in [1, *random.integers(2, 40, count - 1)]:
        parents = [-1, *(random.integers(max(0, node - 3), node) for node in range(1, size))]
        trees.append(ktesn.from_parents(parents, random.choice(list("abc"), size).tolist())[0])
    forest = ktesn.as_forest(trees)
    values = random.normal(size=len(forest.labels)) * 10.0 ** random.integers(-3, 9)
    return forest.with_measurements({"x": np.where(values > 0, values, np.nan)})


def paths_to_roots(forest):
    paths, awaited = [], []
    for node, degree in enumerate(forest.degrees):
        paths.append([node, *(paths[awaited.pop()] if awaited else [])])
        awaited += [node] * degree
    return paths


def all_pairs(forest):
    spans = map(range, forest.offsets, forest.offsets[1:])
    return np.array([(a, b) for nodes in spans for a in nodes for b in nodes])


def printed(nodes, view):
    rows = [(each, row) for each in nodes.listed(view) for row in range(len(each.owners))]
    return {str(each.as_tree(nodes.links, row)) for each, row in rows}


def test_paths_are_those_of_a_walk():
    forest = random_forest(0, count=4)
    pairs, up = all_pairs(forest), paths_to_roots(forest)
    (owners, nodes), slopes = Nodes(forest).links.path(*pairs.T, most=40)
    for index, (a, b) in enumerate(pairs):
        top = next(node for node in up[a] if node in up[b])
        rising, falling = up[a][: up[a].index(top)], up[b][: up[b].index(top)][::-1]
        assert nodes[owners == index].tolist() == [*rising, top, *falling]
        assert slopes[owners == index].tolist() == [1] * len(rising) + [0] + [-1] * len(falling)


def test_numbers_are_those_of_a_walk():
    forest = random_forest(1)
    nodes, up, x = Nodes(forest), paths_to_roots(forest), forest.measurements["x"]
    views = "shape", "above: x", "beside: x"
    columns = {column.name: column.values for view in views for column in nodes.listed(view)}
    for node, path in enumerate(up):
        second = path[min(2, len(path) - 1)]
        below = [each for each, theirs in enumerate(up) if second in theirs]
        tree = [each for each, theirs in enumerate(up) if theirs[-1] == path[-1]]
        earlier = [x[each] for each in tree if each < node and x[each] > 0][-4:]
        expected = {
            "depth": len(path) - 1,
            "size of ancestor 2": len(below),
            "sum of 'x' under ancestor 2": np.nansum(x[below]),
            "share of 'x' under ancestor 2": np.nansum(x[below]) / (np.nansum(x[tree]) or np.nan),
            "'x' 1 before": earlier[-1] if earlier else np.nan,
            "mean 'x' of the 4 before": np.mean(earlier) if earlier else np.nan,
        }
        found = {name: columns[name][node] for name in expected}
        assert found == pytest.approx(expected, nan_ok=True)


def test_patterns_print_what_they_match():
    forest = ktesn.parse("(S (NP (a)) (VP (V (binds)) (NP (b))))")
    node, pair = Nodes(forest, [3]), Nodes(forest, [(2, 7)])
    assert printed(node, "inner runs") == {
        "(<run> (binds) (b))",
        "(<first_leaf> (binds))",
        "(<last_leaf> (b))",
    }
    assert "(<to_the_left> (VP) (NP) (<none>))" in printed(node, "siblings")
    assert "(<path> (up:NP) (top:S) (down:VP))" in printed(pair, "path")
    assert "(<span> (first:a) (binds) (second:b))" in printed(pair, "span")
    assert "(<step_and_leaf> (NP) (binds))" in printed(pair, "path's leaves")
    assert printed(pair, "sides") == {"(<root> (S))", "(<between> (binds))"}


def test_the_kernel_counts_the_patterns_that_print_alike():
    forest = random_forest(2, count=3)
    pairs = Nodes(forest, all_pairs(forest)[::100])
    for view in "path", "span", "branches", "ancestors", "span's parents":
        sets = [printed(pair, view) for pair in pairs]
        expected = [[len(a & b) / np.sqrt(len(a) * len(b)) for b in sets] for a in sets]
        kernel = ContextPatterns(view, counts="binary", normalize=True)
        np.testing.assert_allclose(kernel(pairs), expected)


@pytest.mark.parametrize("view", VIEWS)
def test_a_context_depends_on_its_own_tree_alone(view):
    def rows(forest):
        nodes = Nodes(forest, all_pairs(forest) if view.split(":")[0] in OF_PAIRS else None)
        if view.split(":")[0] in OF_NUMBERS:
            return [row.tobytes() for row in nodes.numbers(view)]
        keys, (offsets, members, _) = nodes.patterns(view)
        assert np.diff(offsets).min() > 0
        return [{*map(bytes, keys[some])} for some in np.split(members, offsets[1:-1])]

    forest = random_forest(3, count=4) + random_forest(4, count=3)
    assert rows(forest) == [row for tree in range(len(forest)) for row in rows(forest[[tree]])]


@pytest.mark.parametrize("shape", ["chain", "star", "comb"])
def test_contexts_do_not_grow_with_depth_or_width(shape):
    def most_patterns(size):
        degrees = {
            "chain": [1] * (size - 1) + [0],
            "star": [size - 1] + [0] * (size - 1),
            "comb": [2, 0] * (size // 2) + [0],
        }[shape]
        forest = ktesn.Forest(list(map(str, range(len(degrees)))), range(len(degrees)), degrees)
        pairs = Nodes(forest, [(0, size - 1), (size // 2, size - 1), (1, size // 2)])
        views = [view for view in VIEWS if view.split(":")[0] in OF_PATTERNS]
        return [np.diff(pairs.patterns(view)[1][0]).max() for view in views]

    assert most_patterns(400) == most_patterns(4000)
