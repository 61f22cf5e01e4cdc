"""AM-GTM: a tree is the set of its subtrees' posterior means on a topographic map."""

from itertools import islice
from typing import Annotated, Any

from ktesn._utils.checks import check_integer, check_number
from ktesn._utils.constraints import Between, Shape, require
from ktesn._utils.declared import fitted, internal, parameter
from ktesn.baselines.markov import FLOOR, Floats, Model, Schedule, upward
from ktesn.baselines.subtrees import DistinctSubtrees, LabelKernel
from ktesn.baselines.topography import grid_points, radial_basis, train
from ktesn.kernels.conventions import draw_seed
from ktesn.kernels.parameters import Exponent, resolve_exponent
from ktesn.pairsum import PointSets
from ktesn.reservoir.parameters import Seed
from ktesn.trees import Forest

MAX_SIDE = 100
MAX_BASIS = 30
MAX_TABLES = 100  # each has states² entries, so one wide node must not get one for each child
PROBABILITY = Between(FLOOR, 1)


class GTMKernel(LabelKernel):
    """The activation kernel on a generative topographic map (AM-GTM), trained at `fit`.

    A hidden tree Markov model, whose states form a grid, maps each subtree to its posterior mean
    on that grid. The kernel sums KTESN's weight of their distance over all pairs of nodes.

    Parameters
    ----------
    {parameters}
    """

    width: int = parameter(20, "int", "The map's states across; from 2 to 100.")
    height: int = parameter(20, "int", "The map's states down; from 2 to 100.")
    epsilon: float = parameter(
        0.1, "float", "Points closer than this match. The map spans -1 to 1 each way."
    )
    n_basis: int = parameter(
        6, "int", "Radial basis functions along each side, from 2 to 30; fewer make it smoother."
    )
    n_epochs: int = parameter(20, "int", "Steps of expectation-maximisation.")
    random_state: Seed = parameter(0, "int", "The seed of training; None draws one at fit.")
    exponent: Exponent = parameter(
        "psd", 'float or "psd"', 'As in KTESN. "psd" is 2 here, and 1 is the paper\'s.'
    )

    labels_: Annotated[list[str], Shape("labels")] = fitted()
    prior_: Annotated[Floats, Shape("n_states"), PROBABILITY] = fitted()
    positions_: Annotated[Floats, Shape("tables"), PROBABILITY] = fitted()
    transitions_: Annotated[Floats, Shape("tables", "n_states", "n_states"), PROBABILITY] = fitted()
    emissions_: Annotated[Floats, Shape("labels", "n_states"), PROBABILITY] = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_integer("width", self.width, 2, MAX_SIDE)
        check_integer("height", self.height, 2, MAX_SIDE)
        check_integer("n_basis", self.n_basis, 2, MAX_BASIS)
        check_integer("n_epochs", self.n_epochs)
        check_number("epsilon", self.epsilon)
        resolve_exponent(self.exponent, n_dimensions=2)

    def check_state(self) -> None:
        super().check_state()
        require(0 < len(self.labels_) == len(set(self.labels_)), "labels must be distinct")
        require(len(self.positions_), "the model lacks its transitions")

    @property
    @internal
    def n_states(self) -> int:
        return self.width * self.height

    def learn(self, trees: Forest, y: Any) -> None:
        subtrees = DistinctSubtrees(trees)
        self.labels_ = subtrees.vocabulary() or [""]  # even a model of no trees must emit something
        basis = radial_basis(grid_points(self.width, self.height), self.n_basis)
        n_tables = min(int(subtrees.degrees.max(initial=1)), MAX_TABLES)
        schedule = Schedule(subtrees, self.labels_, n_tables)
        models = train(schedule, self.labels_, n_tables, basis, draw_seed(self.random_state))
        model = next(islice(models, self.n_epochs, None))
        self.prior_, self.positions_, self.transitions_, self.emissions_ = model

    @internal
    def project(self, subtrees: DistinctSubtrees) -> Floats:
        """Each subtree's point on the map."""
        model = Model(self.prior_, self.positions_, self.transitions_, self.emissions_)
        schedule = Schedule(subtrees, self.labels_, len(self.positions_))
        points = upward(model, schedule).states @ grid_points(self.width, self.height)
        return points[schedule.places]

    def items(self, trees: Forest) -> PointSets:
        subtrees = DistinctSubtrees(trees)
        sets = subtrees.offsets, subtrees.members, subtrees.counts
        exponent = resolve_exponent(self.exponent, n_dimensions=2)
        return PointSets(self.project(subtrees), *sets, float(self.epsilon), exponent)
