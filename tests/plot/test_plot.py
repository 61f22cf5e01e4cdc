"""Pictures of large trees and matrices stay readable."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot
from reference import chain, random_forest, star

import ktesn
from ktesn import plot

SHAPES = random_forest(40, 200, 30)
LARGE = SHAPES[SHAPES.sizes > 150].relabel(lambda label: f"a_long_label_of_code_{label}")


@pytest.fixture(autouse=True)
def closing():
    yield
    pyplot.close("all")


def assert_readable(figure, texts):
    figure.draw_without_rendering()
    assert max(figure.get_size_inches() * figure.dpi) < 1600
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(
    "tree", [LARGE[0], chain(5000)[0], star(5000)[0]], ids=["code", "chain", "star"]
)
def test_a_large_tree_is_folded_around_the_nodes_that_matter(tree):
    labels = [*tree.labels[:-1], "needle"]
    marked = ktesn.Forest(*np.unique(labels, return_inverse=True), tree.degrees)
    axes = plot.node_scores(marked, np.arange(tree.size) == tree.size - 1)
    assert_readable(axes.figure, axes.texts)
    texts = [text.get_text().strip() for text in axes.texts]
    assert "needle" in texts
    assert sum(int(text.replace(",", "")) if text[0] == "+" else 1 for text in texts) == tree.size


def test_matches_of_large_trees_are_folded():
    pairs = ktesn.KTESN(depth=2, epsilon=0).explain(LARGE[0], LARGE[1])
    axes = plot.matches(LARGE[0], LARGE[1], pairs)
    assert_readable(axes.figure, axes.texts)
    assert sum(not text.get_text() for text in axes.texts) >= 20  # the lines


def test_a_gram_is_scaled_without_its_diagonal_and_its_names_do_not_collide():
    matrix = np.eye(200) + np.random.RandomState(0).rand(200, 200) / 100
    axes = plot.gram(matrix, [f"class {n // 2}" for n in range(200)])
    assert axes.images[0].get_clim()[1] < 0.011
    assert len(axes.get_yticklabels()) > 15
    assert_readable(axes.figure, axes.get_xticklabels() + axes.get_yticklabels())


def test_a_gram_without_classes_is_ordered_by_similarity():
    classes = np.arange(12) % 3
    drawn = plot.gram(np.equal.outer(classes, classes)).images[0].get_array()
    assert np.array_equal(drawn, np.kron(np.eye(3), np.ones((4, 4))))
    assert plot.gram([[0]]).images[0].get_array().shape == (1, 1)
