"""The generative topographic map: hidden states on a grid, whose emissions vary smoothly."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ktesn._utils.memory import require_floats
from ktesn.baselines import markov
from ktesn.baselines.markov import Floats, Model, Schedule
from ktesn.reservoir.weights import uniform

EMISSION_STEPS = 5  # of L-BFGS in each M-step; any gain keeps the likelihood from falling


def grid_points(width: int, height: int) -> Floats:
    """Row after row, over the square from -1 to 1."""
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return np.column_stack([x.ravel(), y.ravel()])


def radial_basis(points: Floats, n_basis: int) -> Floats:
    """A constant, and n × n Gaussians as wide as they are apart: (functions, points)."""
    squares = ((grid_points(n_basis, n_basis)[:, np.newaxis] - points) ** 2).sum(axis=2)
    return np.vstack([np.ones(len(points)), np.exp(-squares * (n_basis - 1) ** 2 / 8)])


def emissions(weights: Floats, basis: Floats) -> Floats:
    return np.maximum(np.exp(log_softmax(weights @ basis, axis=0)), markov.FLOOR)


def improve_weights(weights: Floats, basis: Floats, counts: Floats) -> Floats:
    """Some steps of softmax regression on the expected counts of (label, state)."""
    visits = counts.sum(axis=0)

    def loss(flat: Floats) -> tuple[float, Floats]:
        logs = log_softmax(flat.reshape(weights.shape) @ basis, axis=0)
        return -(counts * logs).sum(), ((np.exp(logs) * visits - counts) @ basis.T).ravel()

    options = {"maxiter": EMISSION_STEPS}
    found = minimize(loss, weights.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(weights.shape)


def train(
    schedule: Schedule, labels: list[str], n_tables: int, basis: Floats, seed: int
) -> Iterator[Model]:
    """The starting model, then the one after each step of EM, without end."""
    n_states = basis.shape[1]
    require_floats(
        (4 * n_tables * n_states + 6 * len(labels)) * n_states + 30 * len(labels) * len(basis),
        f"training {n_states:,} states on {n_tables:,} positions and {len(labels):,} labels",
    )
    weights = uniform(seed, "emission", labels, len(basis))
    shapes = (n_states,), (n_tables,), (n_tables, n_states, n_states)
    prior, positions, transitions = (markov.normalized(np.ones(shape)) for shape in shapes)
    model = Model(prior, positions, transitions, emissions(weights, basis))
    while True:
        yield model
        counts = markov.downward(model, schedule, markov.upward(model, schedule))
        weights = improve_weights(weights, basis, counts.emissions)
        model = Model(
            markov.normalized(counts.prior),
            markov.improve_positions(model.positions, counts.positions, schedule),
            markov.normalized(counts.transitions),
            emissions(weights, basis),
        )
