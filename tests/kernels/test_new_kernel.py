"""A user's own kernel, in one short class, works wherever the package's kernels do."""

import pickle

import numpy as np
import pytest
from reference import assert_close, classified
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import ktesn
from ktesn import KTESN, TreeSVC

TREES, _ = classified(60)
Y = np.array([2 in tree.degrees for tree in TREES])


class DegreeKernel(ktesn.TreeKernel):
    """Compares how many nodes of each degree two trees have."""

    n_degrees: int = 3

    def items(self, trees):
        return [[np.sum(tree.degrees == d) for d in range(self.n_degrees)] for tree in trees]


ROWS = np.array([np.bincount(tree.degrees, minlength=3)[:3] for tree in TREES], float)
UNIT = ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True)


def test_it_is_the_dot_product_of_its_items():
    assert_close(DegreeKernel()(TREES), ROWS @ ROWS.T)
    assert_close(DegreeKernel(normalize=True).fit(TREES[:9]).transform(TREES), UNIT @ UNIT[:9].T)
    assert DegreeKernel()(TREES[:0], TREES).shape == (0, len(TREES))
    assert repr(clone(DegreeKernel(2))) == "DegreeKernel(n_degrees=2)"


def test_it_adds_and_multiplies():
    other = KTESN(depth=1, epsilon=0)
    assert_close((2 * DegreeKernel() + other)(TREES), 2 * ROWS @ ROWS.T + other(TREES))
    assert_close((DegreeKernel(normalize=True) * other)(TREES), UNIT @ UNIT.T * other(TREES))


def test_it_trains_and_its_parameters_are_searched():
    search = GridSearchCV(TreeSVC(DegreeKernel(), C=100), {"kernel__n_degrees": [1, 3]}, cv=3)
    model = search.fit(TREES[:40], Y[:40]).best_estimator_
    assert search.best_params_ == {"kernel__n_degrees": 3}
    assert pickle.loads(pickle.dumps(model)).score(TREES[40:], Y[40:]) == 1
    automatic = ktesn.AutoClassifier(kernel=DegreeKernel()).fit(TREES[:40], Y[:40])
    assert automatic.score(TREES[40:], Y[40:]) == 1


def test_it_finds_neighbours():
    found = ktesn.nearest(TREES[40:], TREES[:40], 3, kernel=DegreeKernel(normalize=True))
    expected = UNIT[40:] @ UNIT[:40].T
    assert_close(found.scores, -np.sort(-expected)[:, :3])
    assert_close(np.take_along_axis(expected, found.indices, axis=1), found.scores)


def test_it_may_learn_from_the_training_trees_and_give_sparse_rows():
    class RelativeSize(ktesn.TreeKernel):
        def learn(self, trees, y):
            self.mean_ = trees.sizes.mean()

        def items(self, trees):
            return csr_array(trees.sizes[:, np.newaxis] / self.mean_)

    sizes = TREES.sizes / TREES.sizes[:9].mean()
    assert_close(RelativeSize().fit(TREES[:9]).transform(TREES), np.outer(sizes, sizes[:9]))


@pytest.mark.parametrize(("rows", "message"), [([[1]], "a row for each"), ([[np.nan]] * 2, "NaN")])
def test_bad_items_are_named(rows, message):
    class Constant(ktesn.TreeKernel):
        def items(self, trees):
            return rows

    with pytest.raises(ValueError, match=message):
        Constant()(["(a)", "(b)"])
