"""From KTESN's parameters to its engine, with all that comes from the training trees."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from ktesn._utils.checks import LARGEST, SMALLEST, check_flag, check_integer, check_number
from ktesn._utils.parameters import values_of
from ktesn._utils.stored import stored_array
from ktesn.engine.activation import ActivationEngine
from ktesn.engine.bins import BinnedEngine, checked_bins
from ktesn.engine.parameters import KernelParameters
from ktesn.engine.radius import automatic_radii, matching_share
from ktesn.engine.rarity import Rarity
from ktesn.engine.subtrees import ExactEngine, SubtreeEngine, view_of
from ktesn.formats import as_forest
from ktesn.reservoir import Reservoir, ReservoirParameters
from ktesn.reservoir.isometric import IsometricReservoir, training_vectors
from ktesn.trees import Forest
from ktesn.trees.rounds import counted_keys

LEAST_UNITS = 32  # for vectors, under epsilon=None; with 10, word vectors gain nothing


def _settled(given: KernelParameters, has_vectors: bool) -> KernelParameters:
    """With a value in place of epsilon=None."""
    if given.epsilon is not None:
        return given
    if not has_vectors:
        return replace(given, epsilon=0)
    n_units = max(check_integer("n_units", given.n_units), LEAST_UNITS)
    return replace(given, epsilon="auto", n_units=n_units)


def given_epsilon(given: KernelParameters) -> float | None:
    """None where it comes from the data."""
    epsilon = given.epsilon
    if matching_share(epsilon):
        return None
    if isinstance(epsilon, Real) and not isinstance(epsilon, bool) and epsilon == 0:
        return 0
    if isinstance(epsilon, str):
        raise ValueError(
            f'epsilon must be a number, "auto" or a share such as "5%", not {epsilon!r}'
        )
    return check_number("epsilon", epsilon)


def _n_rounds(given: KernelParameters) -> int:
    return 1 + (view_of(given).depth or 0)


def _exact_engine(given: KernelParameters, rarity: Rarity | None) -> ExactEngine:
    # It needs no reservoir, but a senseless value is refused all the same.
    given._exponent(Reservoir(**values_of(given, ReservoirParameters)).n_units)
    return ExactEngine(given, rarity)


def _label_engine(given: KernelParameters, training: Forest) -> SubtreeEngine:
    view = view_of(given)
    training = view.of(training._only({"features", "labelled"}))
    given = _settled(given, training.features is not None or given.label_vectors is not None)
    epsilon = given_epsilon(given)
    counted = partial(counted_keys, view=view)
    rarity = Rarity.count(training, counted) if check_flag("idf", given.idf) else None
    if epsilon == 0:
        return _exact_engine(given, rarity)
    if epsilon is None and (vectors := training_vectors(training, given.label_vectors)).size:
        reservoir: Reservoir = IsometricReservoir(given, vectors)
    else:
        reservoir = Reservoir(training, **values_of(given, ReservoirParameters))
    if epsilon is not None:
        return ActivationEngine(given, rarity, reservoir, [epsilon] * _n_rounds(given))
    radii = automatic_radii(reservoir, training, view, matching_share(given.epsilon))
    # A steep weight would leave nothing of those matches, so it gets the area of the linear one.
    stretch = (given._exponent(reservoir.n_units) + 1) / 2 if given.exponent == "psd" else 1
    return ActivationEngine(given, rarity, reservoir, [stretch * radius for radius in radii])


def _stored_label_engine(given: KernelParameters, learned: dict[str, Any]) -> SubtreeEngine:
    given = _settled(given, "radii" in learned)
    epsilon, n_rounds = given_epsilon(given), _n_rounds(given)
    rarity = Rarity.restore(learned["rarity"]) if check_flag("idf", given.idf) else None
    if epsilon == 0:
        return _exact_engine(given, rarity)
    reservoir = (IsometricReservoir if "axes" in learned else Reservoir)._restore(given, learned)
    if epsilon is not None:
        return ActivationEngine(given, rarity, reservoir, [epsilon] * n_rounds)
    radii = stored_array(learned, "radii", (n_rounds,), SMALLEST, LARGEST)
    return ActivationEngine(given, rarity, reservoir, radii.tolist())


def build_engine(given: KernelParameters, training: Forest) -> SubtreeEngine | BinnedEngine:
    training = as_forest(training)  # which refuses Examples
    if not (checked_bins(given.bins) and len(training.measurements.numbers)):
        return _label_engine(given, training)
    return BinnedEngine.fit(given, _label_engine(BinnedEngine.of_parts(given), training), training)


def restore_engine(given: KernelParameters, learned: Any) -> SubtreeEngine | BinnedEngine:
    """The engine from its `learned()`, which may have been edited and is checked."""
    if "bins" not in learned:
        return _stored_label_engine(given, learned)
    labels = _stored_label_engine(BinnedEngine.of_parts(given), learned)
    return BinnedEngine.restore(given, labels, learned)
