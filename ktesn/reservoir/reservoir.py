"""The reservoir: its weights, and the states that it gives to trees."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, SMALLEST, check_integer
from ktesn._utils.constraints import Between, Floats, Shape
from ktesn._utils.declared import Declared, internal, takes_parameters_of
from ktesn._utils.memory import require_floats
from ktesn.io import as_forest
from ktesn.reservoir import weights
from ktesn.reservoir._recursion import project, run_reservoir
from ktesn.reservoir.label_vectors import check_label_vectors, vectors_of
from ktesn.reservoir.parameters import (
    MAX_UNITS,
    ReservoirOptions,
    ReservoirParameters,
    resolve_degree,
)
from ktesn.trees import Forest, Subtrees
from ktesn.trees.arrays import frozen, renumber
from ktesn.trees.rounds import PatternSpec, Rounds


@takes_parameters_of(ReservoirParameters)
class Reservoir(Declared):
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

    n_units: Annotated[int, Between(1, MAX_UNITS)]
    input_scaling: Annotated[float, Between(SMALLEST, LARGEST)]
    ordered: bool
    label_vectors: Any
    random_state: Annotated[int, Between(0)]
    max_degree: Annotated[int, Between(1)]
    # Ŵ is stored and not drawn again, since its norm is LAPACK's, whose last bits may vary.
    _recurrent: Annotated[Floats, Shape("n_units", "n_units"), Between(-LARGEST, LARGEST)]
    _bias: Annotated[Floats, Shape("n_units"), Between(-LARGEST, LARGEST)]

    _balanced: ClassVar[bool] = False  # whether children are divided by the root of their number

    def __init__(self, trees: Any = (), **parameters: Unpack[ReservoirOptions]) -> None:
        given = ReservoirParameters(**parameters)
        given.check_reservoir_parameters()
        self._set_parameters(given, resolve_degree(given.max_degree, as_forest(trees)))
        norm, density = float(given.sigma) / self.max_degree, float(given.connectivity)
        self._recurrent = weights.recurrent_weights(self.random_state, self.n_units, density, norm)
        self._bias = self._draw("bias", [""])[0]

    def _set_parameters(self, given: ReservoirParameters, max_degree: int) -> None:
        self.n_units, self.input_scaling = int(given.n_units), float(given.input_scaling)
        self.ordered, self.label_vectors = bool(given.ordered), given.label_vectors
        self.random_state = check_integer("random_state", given.random_state, least=0)
        self.max_degree = max_degree

    @internal
    def check_state(self) -> None:
        check_label_vectors(self.label_vectors)

    @cached_property
    def _position_key(self) -> int:
        return int(weights.words(self.random_state, "position", [""], 1)[0, 0])

    @cached_property
    def _recurrent_rows(self) -> tuple[Any, Any, Any]:
        """Ŵ as the three arrays of a CSR matrix."""
        rows, columns = self._recurrent.nonzero()
        return (
            frozen(self._recurrent[rows, columns], np.float64),
            frozen(columns, np.int32),
            frozen(rows.searchsorted(np.arange(self.n_units + 1)), np.int32),
        )

    def __repr__(self) -> str:
        return f"<Reservoir of {self.n_units} units, D = {self.max_degree}>"

    @property
    def bias(self) -> NDArray[np.float64]:
        """b, of shape (N,)."""
        return frozen(self._bias)

    @property
    def recurrent_weights(self) -> Any:
        """Ŵ, as a SciPy sparse array of shape (N, N)."""
        from scipy.sparse import csr_array

        return csr_array(self._recurrent_rows, shape=(len(self._bias),) * 2, copy=True)

    def _draw(self, purpose: str, keys: Iterable[str]) -> NDArray[np.float64]:
        return weights.uniform(self.random_state, purpose, keys, self.n_units) * self.input_scaling

    def _symbol_weights(self, labels: list[str]) -> NDArray[np.float64]:
        return self._draw("label", labels)

    def feature_weights(self, n_features: int) -> NDArray[np.float64]:
        """The input weights of real features, of shape (n_features, N)."""
        return self._draw("feature", map(str, range(n_features)))

    @internal
    def project(self, vectors: NDArray[np.float64]) -> NDArray[np.float64]:
        """What each of these feature or label vectors adds to its node's input."""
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
                inputs[covered] = self.project(vectors)
        return inputs

    def _inputs(self, forest: Forest, nodes: NDArray[np.int32]) -> NDArray[np.float64]:
        """What the label or the features of each of these nodes add to its input."""
        labelled = forest.is_labelled(nodes)
        used, rows = renumber(forest.labels[nodes[labelled]], len(forest.symbols))
        labels = [forest.symbols[code] for code in used]
        if forest.features is None:
            return self.input_weights(labels).take(rows, axis=0)
        inputs = self.project(forest.features[nodes])
        inputs[labelled] = self._symbol_weights(labels)[rows]
        return inputs

    def _run(self, states: NDArray[np.float64], sources: Any, subtrees: Subtrees) -> None:
        neighbours = subtrees.child_offsets, subtrees.children, subtrees.parents
        how = self._position_key, self.ordered, self._balanced
        run_reservoir(states, sources, *neighbours, *self._recurrent_rows, self._bias, *how)

    @internal
    def encode(self, forest: Forest) -> tuple[Subtrees, NDArray[np.float64]]:
        """The forest's distinct whole subtrees, and a state for each."""
        rounds = Rounds(forest, PatternSpec(None, False, self.ordered))
        return rounds.each[0], self.states_of(rounds)

    @internal
    def states_of(self, rounds: Rounds) -> NDArray[np.float64]:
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
        subtrees, states = self.encode(as_forest(trees))
        return states[subtrees.of_node]
