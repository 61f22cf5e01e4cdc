"""AM-GTM: a tree is the set of its subtrees' posterior means on a topographic map."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ktesn._utils.checks import check_integer, check_number
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.stored import stored_array, stored_labels
from ktesn.baselines.markov import FLOOR, Floats, Model, Schedule, upward
from ktesn.baselines.subtrees import LabelEngine, SharedForest
from ktesn.baselines.topography import grid_points, radial_basis, train
from ktesn.engine.parameters import resolve_exponent
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import draw_seed
from ktesn.pairsum import PointSets
from ktesn.trees import Forest

MAX_SIDE = 100
MAX_BASIS = 30
MAX_TABLES = 100  # each has states² entries, so one wide node must not get one for each child


class ProjectionEngine(LabelEngine):
    model: Model

    def __init__(self, given: "_Parameters", grid: Floats, labels: list[str]) -> None:
        super().__init__(given.normalize)
        self.epsilon, self.grid, self.labels = check_number("epsilon", given.epsilon), grid, labels
        self.exponent = resolve_exponent(given.exponent, n_dimensions=2)

    def project(self, forest: SharedForest) -> Floats:
        """Each subtree's point on the map."""
        schedule = Schedule(forest, self.labels, len(self.model.positions))
        return (upward(self.model, schedule).states @ self.grid)[schedule.places]

    def items(self, forest: Forest) -> PointSets:
        shared = SharedForest(forest)
        held = shared.offsets, shared.members, shared.counts
        return PointSets(self.project(shared), *held, self.epsilon, self.exponent)


@dataclass(eq=False, repr=False)
class _Parameters(TreeKernel):
    width: int = parameter(20, "int", "The map's states across; from 2 to 100.")
    height: int = parameter(20, "int", "The map's states down; from 2 to 100.")
    epsilon: float = parameter(
        0.1, "float", "Points closer than this match. The map spans -1 to 1 each way."
    )
    n_basis: int = parameter(
        6, "int", "Radial basis functions along each side, from 2 to 30; fewer make it smoother."
    )
    n_epochs: int = parameter(20, "int", "Steps of expectation-maximisation.")
    random_state: Any = parameter(0, "int", "The seed of training; None draws one at fit.")
    exponent: float | str = parameter(
        "psd", 'float or "psd"', 'As in KTESN. "psd" is 2 here, and 1 is the paper\'s.'
    )


@documents(_Parameters)
class GTMKernel(_Parameters):
    """The activation kernel on a generative topographic map (AM-GTM), trained at `fit`.

    A hidden tree Markov model, whose states form a grid, maps each subtree to its posterior mean
    on that grid. The kernel sums KTESN's weight of their distance over all pairs of nodes.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    engine_: ProjectionEngine

    def _untrained(self, labels: list[str]) -> ProjectionEngine:
        width = check_integer("width", self.width, 2, MAX_SIDE)
        height = check_integer("height", self.height, 2, MAX_SIDE)
        grid = grid_points(width, height)
        # Even a model of no trees needs something to emit.
        return ProjectionEngine(self, grid, labels or [""])

    def _build(self, training: Forest) -> ProjectionEngine:
        forest = SharedForest(training)
        engine = self._untrained(forest.vocabulary())
        basis = radial_basis(engine.grid, check_integer("n_basis", self.n_basis, 2, MAX_BASIS))
        n_epochs = check_integer("n_epochs", self.n_epochs)
        seed = check_integer("random_state", draw_seed(self.random_state), least=0)
        n_tables = min(int(forest.degrees.max(initial=1)), MAX_TABLES)
        schedule = Schedule(forest, engine.labels, n_tables)
        models = train(schedule, engine.labels, n_tables, basis, seed)
        engine.model = next(islice(models, n_epochs, None))
        return engine

    def _learned(self) -> dict[str, Any]:
        return {"labels": self.engine_.labels, **self.engine_.model._asdict()}

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> ProjectionEngine:
        engine = self._untrained(stored_labels(learned))
        n_states, n_tables = len(engine.grid), max(1, np.size(learned.get("positions", ())))
        shapes = {
            "prior": (n_states,),
            "positions": (n_tables,),
            "transitions": (n_tables, n_states, n_states),
            "emissions": (len(engine.labels), n_states),
        }
        arrays = (stored_array(learned, name, shape, FLOOR, 1) for name, shape in shapes.items())
        engine.model = Model(*arrays)
        return engine
