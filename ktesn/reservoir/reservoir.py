"""The reservoir: its weights, and the states that it gives to trees."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, check_flag, check_integer, check_number
from ktesn._utils.memory import require_floats
from ktesn._utils.parameters import documents
from ktesn.formats import as_forest
from ktesn.reservoir import weights
from ktesn.reservoir._recursion import project, run_reservoir
from ktesn.reservoir.degree import resolve_degree
from ktesn.reservoir.label_vectors import check_label_vectors, vectors_of
from ktesn.reservoir.parameters import ReservoirParameters
from ktesn.trees import Forest, Subtrees
from ktesn.trees.arrays import frozen, renumber
from ktesn.trees.rounds import Rounds, View

MAX_UNITS = 4096


@documents(ReservoirParameters)
class Reservoir:
    """An untrained Tree Echo State Network.

    It gives each node u the state ``tanh(W_in t_u + b + Σ Ŵ x_v)``, summed over its children v.
    A subtree's state has the same bits in any forest.

    Parameters
    ----------
    trees : Forest or sequence of trees, optional
        The training trees, from which ``max_degree=None`` and "typical" take D.
    {parameters}

    Attributes
    ----------
    max_degree : int
        D, once resolved.
    """

    _balanced = False  # whether a node's children are divided by the root of their number

    def __init__(self, trees: Any = (), **parameters: Any) -> None:
        given = ReservoirParameters(**parameters)
        forest = as_forest(trees)
        self._take(given, given.random_state, resolve_degree(given.max_degree, forest))
        norm = check_number("sigma", given.sigma) / self.max_degree
        connectivity = check_number("connectivity", given.connectivity, most=1)
        self._set_weights(
            weights.recurrent_weights(self.random_state, self.n_units, connectivity, norm),
            self._draw("bias", [""])[0],
        )

    def _learned(self) -> dict[str, Any]:
        """What its parameters leave open. Ŵ's norm is LAPACK's, whose last bits may vary."""
        return {
            "seed": self.random_state,
            "max_degree": self.max_degree,
            "recurrent_weights": self.recurrent_weights.toarray(),
            "bias": self.bias,
        }

    @classmethod
    def _restore(cls, given: ReservoirParameters, learned: dict[str, Any]) -> Self:
        reservoir = cls.__new__(cls)
        reservoir._take(given, learned["seed"], check_integer("max_degree", learned["max_degree"]))
        recurrent, bias = learned["recurrent_weights"], learned["bias"]
        n_units = reservoir.n_units
        for array, shape in (recurrent, (n_units, n_units)), (bias, (n_units,)):
            if np.shape(array) != shape or not (np.abs(array) <= LARGEST).all():
                raise ValueError(f"the reservoir's weights must be finite, of the shape {shape}")
        reservoir._set_weights(recurrent, bias)
        return reservoir

    def _take(self, given: ReservoirParameters, seed: Any, max_degree: int) -> None:
        self.n_units = check_integer("n_units", given.n_units, most=MAX_UNITS)
        self.input_scaling = check_number("input_scaling", given.input_scaling)
        self.ordered = check_flag("ordered", given.ordered)
        self.label_vectors = check_label_vectors(given.label_vectors)
        self.random_state = check_integer("random_state", seed, least=0)
        self.max_degree = max_degree
        self._position_key = int(weights.words(self.random_state, "position", [""], 1)[0, 0])

    def _set_weights(self, recurrent: NDArray[np.float64], bias: NDArray[np.float64]) -> None:
        rows, columns = recurrent.nonzero()
        self._recurrent = (
            frozen(recurrent[rows, columns], np.float64),
            frozen(columns, np.int32),
            frozen(rows.searchsorted(np.arange(self.n_units + 1)), np.int32),
        )
        self._bias = frozen(bias, np.float64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Dask unpickles an array where it lies in a message, which may be an unaligned address.
        vars(self).update(state)
        values, columns, row_starts = self._recurrent
        self._recurrent = frozen(values), frozen(columns), frozen(row_starts)
        self._bias = frozen(self._bias)

    def __repr__(self) -> str:
        return f"<Reservoir of {self.n_units} units, D = {self.max_degree}>"

    @property
    def bias(self) -> NDArray[np.float64]:
        """b, of shape (N,)."""
        return self._bias

    @property
    def recurrent_weights(self) -> Any:
        """Ŵ, as a SciPy sparse array of shape (N, N)."""
        from scipy.sparse import csr_array

        return csr_array(self._recurrent, shape=(len(self._bias),) * 2, copy=True)

    def _draw(self, purpose: str, keys: Iterable[str]) -> NDArray[np.float64]:
        return weights.uniform(self.random_state, purpose, keys, self.n_units) * self.input_scaling

    def _symbol_weights(self, labels: list[str]) -> NDArray[np.float64]:
        return self._draw("label", labels)

    def feature_weights(self, n_features: int) -> NDArray[np.float64]:
        """The input weights of real features, of shape (n_features, N)."""
        return self._draw("feature", map(str, range(n_features)))

    def _project(self, vectors: NDArray[np.float64]) -> NDArray[np.float64]:
        inputs = project(vectors, self.feature_weights(vectors.shape[1]))
        if not np.isfinite(inputs).all():
            raise ValueError("features or label vectors are so large that they overflow")
        return inputs

    def input_weights(self, labels: Iterable[str]) -> NDArray[np.float64]:
        """What each label adds to its node's input, of shape (labels, N)."""
        labels = [labels] if isinstance(labels, str) else list(labels)
        inputs = self._symbol_weights(labels)
        if self.label_vectors is not None:
            covered, vectors = vectors_of(self.label_vectors, labels)
            if covered:
                inputs[covered] = self._project(vectors)
        return inputs

    def _inputs(self, forest: Forest, nodes: NDArray[np.int32]) -> NDArray[np.float64]:
        """What the label or the features of each of these nodes add to its input."""
        labelled = forest._labelled(nodes)
        used, rows = renumber(forest.labels[nodes[labelled]], len(forest.symbols))
        labels = [forest.symbols[code] for code in used]
        if forest.features is None:
            return self.input_weights(labels).take(rows, axis=0)
        inputs = self._project(forest.features[nodes])
        inputs[labelled] = self._symbol_weights(labels)[rows]
        return inputs

    def _run(self, states: NDArray[np.float64], sources: Any, subtrees: Subtrees) -> None:
        neighbours = subtrees.child_offsets, subtrees.children, subtrees.parents
        how = self._position_key, self.ordered, self._balanced
        run_reservoir(states, sources, *neighbours, *self._recurrent, self._bias, *how)

    def _encode(self, forest: Forest) -> tuple[Subtrees, NDArray[np.float64]]:
        """The forest's distinct whole subtrees, and a state for each."""
        rounds = Rounds(forest, View(None, False, self.ordered))
        return rounds.each[0], self._states_of(rounds)

    def _states_of(self, rounds: Rounds) -> NDArray[np.float64]:
        """A state for each subtree of each round."""
        require_floats(rounds.bounds[-1] * self.n_units, f"{rounds.bounds[-1]:,} states")
        inputs = self._inputs(rounds.forest, rounds.each[0].example)
        if len(rounds) == 1:
            self._run(inputs, None, rounds.each[0])
            return inputs
        states, last = np.empty((rounds.bounds[-1], self.n_units)), None
        for round_, span in enumerate(rounds.spans):
            inputs.take(rounds.rows_of_labels(round_), axis=0, out=states[span], mode="clip")
            self._run(states[span], last, rounds.each[round_])
            last = states[span]
        return states

    def states(self, trees: Any) -> NDArray[np.float64]:
        """Each node's state, of shape (nodes, N): in preorder, tree after tree."""
        subtrees, states = self._encode(as_forest(trees))
        return states[subtrees.of_node]
