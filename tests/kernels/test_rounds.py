"""depth, parents, idf, exact matches and an automatic epsilon, against their definitions."""

from collections import Counter

import numpy as np
import pytest
from reference import assert_close, chain, children_of, inputs_of, random_forest, star
from scipy.spatial.distance import cdist, pdist

import ktesn
from ktesn import KTESN, gram
from ktesn.pairsum import bags, points
from ktesn.pairsum._points import INSTRUCTION_SETS
from ktesn.trees.rounds import PatternSpec, Rounds, counted_keys, groups_by_key

TRAIN, TEST = random_forest(70, 9, 3), random_forest(25, 12, 4, seed=1)
COUNTS = {"all": float, "sqrt": np.sqrt, "binary": np.sign}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(points, "BLOCK_SETS", 16)
    monkeypatch.setattr(bags, "BLOCK_BAGS", 40)
    monkeypatch.setattr("ktesn.kernels.idf.BATCH_NODES", 100)


def parents_of(forest):
    return {child: node for node, below in enumerate(children_of(forest)) for child in below}


def literal_subtrees(forest, depth=None, parents=False, ordered=False):
    """For each round, each node's subtree as a string."""
    labels, below = [forest.symbols[code] for code in forest.labels], children_of(forest)
    above, arrange = parents_of(forest) if parents else {}, list if ordered else sorted

    def written(node, seen):
        parent = f"^{seen[above[node]]}" if node in above else ""
        return f"({labels[node]} {' '.join(arrange(seen[v] for v in below[node]))}{parent})"

    rounds = [list(labels)]
    if depth is None:
        for node in reversed(range(len(labels))):
            rounds[0][node] = written(node, rounds[0])
    for _ in range(depth or 0):
        rounds.append([written(node, rounds[-1]) for node in range(len(labels))])
    return rounds


def permutation(reservoir, position):
    """Q of a position: a Fisher-Yates shuffle with signs, drawn by SplitMix64."""

    def scramble(word):
        word %= 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    stream, matrix = scramble(reservoir._position_key + position), np.eye(reservoir.n_units)
    for unit in range(reservoir.n_units):
        word = scramble(stream + (unit + 1) * 0x9E3779B97F4A7C15)
        other = (word >> 32) * (unit + 1) >> 32
        matrix[unit] *= 1 - 2 * (word & 1)
        matrix[[unit, other]] = matrix[[other, unit]]
    return matrix


def literal_rounds(reservoir, forest, depth, parents=False, ordered=False):
    inputs = inputs_of(reservoir, forest) + reservoir.bias
    recurrent, rounds = reservoir.recurrent_weights.toarray(), [np.tanh(inputs)]
    for _ in range(depth):
        drive = np.zeros_like(inputs)
        for node, below in enumerate(children_of(forest)):
            for position, child in enumerate(below):
                state = rounds[-1][child]
                drive[node] += permutation(reservoir, position) @ state if ordered else state
                if parents:
                    drive[child] += permutation(reservoir, 2**40) @ rounds[-1][node]
        rounds.append(np.tanh(inputs + drive @ recurrent.T))
    return rounds


def literal_gram(weight_between, counts="all", idf=False, **spec):
    """TRAIN and TEST against TRAIN, where weight_between(round) gives the weights of node pairs."""
    both, total = TRAIN + TEST, 0
    for round_, subtrees in enumerate(literal_subtrees(both, **spec)):
        held = [
            Counter(subtrees[a:b]) for a, b in zip(both.offsets, both.offsets[1:], strict=False)
        ]
        holders = Counter(subtree for tree in held[: len(TRAIN)] for subtree in tree)
        amounts = np.zeros((len(both), len(subtrees)))
        for node, tree in enumerate(np.repeat(range(len(both)), both.sizes)):
            n, df = held[tree][subtrees[node]], holders[subtrees[node]]
            amounts[tree, node] = COUNTS[counts](n) / n
            amounts[tree, node] *= 1 + np.log((1 + len(TRAIN)) / (1 + df)) if idf else 1
        total += amounts @ weight_between(round_) @ amounts[: len(TRAIN)].T
    return total


def check(kernel, expected):
    square = kernel.fit_transform(TRAIN)
    assert np.array_equal(square, square.T)
    assert_close(square, expected[: len(TRAIN)])
    assert_close(kernel.transform(TEST), expected[len(TRAIN) :])
    assert_close(kernel.transform(TEST[:1]), expected[len(TRAIN) :][:1])
    assert_close(kernel.diagonal(TRAIN), np.diag(expected))


SPECS = [
    {"depth": 0},
    {"depth": 1, "ordered": True},
    {"depth": 2},
    {"depth": 3, "parents": True},
    {"depth": 2, "parents": True, "ordered": True},
]
WEIGHINGS = [{}, {"counts": "sqrt", "idf": True}, {"counts": "binary"}]


@pytest.mark.parametrize("weighing", WEIGHINGS, ids=str)
@pytest.mark.parametrize("spec", [*SPECS, {}, {"ordered": True}], ids=str)
def test_exact_matches(spec, weighing):
    rounds = np.array(literal_subtrees(TRAIN + TEST, **spec))
    expected = literal_gram(lambda r: rounds[r][:, None] == rounds[r], **weighing, **spec)
    check(KTESN(epsilon=0, **spec, **weighing), expected)


@pytest.mark.parametrize("epsilon", [0.6, "auto"])
@pytest.mark.parametrize("weighing", WEIGHINGS[:2], ids=str)
@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_graded_matches(spec, weighing, epsilon):
    kernel = KTESN(epsilon=epsilon, sigma=3, exponent=1, **spec, **weighing).fit(TRAIN)
    states, radii = literal_rounds(kernel.reservoir_, TRAIN + TEST, **spec), kernel.epsilon_
    assert len(radii) == spec["depth"] + 1

    def weights(r):
        return np.maximum(radii[r] - cdist(states[r], states[r]), 0)

    check(kernel, literal_gram(weights, **weighing, **spec))


def test_idf_with_whole_subtrees():
    kernel = KTESN(epsilon=0.6, exponent=1, idf=True).fit(TRAIN)
    states = kernel.reservoir_.states(TRAIN + TEST)
    check(kernel, literal_gram(lambda _: np.maximum(0.6 - cdist(states, states), 0), idf=True))


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_it_is_grakels_weisfeiler_lehman_kernel(depth, trec):
    grakel = pytest.importorskip("grakel", exc_type=ImportError)
    forest = trec[:60] + random_forest(40)
    graphs = []
    for tree in forest:
        below = dict(enumerate(children_of(ktesn.as_forest(tree))))
        edges = {node: dict.fromkeys(children, 1) for node, children in below.items()}
        graphs.append(grakel.Graph(edges, dict(enumerate(tree.labels))))
    expected = grakel.WeisfeilerLehman(n_iter=depth).fit_transform(graphs)
    assert np.array_equal(gram(forest, depth=depth, epsilon=0), expected)


@pytest.mark.parametrize("simd", INSTRUCTION_SETS)
def test_exact_matches_have_the_same_bits_on_any_threads(trec, simd, monkeypatch):
    options = {"depth": 2, "epsilon": 0, "counts": "sqrt", "idf": True, "normalize": True}
    fastest = gram(trec, **options)
    monkeypatch.setenv("KTESN_SIMD", simd)
    expected = gram(trec, n_jobs=1, **options)
    assert np.array_equal(gram(trec, n_jobs=3, **options), expected)
    # Plain C rounds each product before it adds it, and the vector code does not.
    np.testing.assert_allclose(expected, fastest, rtol=1e-14 if simd == "portable" else 0)


def test_an_automatic_epsilon_lets_one_pair_in_a_hundred_match():
    kernel = KTESN(epsilon="auto", exponent=1).fit(TRAIN)
    distances = pdist(np.unique(kernel.reservoir_.states(TRAIN), axis=0))
    assert kernel.epsilon_ == pytest.approx(np.quantile(distances, 0.01))
    assert KTESN(epsilon="auto").fit(TRAIN[::-1]).epsilon_ == 3.5 * kernel.epsilon_
    assert np.array_equal(
        kernel(TEST, TRAIN), gram(TEST, TRAIN, epsilon=kernel.epsilon_, exponent=1)
    )
    assert gram(["(a)", "(a)"], epsilon="auto", depth=1, normalize=True) == pytest.approx(1)


def test_equal_features_match_exactly():
    forest = ktesn.parse("(a (b))\n(c (d))\n(a (b))").with_features([1, 2, 1, 2, 1, 3])
    assert gram(forest[:1], forest, depth=1, epsilon=0).tolist() == [[4, 4, 1]]


@pytest.mark.parametrize("epsilon", [0, 0.1, "auto"])
def test_no_trees_and_very_deep_or_wide_ones(epsilon):
    options = {"depth": 2, "parents": True, "idf": True, "epsilon": epsilon, "max_degree": 2}
    assert gram([], **options).shape == (0, 0)
    assert gram(["(a)"], [], **options).shape == (1, 0)
    matrix = gram(chain(10**5) + star(10**5), normalize=True, **options)
    assert np.diag(matrix).tolist() == [1, 1]


def test_keys_never_change():
    forest = ktesn.parse("(a (bé) (a-label-of-more-than-eight-bytes (c)))")
    specs = PatternSpec(2, True, False), PatternSpec(None, False, True)
    rounds = [
        Rounds(trees, spec) for spec in specs for trees in (forest, forest.with_features(range(4)))
    ]
    assert [int(each.keys.sum()) for each in rounds] == [
        10416207055962976412,
        16109443309844355510,
        7457439297897580094,
        9401455686990009828,
    ]


def test_a_senseless_parameter_is_refused_even_where_it_is_not_needed():
    with pytest.raises(ValueError, match="sigma"):
        gram(["(a)"], epsilon=0, sigma=-1)
    with pytest.raises(ValueError, match="parents=True needs a depth"):
        gram(["(a)"], epsilon=0, parents=True)


def test_a_percentage_sets_how_many_pairs_match():
    def matching(epsilon):
        kernel = KTESN(epsilon=epsilon, exponent=1).fit(TRAIN)
        states = np.unique(kernel.reservoir_.states(TRAIN), axis=0)
        return np.mean(pdist(states) < kernel.epsilon_)

    assert matching("1%") == matching("auto")
    assert matching("12.5%") == pytest.approx(0.125, abs=0.01)
    for bad in "0%", "101%", "%", "nan%":
        with pytest.raises(ValueError, match="a percentage such as"):
            gram(TRAIN, epsilon=bad)


@pytest.mark.parametrize("epsilon", [0, "auto"])
def test_features_can_be_passed_over(epsilon):
    kernel = KTESN(depth=1, epsilon=epsilon, idf=True, features=False)
    with_features = TRAIN.with_features(np.zeros((len(TRAIN.labels), 2)))
    assert np.array_equal(kernel(TEST, with_features), kernel(TEST, TRAIN))


@pytest.mark.parametrize("parents", [False, True])
@pytest.mark.parametrize("ordered", [False, True])
def test_keys_made_tree_by_tree_are_those_of_the_rounds(parents, ordered):
    forest, spec = TRAIN + chain(50) + star(300), PatternSpec(3, parents, ordered)
    rounds = Rounds(forest, spec)

    def bags(keys, sets):
        offsets, members, counts = sets
        trees = np.repeat(np.arange(len(forest)), np.diff(offsets))
        return sorted(zip(trees, *keys[members].T, counts, strict=True))

    assert bags(*counted_keys(forest, spec)) == bags(rounds.keys, rounds.counts())
    small = random_forest(500, 4, 2)
    assert np.array_equal(groups_by_key(small, ordered), small.groups(ordered=ordered))
