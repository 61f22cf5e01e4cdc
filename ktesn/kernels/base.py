"""What every kernel of this package does as a transformer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import is_integer
from ktesn._utils.workers import Workers, check_jobs
from ktesn.engine import CommonParameters, Engine, PackedOnce
from ktesn.engine.functions import as_sides
from ktesn.formats import Reading, read_like, reading_of
from ktesn.kernels.explain import Match, matches, one_tree
from ktesn.pairsum import Items, Part, check_dtype, converted, fill_matrix, new_matrix
from ktesn.trees import Examples, Forest

PRODUCT_ENTRIES = 2**23  # how much of a Gram matrix is held when only its product is wanted
PRODUCT_TREES = 2**14


class TakesTrees:
    """Tells scikit-learn that X is a sequence of trees and no table."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array = False
        return tags


def training_forest(trees: Any) -> Any:
    """A Forest, or Examples."""
    forest = read_like(trees, None)
    if not len(forest):
        raise ValueError("there are no trees to fit")
    return forest


def draw_seed(random_state: Any) -> Any:
    """An estimator's seed at fit: its own integer, or one drawn now."""
    if is_integer(random_state):
        return random_state
    if random_state is not None and not isinstance(random_state, np.random.RandomState):
        raise ValueError(f"random_state must be an integer or None, not {random_state!r}")
    return int(check_random_state(random_state).randint(2**31 - 1))


class KernelTransformer(
    CommonParameters,
    TakesTrees,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
    ABC,
):
    """All of a `TreeKernel` but its operators."""

    engine_: Engine
    trees_: Forest
    _reads_views: ClassVar[bool] = False  # whether it takes Examples

    @abstractmethod
    def _build(self, training: Forest) -> Engine:
        """Check the parameters and fix all that depends on the training trees."""

    @property
    def _supervised(self) -> bool:
        """Whether `fit` reads y."""
        return False

    def _check_kind(self, trees: Any) -> None:
        if self._reads_views and not isinstance(trees, Examples):
            raise ValueError(
                "this kernel reads several trees for each example; give it Examples, or a "
                "DataFrame with a column for each view, not a plain forest"
            )
        if isinstance(trees, Examples) and not self._reads_views:
            raise ValueError(
                f"these examples have the views {[*trees.views]}; say which the kernel reads, as "
                f"in kernel.on({next(iter(trees.views))!r})"
            )

    def _advise(self, training: Forest) -> None:
        """Warn the user who fits it. A search only builds it, and hears nothing."""

    def _learned(self) -> dict[str, Any]:
        """What a model file must hold to get the engine back: numbers, strings and arrays."""
        return {}

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> Engine:
        """The engine from `_learned`, which may have been edited and must be checked."""
        return self._build(trees)

    def _engine_for(self, training: Forest) -> Engine:
        """The fitted engine, or else one for these training trees."""
        self._check_kind(training)
        if hasattr(self, "engine_"):
            return self.engine_
        if not is_integer(getattr(self, "random_state", 0)):
            raise ValueError(
                "an unfitted kernel needs an integer random_state, or two calls would not match"
            )
        return self._build(training)

    def _from_plain(self, plain: Callable[[Any], Items]) -> Part:
        """This kernel as cheap steps on costly ones, whose matrices a search keeps."""
        return Part(plain(self))

    def _shallower(self, trees: Forest) -> list[Any]:
        """Where its rounds add up, the same kernel at each lesser depth."""
        return []

    @property
    def reading_(self) -> Reading | None:
        """How the training trees were read."""
        return reading_of(self.trees_)

    def _forest(self, X: Any) -> Forest:
        """X as trees, which are read as any training trees were."""
        trees = read_like(X, getattr(self, "reading_", None))
        self._check_kind(trees)
        return trees

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.progress)

    def _against(self, trees: Forest) -> Self:
        """The same fitted kernel, with other trees as its columns."""
        narrowed = copy(self)
        narrowed._set_fitted(self.engine_, self.engine_.kept(trees))
        return narrowed

    def _set_fitted(self, engine: Engine, trees: Any, source: Any = None) -> None:
        # Not packed yet: a classifier never needs all its training trees as columns.
        self.engine_, self.trees_, self._columns = engine, trees, PackedOnce(trees, source)

    def _transform(self, forest: Forest, workers: Workers) -> NDArray[np.float64]:
        self.engine_.check(forest, self.trees_)
        out = new_matrix(len(forest), len(self.trees_), dtype=self.dtype)
        columns = self._columns.side(self.engine_, workers)
        rows = columns if self._columns.holds(forest) else self.engine_.pack(forest, workers)
        fill_matrix(out, rows, columns, workers)
        return out

    def _blocks(self, X: Any) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """The rows of ``transform(X)``, a bounded block at a time, each with its place."""
        forest = self._forest(X)
        step = min(PRODUCT_TREES, max(1, PRODUCT_ENTRIES // max(1, len(self.trees_))))
        with self._workers() as workers:
            for start in workers.track(range(0, len(forest), step), "block"):
                rows = slice(start, start + step)
                yield rows, self._transform(forest[rows], workers)

    def _times(self, X: Any, weights: Any) -> NDArray[np.float64]:
        """``transform(X) @ weights``, in bounded memory."""
        forest = self._forest(X)
        product = np.empty((len(forest), weights.shape[1]))
        for rows, block in self._blocks(forest):
            product[rows] = block @ weights
        return product

    @property
    def _n_features_out(self) -> int:
        return len(self.trees_)

    def _state(self) -> dict[str, Any]:
        return {"trees": self.engine_.kept(self.trees_), "learned": self._learned()}

    def _restore(self, state: dict[str, Any]) -> None:
        trees: Any = state["trees"]
        if not isinstance(state["trees"], Forest | Examples):
            raise ValueError("the kernel lacks its trees")
        self._check_kind(trees)
        self._set_fitted(self._rebuild(state["learned"], trees), trees)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take X as the training trees, the columns of every later `transform`."""
        check_jobs(self.n_jobs)
        check_dtype(self.dtype)
        trees = training_forest(X)
        self._check_kind(trees)
        engine = self._build(trees)
        self._advise(trees)
        if y is not None and self._supervised:
            with self._workers() as workers:
                engine = engine.taught(trees, y, workers)
        self._set_fitted(engine, engine.kept(trees), trees)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float64]:
        """Fit, and return the training trees' exactly symmetric Gram matrix."""
        with self.fit(X, y)._workers() as workers:
            return self._transform(self.trees_, workers)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The kernel between X and the training trees, of shape (len(X), training trees)."""
        if not hasattr(self, "engine_"):
            check_is_fitted(self)
        with self._workers() as workers:
            return self._transform(self._forest(X), workers)

    def __call__(self, X: Any, Y: Any = None, *, out: Any = None) -> NDArray[np.float64]:
        """The kernel between X and Y, by default X. An unfitted kernel trains on Y for this call.

        `out` is as in `gram`.
        """
        rows, columns = as_sides(X, Y, getattr(self, "reading_", None))
        self._check_kind(rows)
        with self._workers() as workers:
            return self._engine_for(columns).gram(rows, columns, workers, out, self.dtype)

    def diagonal(self, X: Any) -> NDArray[np.float64]:
        """Each tree's kernel with itself, without the rest of the matrix."""
        forest = self._forest(X)
        with self._workers() as workers:
            return converted(self._engine_for(forest).diagonal(forest, workers), self.dtype)

    def explain(self, a: Any, b: Any, *, limit: int | None = None) -> list[Match]:
        """The pairs of nodes that make up k(a, b), heaviest first.

        With a `depth`, a pair is listed once for each round in which it matches, with its subtrees
        cut as that round sees them. Of a sum of kernels, only the KTESN parts are listed.

        Parameters
        ----------
        a, b : tree
            An unfitted kernel is trained on b, as in ``kernel([a], [b])``.
        limit : int, optional
            Return only this many.

        Returns
        -------
        list of named tuples
            `node_a` and `node_b` are places in preorder, `subtree_a` and `subtree_b` the Trees
            there. The `weight` values sum to k(a, b). For `Examples`, each also names its `view`.
        """
        first, second = map(one_tree, as_sides(a, b, getattr(self, "reading_", None)))
        with self._workers() as workers:
            return matches(self._engine_for(second), first, second, limit, workers)
