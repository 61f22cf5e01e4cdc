"""AM-GTM: a tree is the set of its subtrees' posterior means on a topographic map.

It is from Bacciu, Micheli and Sperduti, "Compositional Generative Mapping for Tree-Structured
Data", parts I and II, IEEE TNNLS, 2012 and 2013. Only the abstracts and openings were at hand. They
describe a bottom-up hidden tree Markov model, whose transition from children to parent is a mixture
of pairwise transitions, and which projects every subtree onto a continuous map. The rest is this
project's reading.

The states are a grid over the square from −1 to 1. Emissions are a softmax over a constant and
`n_basis`² Gaussians, each as wide as they are apart. Leaves share one prior. Each child position
has a transition table and a weight, normalised over the children that a node has. Positions past
the largest training degree, or past the 100th, share the last table. An unseen label says nothing
about its node's state.

EM starts from random emissions and uniform tables. Its M-step takes five steps of L-BFGS for the
emissions, so the likelihood never falls.
"""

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
    on that grid. The kernel sums KTESN's weight of their distance over all pairs of nodes, and
    ``exponent=1`` gives the weight of the published comparison. The model takes 8 × states² bytes
    for each child position. Training uses BLAS, so one seed can give a slightly different map on
    another machine; a model file keeps the map.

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
